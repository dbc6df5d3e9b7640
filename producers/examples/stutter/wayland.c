#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <wayland-egl.h>

#include "producers/examples/stutter/window.h"
#include "producers/examples/xdg-shell-client.h"
#include "producers/examples/xdg-shell-tables.h"

static struct wl_display *display;
static struct wl_compositor *compositor;
static struct xdg_wm_base *shell;
static bool is_configured, is_closed;

static void
on_global(void *data, struct wl_registry *registry, uint32_t name, const char *interface,
	  uint32_t version)
{
	if (strcmp(interface, wl_compositor_interface.name) == 0)
		compositor = wl_registry_bind(registry, name, &wl_compositor_interface, 1);
	else if (strcmp(interface, xdg_wm_base_interface.name) == 0)
		shell = wl_registry_bind(registry, name, &xdg_wm_base_interface, 1);
	else if (strcmp(interface, wl_output_interface.name) == 0)
		wl_registry_bind(registry, name, &wl_output_interface, 1); /* so that it is named */
}

static void
on_global_gone(void *data, struct wl_registry *registry, uint32_t name)
{
}

static void
on_ping(void *data, struct xdg_wm_base *base, uint32_t serial)
{
	xdg_wm_base_pong(base, serial);
}

static void
on_configure(void *data, struct xdg_surface *role, uint32_t serial)
{
	xdg_surface_ack_configure(role, serial);
	is_configured = true;
}

/* The window keeps its size. */
static void
on_resize(void *data, struct xdg_toplevel *toplevel, int32_t width, int32_t height,
	  struct wl_array *states)
{
}

static void
on_close(void *data, struct xdg_toplevel *toplevel)
{
	is_closed = true;
}

static void *
connect_to_compositor(void)
{
	static const struct wl_registry_listener registry_listener = { on_global, on_global_gone };
	static const struct xdg_wm_base_listener shell_listener = { on_ping };

	display = wl_display_connect(NULL);
	if (!display)
		err(EXIT_FAILURE, "cannot reach the compositor that WAYLAND_DISPLAY names");
	wl_registry_add_listener(wl_display_get_registry(display), &registry_listener, NULL);
	if (wl_display_roundtrip(display) < 0 || !compositor || !shell)
		errx(EXIT_FAILURE, "the compositor has no xdg-shell");
	xdg_wm_base_add_listener(shell, &shell_listener, NULL);
	return display;
}

static EGLNativeWindowType
make_window(EGLint visual)
{
	static const struct xdg_surface_listener role_listener = { on_configure };
	static const struct xdg_toplevel_listener toplevel_listener = { .configure = on_resize,
									.close = on_close };
	struct wl_surface *surface = wl_compositor_create_surface(compositor);
	struct xdg_surface *role = xdg_wm_base_get_xdg_surface(shell, surface);
	struct xdg_toplevel *toplevel = xdg_surface_get_toplevel(role);

	xdg_surface_add_listener(role, &role_listener, NULL);
	xdg_toplevel_add_listener(toplevel, &toplevel_listener, NULL);
	xdg_toplevel_set_title(toplevel, WINDOW_TITLE);
	wl_surface_commit(surface);
	while (!is_configured)
		if (wl_display_dispatch(display) < 0)
			err(EXIT_FAILURE, "the compositor hung up");
	return (EGLNativeWindowType)wl_egl_window_create(surface, WINDOW_WIDTH, WINDOW_HEIGHT);
}

/* The swap has read them from the socket. */
static bool
handle_events(void)
{
	return wl_display_dispatch_pending(display) >= 0 && !is_closed;
}

const struct window_system wayland_system = { EGL_PLATFORM_WAYLAND_KHR, connect_to_compositor,
					      make_window, handle_events };
