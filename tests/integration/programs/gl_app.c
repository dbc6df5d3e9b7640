/*
 * gl_app glx|egl SCENARIO: makes a known number of swaps, for the GL shim's tests.
 * Also built as a plugin, for run_plugin.
 */
#include <EGL/egl.h>
#include <GL/glx.h>
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"

#define SWAPS 10
#define THREADS 4
#define REQUIRE(condition) ((condition) ? (void)0 : errx(1, "failed: %s", #condition))

struct window {
	Window x;
	EGLSurface egl;
};

static bool use_egl;
static Display *x_display;
static EGLDisplay egl_display;
static __typeof__(&glXSwapBuffers) glx_swap = glXSwapBuffers;
static __typeof__(&eglSwapBuffers) egl_swap = eglSwapBuffers;

static void
make_current_with_egl(struct window *window)
{
	static const EGLint wanted[] = { EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_NONE };
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE };
	EGLContext context;
	EGLConfig config;
	EGLint count;

	REQUIRE(eglChooseConfig(egl_display, wanted, &config, 1, &count) && count == 1);
	context = eglCreateContext(egl_display, config, EGL_NO_CONTEXT, version);
	window->egl = eglCreateWindowSurface(egl_display, config, window->x, NULL);
	REQUIRE(eglMakeCurrent(egl_display, window->egl, window->egl, context));
}

static struct window
open_window(void)
{
	int wanted[] = { GLX_RGBA, GLX_DOUBLEBUFFER, None };
	Window root = DefaultRootWindow(x_display);
	XVisualInfo *visual = glXChooseVisual(x_display, DefaultScreen(x_display), wanted);
	XSetWindowAttributes attributes = { 0 };
	struct window window = { 0 };

	REQUIRE(visual);
	attributes.colormap = XCreateColormap(x_display, root, visual->visual, AllocNone);
	window.x = XCreateWindow(x_display, root, 0, 0, 32, 32, 0, visual->depth, InputOutput,
				 visual->visual, CWColormap | CWBorderPixel, &attributes);
	XMapWindow(x_display, window.x);
	if (use_egl)
		make_current_with_egl(&window);
	else
		REQUIRE(glXMakeCurrent(x_display, window.x,
				       glXCreateContext(x_display, visual, NULL, True)));
	XFree(visual);
	return window;
}

static void
release_context(void)
{
	if (use_egl)
		REQUIRE(eglMakeCurrent(egl_display, EGL_NO_SURFACE, EGL_NO_SURFACE,
				       EGL_NO_CONTEXT));
	else
		REQUIRE(glXMakeCurrent(x_display, None, NULL));
}

static void
draw(struct window window)
{
	for (int i = 0; i < SWAPS; i++) {
		glClear(GL_COLOR_BUFFER_BIT);
		if (use_egl)
			REQUIRE(egl_swap(egl_display, window.egl));
		else
			glx_swap(x_display, window.x);
	}
}

static void
run_plain(void)
{
	draw(open_window());
}

static void
run_through_proc_address(void)
{
	glx_swap = (__typeof__(glx_swap))glXGetProcAddress((const GLubyte *)"glXSwapBuffers");
	egl_swap = (__typeof__(egl_swap))eglGetProcAddress("eglSwapBuffers");
	REQUIRE(glx_swap && egl_swap);
	REQUIRE(glXGetProcAddressARB((const GLubyte *)"glXSwapBuffers") ==
		(void (*)(void))glx_swap);
	REQUIRE(eglGetProcAddress("eglQueryString") == (void (*)(void))eglQueryString);
	REQUIRE(eglGetProcAddress("eglNoSuchFunction") == NULL);
	run_plain();
}

/* This and the next end with _exit, so that only the destruction can have cancelled a frame. */
static void
run_recreate(void)
{
	for (int i = 0; i < 2; i++) {
		struct window window = open_window();

		draw(window);
		release_context();
		if (use_egl)
			REQUIRE(eglDestroySurface(egl_display, window.egl));
		else
			XDestroyWindow(x_display, window.x);
	}
	_exit(0);
}

static void
run_close_display(void)
{
	run_plain();
	run_plain();
	release_context();
	if (use_egl)
		REQUIRE(eglTerminate(egl_display));
	else
		XCloseDisplay(x_display);
	_exit(0);
}

static void *
draw_on_thread(void *unused)
{
	run_plain();
	release_context();
	return NULL;
}

static void
run_threads(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&threads[i], NULL, draw_on_thread, NULL) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void
run_fork(void)
{
	struct window window = open_window();
	int status;
	pid_t child;

	draw(window);
	child = fork();
	if (child == 0)
		exit(0);
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
	draw(window);
}

/* This swap makes no system call in EGL, so any change to errno would be the shim's. */
static void
run_failed_swap(void)
{
	errno = EDOM;
	REQUIRE(!eglSwapBuffers(egl_display, (EGLSurface)&egl_display));
	REQUIRE(errno == EDOM);
	REQUIRE(eglGetError() == EGL_BAD_SURFACE);
}

EXPORT int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "plain", run_plain },
		{ "proc-address", run_through_proc_address },
		{ "recreate", run_recreate },
		{ "close-display", run_close_display },
		{ "threads", run_threads },
		{ "fork", run_fork },
		{ "failed-swap", run_failed_swap },
	};

	REQUIRE(argc == 3 && XInitThreads());
	x_display = XOpenDisplay(NULL);
	REQUIRE(x_display);
	use_egl = strcmp(argv[1], "egl") == 0;
	if (use_egl) {
		egl_display = eglGetDisplay(x_display);
		REQUIRE(eglInitialize(egl_display, NULL, NULL));
	}
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (strcmp(scenarios[i].name, argv[2]) == 0) {
			scenarios[i].run();
			return 0;
		}
	}
	errx(2, "unknown scenario %s", argv[2]);
}
