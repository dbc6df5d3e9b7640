/*
 * gl_wayland STEP...: ten frames through libepoxy, which opens the GL libraries itself, and then
 * the steps of a teardown, in any order. It leaves EGL to recognise the display.
 */
#include <epoxy/egl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wayland-client.h>
#include <wayland-egl.h>

#include "tests/integration/programs/require.h"

static struct wl_display *display;
static struct wl_compositor *compositor;
static struct wl_surface *surface;
static struct wl_egl_window *window;
static EGLDisplay egl_display;
static EGLSurface egl_surface;

static void
on_global(void *data, struct wl_registry *registry, uint32_t name, const char *interface,
	  uint32_t version)
{
	if (strcmp(interface, wl_compositor_interface.name) == 0)
		compositor = wl_registry_bind(registry, name, &wl_compositor_interface, 1);
}

/* With no role it is never shown, and the compositor discards each frame for the next. */
static void
open_window(void)
{
	static const struct wl_registry_listener listener = { .global = on_global };
	static const EGLint wanted[] = { EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_NONE };
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE };
	EGLConfig config;
	EGLint count;

	display = wl_display_connect(NULL);
	REQUIRE(display);
	wl_registry_add_listener(wl_display_get_registry(display), &listener, NULL);
	REQUIRE(wl_display_roundtrip(display) >= 0 && compositor);
	surface = wl_compositor_create_surface(compositor);
	window = wl_egl_window_create(surface, 32, 32);
	egl_display = eglGetDisplay(display);
	REQUIRE(eglInitialize(egl_display, NULL, NULL));
	REQUIRE(eglChooseConfig(egl_display, wanted, &config, 1, &count) && count == 1);
	egl_surface =
		eglCreateWindowSurface(egl_display, config, (EGLNativeWindowType)window, NULL);
	REQUIRE(eglMakeCurrent(egl_display, egl_surface, egl_surface,
			       eglCreateContext(egl_display, config, EGL_NO_CONTEXT, version)));
	REQUIRE(eglSwapInterval(egl_display, 0));
}

static void
take_step(const char *step)
{
	if (strcmp(step, "release") == 0)
		REQUIRE(eglMakeCurrent(egl_display, NULL, NULL, NULL));
	else if (strcmp(step, "egl-surface") == 0)
		REQUIRE(eglDestroySurface(egl_display, egl_surface));
	else if (strcmp(step, "terminate") == 0)
		REQUIRE(eglTerminate(egl_display));
	else if (strcmp(step, "window") == 0)
		wl_egl_window_destroy(window);
	else if (strcmp(step, "surface") == 0)
		wl_surface_destroy(surface);
	else if (strcmp(step, "roundtrip") == 0)
		REQUIRE(wl_display_roundtrip(display) >= 0);
	else if (strcmp(step, "disconnect") == 0)
		wl_display_disconnect(display);
	else if (strcmp(step, "wait") == 0)
		REQUIRE(puts("waiting") >= 0 && fflush(stdout) == 0 && getchar() == '\n');
	else
		errx(2, "unknown step %s", step);
}

int
main(int argc, char **argv)
{
	open_window();
	for (int i = 0; i < 10; i++) {
		glClear(GL_COLOR_BUFFER_BIT);
		usleep(1000);
		REQUIRE(eglSwapBuffers(egl_display, egl_surface));
		REQUIRE(wl_display_roundtrip(display) >= 0);
	}
	for (int i = 1; i < argc; i++)
		take_step(argv[i]);
	return 0;
}
