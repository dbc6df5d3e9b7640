/*
 * Somebody else's preloaded shim, which prints a line for each GLX swap. With LAYER_USES_EGL it
 * swaps with EGL as well, as a GLX that is built on EGL would.
 */
#include <EGL/egl.h>
#include <GL/glx.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"

#define FIND(scope, function) ((__typeof__(&(function)))dlsym(scope, #function))

EXPORT void
glXSwapBuffers(Display *dpy, GLXDrawable drawable)
{
	puts("swap");
	if (getenv("LAYER_USES_EGL"))
		FIND(RTLD_DEFAULT, eglSwapBuffers)(EGL_NO_DISPLAY, dpy);
	FIND(RTLD_NEXT, glXSwapBuffers)(dpy, drawable);
}
