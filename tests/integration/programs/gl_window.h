/* A small X window with a desktop GL context, through GLX or EGL. Any failure ends the program. */
#pragma once

#include <EGL/egl.h>
#include <GL/glx.h>
#include <stdbool.h>

#define WINDOW_SIZE 32

struct window {
	Window x; /* 0 for a pbuffer */
	GLXDrawable glx;
	EGLSurface egl;
	void *context;
};

extern bool use_egl;
extern Display *x_display;
extern EGLDisplay egl_display;

void connect_display(void);
void close_display(void);

/* Each makes it current. `is_modern` takes a GLXWindow, or eglCreatePlatformWindowSurface. */
struct window open_window(bool is_modern);
struct window open_pbuffer(void);

/* NULL releases the current one. */
void make_current(const struct window *window);
void destroy_surface(const struct window *window);
void destroy_context(const struct window *window);
