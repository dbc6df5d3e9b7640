/* What lies behind EGL's native displays and windows. errno is kept. */
#pragma once

#include <EGL/egl.h>

#include "producers/display/feed.h"

/* `platform` is an EGL_PLATFORM_ value, or EGL_NONE where EGL was left to guess. */
void platform_add_display(EGLDisplay handle, EGLenum platform, void *native);

/* NULL for a default display, or one that is not known. */
void *platform_native_display(EGLDisplay handle);

/* For a window that eglCreateWindowSurface has accepted. */
struct native_window platform_window(EGLDisplay handle, uintptr_t window);

/* The same for eglCreatePlatformWindowSurface, which takes an X window by its address. */
struct native_window platform_window_at(EGLDisplay handle, const void *window);
