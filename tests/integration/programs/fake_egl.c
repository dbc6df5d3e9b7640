/*
 * Stands in for a second implementation of EGL and GL, such as the ANGLE that a browser bundles.
 * It draws nothing, and prints the name of its own file at each call, so copies can be told apart.
 */
#include <EGL/egl.h>
#include <GL/gl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

static void
report(const char *call)
{
	Dl_info own;

	if (dladdr((void *)report, &own))
		printf("%s %s\n", basename(own.dli_fname), call);
}

EXPORT void
glClear(GLbitfield mask)
{
	report("clear");
}

EXPORT EGLBoolean
eglSwapBuffers(EGLDisplay dpy, EGLSurface surface)
{
	report("swap");
	return EGL_TRUE;
}

/* The address of an exported function is that of the first in the process, which is the shim's. */
EXPORT __eglMustCastToProperFunctionPointerType
eglGetProcAddress(const char *procname)
{
	return strcmp(procname, "glClear") == 0 ? (void (*)(void))glClear : NULL;
}
