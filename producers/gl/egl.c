/* The EGL calls that the shim wraps. */
#include <EGL/egl.h>
#include <judder.h>

#include "producers/gl/drawables.h"
#include "producers/gl/real.h"

DEFINE_REAL(eglSwapBuffers);
DEFINE_REAL(eglDestroySurface);
DEFINE_REAL(eglTerminate);
DEFINE_REAL(eglGetProcAddress);

static struct real_function *const wrapped[] = {
	&real_eglSwapBuffers,
	&real_eglDestroySurface,
	&real_eglTerminate,
	&real_eglGetProcAddress,
	NULL,
};

EXPORT EGLBoolean
eglSwapBuffers(EGLDisplay dpy, EGLSurface surface)
{
	EGLBoolean succeeded;
	struct swap swap;

	if (!REAL(eglSwapBuffers))
		return EGL_FALSE;
	swap = swap_enter(dpy, (uintptr_t)surface);
	{
		JUDDER_SCOPE("frame.swap", "eglSwapBuffers");
		succeeded = REAL(eglSwapBuffers)(dpy, surface);
		swap_leave(&swap, succeeded);
	}
	return succeeded;
}

EXPORT EGLBoolean
eglDestroySurface(EGLDisplay dpy, EGLSurface surface)
{
	drawable_forget(dpy, (uintptr_t)surface);
	return REAL(eglDestroySurface) ? REAL(eglDestroySurface)(dpy, surface) : EGL_FALSE;
}

EXPORT EGLBoolean
eglTerminate(EGLDisplay dpy)
{
	drawables_forget_display(dpy);
	return REAL(eglTerminate) ? REAL(eglTerminate)(dpy) : EGL_FALSE;
}

EXPORT any_function
eglGetProcAddress(const char *procname)
{
	if (!REAL(eglGetProcAddress))
		return NULL;
	return wrapper_or(REAL(eglGetProcAddress)(procname), procname, wrapped);
}
