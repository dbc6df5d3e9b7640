/* A window with a current GL context. Any failure ends the program with a message. */
#pragma once

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <stdbool.h>

#define WINDOW_TITLE "stutter"
#define WINDOW_WIDTH 320
#define WINDOW_HEIGHT 200

/* On Wayland if WAYLAND_DISPLAY is set, and otherwise on X11. */
void window_open(void);
void window_close(void);

/* Shows what was drawn. False once the user has closed the window. */
bool window_swap(void);

/* What differs between window systems. */
struct window_system {
	EGLenum platform;
	void *(*connect)(void);
	EGLNativeWindowType (*make_window)(EGLint visual);
	bool (*handle_events)(void); /* false once the window is closed */
};

extern const struct window_system wayland_system, x11_system;
