/* The EGL calls that the shim wraps. */
#define EGL_EGLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>

#include "producers/gl/frames.h"
#include "producers/gl/platforms.h"

static struct drawable_id
id_of(EGLDisplay dpy, EGLSurface surface)
{
	return (struct drawable_id){ API_EGL, dpy, (uintptr_t)surface };
}

WRAP(any_function, eglGetProcAddress, (const char *name), (name))
{
	return wrapper_for_proc_address((any_function)real, name, real(name));
}

WRAP(EGLDisplay, eglGetDisplay, (EGLNativeDisplayType display_id), (display_id))
{
	EGLDisplay dpy = real(display_id);

	platform_add_display(dpy, EGL_NONE, (void *)display_id);
	return dpy;
}

#define WRAP_GET_PLATFORM_DISPLAY(name, attribute)                                   \
	WRAP(EGLDisplay, name,                                                       \
	     (EGLenum platform, void *native_display, const attribute *attrib_list), \
	     (platform, native_display, attrib_list))                                \
	{                                                                            \
		EGLDisplay dpy = real(platform, native_display, attrib_list);        \
		platform_add_display(dpy, platform, native_display);                 \
		return dpy;                                                          \
	}

WRAP_GET_PLATFORM_DISPLAY(eglGetPlatformDisplay, EGLAttrib)
WRAP_GET_PLATFORM_DISPLAY(eglGetPlatformDisplayEXT, EGLint)

WRAP(EGLBoolean, eglTerminate, (EGLDisplay dpy), (dpy))
{
	contexts_end_on_display(dpy);
	drawables_end_on_display(dpy);
	return real(dpy);
}

#define WRAP_CREATE_WINDOW(name, window_type, window, attribute, describe)                         \
	WRAP(EGLSurface, name,                                                                     \
	     (EGLDisplay dpy, EGLConfig config, window_type window, const attribute *attrib_list), \
	     (dpy, config, window, attrib_list))                                                   \
	{                                                                                          \
		EGLSurface surface = real(dpy, config, window, attrib_list);                       \
		if (surface)                                                                       \
			drawable_add(id_of(dpy, surface), describe(dpy, window),                   \
				     (uintptr_t)(window));                                         \
		return surface;                                                                    \
	}

WRAP_CREATE_WINDOW(eglCreateWindowSurface, EGLNativeWindowType, win, EGLint, platform_window)
WRAP_CREATE_WINDOW(eglCreatePlatformWindowSurface, void *, native_window, EGLAttrib,
		   platform_window_at)
WRAP_CREATE_WINDOW(eglCreatePlatformWindowSurfaceEXT, void *, native_window, EGLint,
		   platform_window_at)

WRAP(EGLBoolean, eglDestroySurface, (EGLDisplay dpy, EGLSurface surface), (dpy, surface))
{
	drawable_end(id_of(dpy, surface));
	return real(dpy, surface);
}

WRAP(EGLBoolean, eglMakeCurrent, (EGLDisplay dpy, EGLSurface draw, EGLSurface read, EGLContext ctx),
     (dpy, draw, read, ctx))
{
	return SWITCH_CONTEXT(id_of(dpy, draw), ctx, real(dpy, draw, read, ctx));
}

WRAP(EGLBoolean, eglReleaseThread, (void), ())
{
	return SWITCH_CONTEXT(id_of(NULL, NULL), NULL, real());
}

WRAP(EGLBoolean, eglDestroyContext, (EGLDisplay dpy, EGLContext ctx), (dpy, ctx))
{
	context_end(API_EGL, dpy, ctx);
	return real(dpy, ctx);
}

#define WRAP_SWAP(name, parameters, arguments)                                           \
	WRAP(EGLBoolean, name, parameters, arguments)                                    \
	{                                                                                \
		EGLBoolean succeeded;                                                    \
		SWAP(#name, id_of(dpy, surface), succeeded = real arguments, succeeded); \
		return succeeded;                                                        \
	}

WRAP_SWAP(eglSwapBuffers, (EGLDisplay dpy, EGLSurface surface), (dpy, surface))
WRAP_SWAP(eglSwapBuffersWithDamageKHR,
	  (EGLDisplay dpy, EGLSurface surface, const EGLint *rects, EGLint n_rects),
	  (dpy, surface, rects, n_rects))
WRAP_SWAP(eglSwapBuffersWithDamageEXT,
	  (EGLDisplay dpy, EGLSurface surface, const EGLint *rects, EGLint n_rects),
	  (dpy, surface, rects, n_rects))
WRAP_SWAP(eglSwapBuffersRegionNOK,
	  (EGLDisplay dpy, EGLSurface surface, EGLint numRects, const EGLint *rects),
	  (dpy, surface, numRects, rects))
WRAP_SWAP(eglPostSubBufferNV,
	  (EGLDisplay dpy, EGLSurface surface, EGLint x, EGLint y, EGLint width, EGLint height),
	  (dpy, surface, x, y, width, height))
