/*
 * wayland_frames [feed|calls] shows a tiny window, a frame at each of the compositor's callbacks.
 * It times its part of the protocol. `feed` adds the Wayland feed, and `calls` times only that.
 */
#include <err.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wayland-client.h>

#include "base/clock.h"
#include "producers/display/feed.h"
#include "producers/examples/xdg-shell-client.h"
#include "producers/examples/xdg-shell-tables.h"
#include "tests/perf/turns.h"

#define PIXEL_BYTES 4
/* The feed has found its way about after these. */
#define FIRST_FRAMES 4

static struct wl_display *display;
static struct wl_compositor *compositor;
static struct wl_shm *shm;
static struct xdg_wm_base *shell;
static struct wl_surface *window;
static struct wl_buffer *pixel;
static struct capture_surface *surface;
static struct display_feed *feed;
static bool times_only_calls;

static void
on_global(void *data, struct wl_registry *registry, uint32_t name, const char *interface,
	  uint32_t version)
{
	if (strcmp(interface, wl_compositor_interface.name) == 0)
		compositor = wl_registry_bind(registry, name, &wl_compositor_interface, 1);
	else if (strcmp(interface, wl_shm_interface.name) == 0)
		shm = wl_registry_bind(registry, name, &wl_shm_interface, 1);
	else if (strcmp(interface, xdg_wm_base_interface.name) == 0)
		shell = wl_registry_bind(registry, name, &xdg_wm_base_interface, 1);
}

static void
on_configure(void *data, struct xdg_surface *role, uint32_t serial)
{
	xdg_surface_ack_configure(role, serial);
}

static void
on_frame_done(void *is_done, struct wl_callback *callback, uint32_t time)
{
	*(bool *)is_done = true;
	wl_callback_destroy(callback);
}

static void
make_window(void)
{
	static const struct wl_registry_listener registry_listener = { .global = on_global };
	static const struct xdg_surface_listener role_listener = { on_configure };
	int fd = memfd_create("pixel", MFD_CLOEXEC);
	struct xdg_surface *role;

	display = wl_display_connect(NULL);
	if (!display || fd < 0 || ftruncate(fd, PIXEL_BYTES) < 0)
		err(EXIT_FAILURE, "cannot start");
	wl_registry_add_listener(wl_display_get_registry(display), &registry_listener, NULL);
	if (wl_display_roundtrip(display) < 0 || !compositor || !shm || !shell)
		errx(EXIT_FAILURE, "the compositor has no windows");
	pixel = wl_shm_pool_create_buffer(wl_shm_create_pool(shm, fd, PIXEL_BYTES), 0, 1, 1,
					  PIXEL_BYTES, WL_SHM_FORMAT_XRGB8888);
	window = wl_compositor_create_surface(compositor);
	role = xdg_wm_base_get_xdg_surface(shell, window);
	xdg_surface_add_listener(role, &role_listener, NULL);
	xdg_surface_get_toplevel(role);
	wl_surface_commit(window);
	wl_display_roundtrip(display);
}

/* Gives the time that it was awake, apart from sending. */
static uint64_t
wait_until(const bool *is_done)
{
	uint64_t awake_ns = 0;

	while (!*is_done) {
		uint64_t start_ns;

		wl_display_flush(display);
		poll(&(struct pollfd){ wl_display_get_fd(display), POLLIN, 0 }, 1, -1);
		start_ns = monotonic_ns();
		if (wl_display_dispatch(display) < 0)
			err(EXIT_FAILURE, "the compositor has hung up");
		awake_ns += monotonic_ns() - start_ns;
	}
	return awake_ns;
}

static uint64_t
draw(void)
{
	static const struct wl_callback_listener listener = { on_frame_done };
	struct capture_frame frame = capture_frame_begin(surface);
	uint64_t start_ns, swap_start_ns, swap_ns, all_ns, awake_ns;
	bool is_done = false;

	capture_frame_submit(frame);
	start_ns = monotonic_ns();
	display_feed_before_swap(feed, frame);
	swap_start_ns = monotonic_ns();
	wl_callback_add_listener(wl_surface_frame(window), &listener, &is_done);
	wl_surface_attach(window, pixel, 0, 0);
	wl_surface_damage(window, 0, 0, 1, 1);
	wl_surface_commit(window);
	swap_ns = monotonic_ns() - swap_start_ns;
	display_feed_after_swap(feed, frame, true);
	all_ns = monotonic_ns() - start_ns;
	awake_ns = wait_until(&is_done);
	return times_only_calls ? all_ns - swap_ns : all_ns + awake_ns;
}

int
main(int argc, char **argv)
{
	times_only_calls = argc > 1 && strcmp(argv[1], "calls") == 0;
	make_window();
	surface = capture_surface_new(API_EGL, NULL);
	if (argc > 1)
		feed = display_feed_new(surface, &(struct native_window){ WINDOW_WAYLAND, display,
									  (uintptr_t)window, 0 });
	for (int i = 0; i < FIRST_FRAMES; i++)
		draw();
	for (unsigned n_frames; (n_frames = turn_wait());) {
		uint64_t timed_ns = 0;

		while (n_frames--)
			timed_ns += draw();
		turn_end(timed_ns);
	}
	display_feed_free(feed);
	return 0;
}
