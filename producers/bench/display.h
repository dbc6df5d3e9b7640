/* An EGL display that needs no window system, and a context on it. All errors are logged. */
#pragma once

#include <EGL/egl.h>

#include "producers/bench/settings.h"

struct display {
	EGLDisplay egl;
	EGLContext context;
	EGLSurface surface; /* only where a context cannot do without */
	enum platform platform;
	struct gbm_device *gbm;
	int fd;
	char node[64];         /* such as "/dev/dri/renderD128", or "" */
	char passed_over[256]; /* why a GPU was not used, if none is */
	bool has_version_3;
};

/* Makes its context current. After a failure there is nothing to close. */
int display_open(struct display *display, const struct run_settings *settings, bool wants_desktop);
void display_close(struct display *display);
