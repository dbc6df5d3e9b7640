/*
 * gl_frames EGL_LIBRARY DRAWS [flush] swaps a tiny OpenGL ES pbuffer, after that many glClear
 * calls. A real driver does not flush at a pbuffer's swap, and needs `flush`.
 */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <dlfcn.h>
#include <err.h>
#include <stdbool.h>
#include <stdlib.h>

#include "tests/perf/frame_loop.h"

#define SIZE 16
#define FIND(name) ((__typeof__(&(name)))find(#name))

static __typeof__(&eglGetProcAddress) get_proc_address;
static __typeof__(&eglSwapBuffers) swap;
static __typeof__(&glClear) clear;
static __typeof__(&glFlush) flush;
static EGLDisplay display;
static EGLSurface surface;
static long n_draws;

static __eglMustCastToProperFunctionPointerType
find(const char *name)
{
	__eglMustCastToProperFunctionPointerType function = get_proc_address(name);

	if (!function)
		errx(EXIT_FAILURE, "there is no %s", name);
	return function;
}

static bool
make_context(void)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_ES2_BIT, EGL_NONE };
	static const EGLint size[] = { EGL_WIDTH, SIZE, EGL_HEIGHT, SIZE, EGL_NONE };
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE };
	EGLContext context;
	EGLConfig config;
	EGLint count = 0;

	display = FIND(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
	if (!FIND(eglInitialize)(display, NULL, NULL) ||
	    !FIND(eglChooseConfig)(display, wanted, &config, 1, &count) || count == 0)
		return false;
	surface = FIND(eglCreatePbufferSurface)(display, config, size);
	context = FIND(eglCreateContext)(display, config, NULL, version);
	return surface && context && FIND(eglMakeCurrent)(display, surface, surface, context);
}

static void
draw(void)
{
	for (long i = 0; i < n_draws; i++)
		clear(GL_COLOR_BUFFER_BIT);
	swap(display, surface);
	if (flush)
		flush();
}

int
main(int argc, char **argv)
{
	void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW) : NULL;

	if (!library)
		errx(EXIT_FAILURE, "%s", dlerror() ?: "usage: gl_frames EGL_LIBRARY DRAWS [flush]");
	get_proc_address = (__typeof__(get_proc_address))dlsym(library, "eglGetProcAddress");
	if (!get_proc_address || !make_context())
		errx(EXIT_FAILURE, "%s gives no context", argv[1]);
	swap = FIND(eglSwapBuffers);
	clear = FIND(glClear);
	flush = argc > 3 ? FIND(glFlush) : NULL;
	n_draws = strtol(argv[2], NULL, 10);
	frame_loop(draw);
	return 0;
}
