/* The window systems' calls that take a window or a connection away from under a GL surface. */
#include <X11/Xlib.h>

#include "producers/gl/contexts.h"

struct gbm_device;
struct gbm_surface;
struct wl_display;
struct wl_egl_window;
struct xcb_connection_t;

struct xcb_cookie {
	unsigned sequence;
};

WRAP(int, XDestroyWindow, (Display * display, Window window), (display, window))
{
	drawables_end_on_window(WINDOW_XLIB, window);
	return real(display, window);
}

WRAP(int, XCloseDisplay, (Display * display), (display))
{
	contexts_end_on_display(display);
	drawables_end_on_display(display);
	return real(display);
}

WRAP(struct xcb_cookie, xcb_destroy_window, (struct xcb_connection_t * connection, uint32_t window),
     (connection, window))
{
	drawables_end_on_window(WINDOW_XCB, window);
	return real(connection, window);
}

WRAP(void, wl_egl_window_destroy, (struct wl_egl_window * window), (window))
{
	drawables_end_on_window(WINDOW_WAYLAND, (uintptr_t)window);
	real(window);
}

WRAP(void, gbm_surface_destroy, (struct gbm_surface * surface), (surface))
{
	drawables_end_on_window(WINDOW_GBM, (uintptr_t)surface);
	real(surface);
}

#define WRAP_DISCONNECT(name, type)                          \
	WRAP(void, name, (struct type * display), (display)) \
	{                                                    \
		contexts_end_on_display(display);            \
		drawables_end_on_display(display);           \
		real(display);                               \
	}

WRAP_DISCONNECT(xcb_disconnect, xcb_connection_t)
WRAP_DISCONNECT(wl_display_disconnect, wl_display)
WRAP_DISCONNECT(gbm_device_destroy, gbm_device)
