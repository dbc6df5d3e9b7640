/*
 * Somebody else's preloaded shim, which prints a line for each swap and draws in it, as an overlay
 * does. With LAYER_USES_EGL its GLX swaps with EGL as well, as a GLX that is built on EGL would.
 * With LAYER_SWAPS it ends the program inside that swap.
 */
#include <EGL/egl.h>
#include <GL/glx.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"

#define FIND(scope, function) ((__typeof__(&(function)))dlsym(scope, #function))

static void
count_swap(void)
{
	static long n_swaps;
	const char *last = getenv("LAYER_SWAPS");

	puts("swap");
	FIND(RTLD_DEFAULT, glClear)(0);
	if (last && ++n_swaps == strtol(last, NULL, 10))
		exit(0);
}

EXPORT void
glXSwapBuffers(Display *dpy, GLXDrawable drawable)
{
	count_swap();
	if (getenv("LAYER_USES_EGL"))
		FIND(RTLD_DEFAULT, eglSwapBuffers)(EGL_NO_DISPLAY, dpy);
	FIND(RTLD_NEXT, glXSwapBuffers)(dpy, drawable);
}

EXPORT EGLBoolean
eglSwapBuffers(EGLDisplay dpy, EGLSurface surface)
{
	if (dpy)
		count_swap();
	return FIND(RTLD_NEXT, eglSwapBuffers)(dpy, surface);
}
