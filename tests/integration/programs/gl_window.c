#include "tests/integration/programs/gl_window.h"

#include "tests/integration/programs/require.h"

bool use_egl;
Display *x_display;
EGLDisplay egl_display;

static GLXFBConfig glx_config;
static EGLConfig egl_config;

void
connect_display(void)
{
	static const int for_glx[] = { GLX_DOUBLEBUFFER,
				       True,
				       GLX_RED_SIZE,
				       8,
				       GLX_DRAWABLE_TYPE,
				       GLX_WINDOW_BIT | GLX_PBUFFER_BIT,
				       None };
	static const EGLint for_egl[] = { EGL_RENDERABLE_TYPE,
					  EGL_OPENGL_BIT,
					  EGL_RED_SIZE,
					  8,
					  EGL_SURFACE_TYPE,
					  EGL_WINDOW_BIT | EGL_PBUFFER_BIT,
					  EGL_NONE };
	GLXFBConfig *configs;
	int count;

	x_display = XOpenDisplay(NULL);
	REQUIRE(x_display);
	configs = glXChooseFBConfig(x_display, DefaultScreen(x_display), for_glx, &count);
	REQUIRE(configs);
	glx_config = configs[0];
	XFree(configs);
	if (!use_egl)
		return;
	egl_display = eglGetDisplay(x_display);
	REQUIRE(eglInitialize(egl_display, NULL, NULL));
	REQUIRE(eglChooseConfig(egl_display, for_egl, &egl_config, 1, &count) && count == 1);
}

void
close_display(void)
{
	if (use_egl)
		REQUIRE(eglTerminate(egl_display));
	else
		XCloseDisplay(x_display);
}

void
make_current(const struct window *window)
{
	static const struct window none;

	if (!window)
		window = &none;
	if (use_egl)
		REQUIRE(eglMakeCurrent(egl_display, window->egl, window->egl, window->context));
	else if (window->glx == window->x)
		REQUIRE(glXMakeCurrent(x_display, window->glx, window->context));
	else
		REQUIRE(glXMakeContextCurrent(x_display, window->glx, window->glx,
					      window->context));
}

static struct window
with_context(struct window window)
{
	if (use_egl) {
		REQUIRE(eglBindAPI(EGL_OPENGL_API));
		window.context = eglCreateContext(egl_display, egl_config, EGL_NO_CONTEXT, NULL);
	} else {
		window.context =
			glXCreateNewContext(x_display, glx_config, GLX_RGBA_TYPE, NULL, True);
	}
	REQUIRE(window.context);
	make_current(&window);
	return window;
}

struct window
open_window(bool is_modern)
{
	Window root = DefaultRootWindow(x_display);
	XVisualInfo *visual = glXGetVisualFromFBConfig(x_display, glx_config);
	XSetWindowAttributes attributes = { 0 };
	struct window window = { 0 };

	REQUIRE(visual);
	attributes.colormap = XCreateColormap(x_display, root, visual->visual, AllocNone);
	window.x =
		XCreateWindow(x_display, root, 0, 0, WINDOW_SIZE, WINDOW_SIZE, 0, visual->depth,
			      InputOutput, visual->visual, CWColormap | CWBorderPixel, &attributes);
	XFree(visual);
	XMapWindow(x_display, window.x);
	if (use_egl && is_modern)
		window.egl =
			eglCreatePlatformWindowSurface(egl_display, egl_config, &window.x, NULL);
	else if (use_egl)
		window.egl = eglCreateWindowSurface(egl_display, egl_config, window.x, NULL);
	else
		window.glx = is_modern ? glXCreateWindow(x_display, glx_config, window.x, NULL)
				       : window.x;
	return with_context(window);
}

struct window
open_pbuffer(void)
{
	static const int for_glx[] = { GLX_PBUFFER_WIDTH, 8, GLX_PBUFFER_HEIGHT, 8, None };
	static const EGLint for_egl[] = { EGL_WIDTH, 8, EGL_HEIGHT, 8, EGL_NONE };
	struct window window = { 0 };

	if (use_egl)
		window.egl = eglCreatePbufferSurface(egl_display, egl_config, for_egl);
	else
		window.glx = glXCreatePbuffer(x_display, glx_config, for_glx);
	return with_context(window);
}

void
destroy_surface(const struct window *window)
{
	if (use_egl)
		REQUIRE(eglDestroySurface(egl_display, window->egl));
	else if (window->glx != window->x)
		glXDestroyWindow(x_display, window->glx);
	else
		XDestroyWindow(x_display, window->x);
}

void
destroy_context(const struct window *window)
{
	if (use_egl)
		REQUIRE(eglDestroyContext(egl_display, window->context));
	else
		glXDestroyContext(x_display, window->context);
}
