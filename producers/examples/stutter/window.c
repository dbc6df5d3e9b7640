#include "producers/examples/stutter/window.h"

#include <err.h>
#include <stdlib.h>

static const struct window_system *window_system = &x11_system;
static EGLDisplay display;
static EGLSurface surface;

static void
require(bool has_worked, const char *what)
{
	if (!has_worked)
		errx(EXIT_FAILURE, "cannot %s: EGL error %#x", what, eglGetError());
}

void
window_open(void)
{
	static const EGLint wanted[] = { EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_BLUE_SIZE, 8,
					 EGL_NONE };
	EGLint n_configs, visual = 0;
	EGLContext context;
	EGLConfig config;

#ifdef WITH_WAYLAND
	const char *compositor = getenv("WAYLAND_DISPLAY");

	if (compositor && compositor[0])
		window_system = &wayland_system;
#endif
	display = eglGetPlatformDisplay(window_system->platform, window_system->connect(), NULL);
	require(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API), "start OpenGL");
	require(eglChooseConfig(display, wanted, &config, 1, &n_configs) && n_configs == 1,
		"find a pixel format");
	eglGetConfigAttrib(display, config, EGL_NATIVE_VISUAL_ID, &visual);
	surface = eglCreateWindowSurface(display, config, window_system->make_window(visual), NULL);
	context = eglCreateContext(display, config, EGL_NO_CONTEXT, NULL);
	require(surface && context && eglMakeCurrent(display, surface, surface, context),
		"draw to a window");
}

bool
window_swap(void)
{
	require(eglSwapBuffers(display, surface), "swap");
	return window_system->handle_events();
}

void
window_close(void)
{
	eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
	eglTerminate(display);
}
