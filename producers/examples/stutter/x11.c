#include <X11/Xutil.h>
#include <err.h>
#include <stdlib.h>

#include "producers/examples/stutter/window.h"

static Display *display;

static void *
connect_to_server(void)
{
	display = XOpenDisplay(NULL);
	if (!display)
		errx(EXIT_FAILURE,
		     "cannot open a display: set DISPLAY, or run this under xvfb-run");
	return display;
}

static EGLNativeWindowType
make_window(EGLint visual)
{
	XVisualInfo *info = XGetVisualInfo(
		display, VisualIDMask, &(XVisualInfo){ .visualid = (VisualID)visual }, &(int){ 0 });
	Atom on_close = XInternAtom(display, "WM_DELETE_WINDOW", False);
	Window root = DefaultRootWindow(display), window;
	XSetWindowAttributes attributes = { 0 };

	if (!info)
		errx(EXIT_FAILURE, "the X server lacks the visual that EGL chose");
	attributes.colormap = XCreateColormap(display, root, info->visual, AllocNone);
	window = XCreateWindow(display, root, 0, 0, WINDOW_WIDTH, WINDOW_HEIGHT, 0, info->depth,
			       InputOutput, info->visual, CWColormap | CWBorderPixel, &attributes);
	XFree(info);
	XStoreName(display, window, WINDOW_TITLE);
	XSetWMProtocols(display, window, &on_close, 1);
	XMapWindow(display, window);
	return window;
}

static bool
handle_events(void)
{
	XEvent event;

	return !XCheckTypedEvent(display, ClientMessage, &event);
}

const struct window_system x11_system = { EGL_PLATFORM_X11_KHR, connect_to_server, make_window,
					  handle_events };
