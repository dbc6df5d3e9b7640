/* The GLX calls that the shim wraps, and the Xlib calls that destroy a drawable. */
#include <GL/glx.h>
#include <judder.h>

#include "producers/gl/drawables.h"
#include "producers/gl/real.h"

DEFINE_REAL(glXSwapBuffers);
DEFINE_REAL(glXDestroyWindow);
DEFINE_REAL(glXDestroyPbuffer);
DEFINE_REAL(glXGetProcAddress);
DEFINE_REAL(glXGetProcAddressARB);
DEFINE_REAL(XDestroyWindow);
DEFINE_REAL(XCloseDisplay);

static struct real_function *const wrapped[] = {
	&real_glXSwapBuffers,    &real_glXDestroyWindow,     &real_glXDestroyPbuffer,
	&real_glXGetProcAddress, &real_glXGetProcAddressARB, NULL,
};

EXPORT void
glXSwapBuffers(Display *dpy, GLXDrawable drawable)
{
	struct swap swap;

	if (!REAL(glXSwapBuffers))
		return;
	swap = swap_enter(dpy, drawable);
	{
		JUDDER_SCOPE("frame.swap", "glXSwapBuffers");
		REAL(glXSwapBuffers)(dpy, drawable);
		swap_leave(&swap, true);
	}
}

EXPORT void
glXDestroyWindow(Display *dpy, GLXWindow window)
{
	drawable_forget(dpy, window);
	if (REAL(glXDestroyWindow))
		REAL(glXDestroyWindow)(dpy, window);
}

EXPORT void
glXDestroyPbuffer(Display *dpy, GLXPbuffer pbuf)
{
	drawable_forget(dpy, pbuf);
	if (REAL(glXDestroyPbuffer))
		REAL(glXDestroyPbuffer)(dpy, pbuf);
}

EXPORT int
XDestroyWindow(Display *display, Window window)
{
	drawable_forget(display, window);
	return REAL(XDestroyWindow) ? REAL(XDestroyWindow)(display, window) : 0;
}

EXPORT int
XCloseDisplay(Display *display)
{
	drawables_forget_display(display);
	return REAL(XCloseDisplay) ? REAL(XCloseDisplay)(display) : 0;
}

EXPORT any_function
glXGetProcAddress(const GLubyte *procname)
{
	if (!REAL(glXGetProcAddress))
		return NULL;
	return wrapper_or(REAL(glXGetProcAddress)(procname), (const char *)procname, wrapped);
}

EXPORT any_function
glXGetProcAddressARB(const GLubyte *procname)
{
	if (!REAL(glXGetProcAddressARB))
		return NULL;
	return wrapper_or(REAL(glXGetProcAddressARB)(procname), (const char *)procname, wrapped);
}
