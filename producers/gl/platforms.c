#include "producers/gl/platforms.h"

#include <EGL/eglext.h>
#include <X11/Xlib.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/macros.h"

#define EGL_PLATFORM_ANGLE 0x3202
#define MAX_X_ID 0x1fffffff

/* EGL never frees a display either. The newest entry for one counts. */
struct egl_display {
	struct egl_display *next;
	EGLDisplay handle;
	enum window_kind kind;
	void *native;
};

/* libwayland-egl's contract with drivers, from version 3 on. Before, `surface` came first. */
struct wl_egl_window {
	intptr_t version;
	int sizes[6];
	void *driver_hooks[3];
	void *surface;
};

static _Atomic(struct egl_display *) displays;

/* A native handle may be a small number, or anything else. */
static bool
is_mapped(const void *address, size_t size)
{
	uintptr_t offset = (uintptr_t)address % (uintptr_t)getpagesize();
	unsigned char pages[2];

	return address && mincore((char *)address - offset, offset + size, pages) == 0;
}

static void *
pointer_at(const void *base, size_t offset)
{
	const void *address = base ? (const char *)base + offset : NULL;
	void *pointer = NULL;

	if (address && is_mapped(address, sizeof(pointer)))
		memcpy(&pointer, address, sizeof(pointer));
	return pointer;
}

static bool
is_symbol(const void *address, const char *name)
{
	Dl_info info;

	return dladdr(address, &info) && info.dli_sname && strcmp(info.dli_sname, name) == 0;
}

/* Each kind of display holds the address of something that its library exports. */
static enum window_kind
recognise_display(const void *native)
{
	if (!native)
		return WINDOW_XLIB;
	if (is_symbol(pointer_at(native, 0), "wl_display_interface"))
		return WINDOW_WAYLAND;
	if (is_symbol(pointer_at(native, 0), "gbm_create_device"))
		return WINDOW_GBM;
	if (is_symbol(pointer_at(native, offsetof(__typeof__(*(_XPrivDisplay)0), resource_alloc)),
		      "_XAllocID"))
		return WINDOW_XLIB;
	return WINDOW_UNKNOWN;
}

/* As libglvnd and Mesa do: the environment decides, and then the display's contents. */
static enum window_kind
guess_kind(const void *native)
{
	static const char *const names[] = { [WINDOW_WAYLAND] = "wayland",
					     [WINDOW_XLIB] = "x11",
					     [WINDOW_XCB] = "xcb",
					     [WINDOW_GBM] = "drm" };
	const char *named = getenv("EGL_PLATFORM");
	enum window_kind kind = recognise_display(native);

	/* An implementation may ignore the variable, but cannot use a display as another kind. */
	if (!named || !named[0] || (native && kind != WINDOW_UNKNOWN))
		return kind;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i] && strcmp(names[i], named) == 0)
			return (enum window_kind)i;
	return strcmp(named, "gbm") == 0 ? WINDOW_GBM : WINDOW_UNKNOWN;
}

static enum window_kind
kind_of(EGLenum platform, const void *native)
{
	switch (platform) {
	case EGL_PLATFORM_WAYLAND_KHR:
		return WINDOW_WAYLAND;
	case EGL_PLATFORM_X11_KHR:
		return WINDOW_XLIB;
	case EGL_PLATFORM_XCB_EXT:
		return WINDOW_XCB;
	case EGL_PLATFORM_GBM_KHR:
		return WINDOW_GBM;
	case EGL_PLATFORM_ANGLE:
		return recognise_display(native);
	case EGL_NONE:
		return guess_kind(native);
	default:
		return WINDOW_UNKNOWN;
	}
}

static struct egl_display
find_display(EGLDisplay handle)
{
	for (const struct egl_display *display = displays; display; display = display->next)
		if (display->handle == handle)
			return *display;
	return (struct egl_display){ .kind = WINDOW_UNKNOWN };
}

void *
platform_native_display(EGLDisplay handle)
{
	return find_display(handle).native;
}

void
platform_add_display(EGLDisplay handle, EGLenum platform, void *native)
{
	KEEP_ERRNO;
	struct egl_display known = find_display(handle), *display;
	enum window_kind kind = handle ? kind_of(platform, native) : WINDOW_UNKNOWN;
	bool is_news = handle && (kind != known.kind || native != known.native);

	if (is_news && (display = malloc(sizeof(*display)))) {
		*display = (struct egl_display){ displays, handle, kind, native };
		while (!atomic_compare_exchange_weak(&displays, &display->next, display))
			continue;
	}
}

/* A Wayland object starts with its interface, and that with its name. */
static bool
is_wayland_surface(const void *object)
{
	static const char wanted[] = "wl_surface";
	const char *name = pointer_at(pointer_at(object, 0), 0);

	return is_mapped(name, sizeof(wanted)) && strncmp(name, wanted, sizeof(wanted)) == 0;
}

/* 0 if it is not a wl_egl_window as we know them. */
static uintptr_t
wayland_surface_of(const void *egl_window)
{
	KEEP_ERRNO;
	void *surface = pointer_at(egl_window, 0);

	if (!is_mapped(surface, 1))
		surface = pointer_at(egl_window, offsetof(struct wl_egl_window, surface));
	if (!is_wayland_surface(surface))
		surface = NULL;
	return (uintptr_t)surface;
}

struct native_window
platform_window(EGLDisplay handle, uintptr_t window)
{
	struct egl_display display = find_display(handle);

	if (display.kind == WINDOW_WAYLAND)
		window = wayland_surface_of((void *)window);
	/* Not every implementation's default display is an X server's. */
	if (!window || (display.kind == WINDOW_XLIB && window > MAX_X_ID))
		return (struct native_window){ .kind = WINDOW_UNKNOWN };
	return (struct native_window){ display.kind, display.native, window, 0 };
}

struct native_window
platform_window_at(EGLDisplay handle, const void *window)
{
	switch (find_display(handle).kind) {
	case WINDOW_XLIB:
		return platform_window(handle, *(const Window *)window);
	case WINDOW_XCB:
		return platform_window(handle, *(const uint32_t *)window);
	default:
		return platform_window(handle, (uintptr_t)window);
	}
}
