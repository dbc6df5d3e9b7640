/* The Wayland feed on a real connection, to a compositor in this thread that answers as told. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <wayland-client.h>
#include <wayland-server.h>

#include "base/clock.h"
#include "base/macros.h"
#include "producers/display/presentation-time-client.h"
#include "producers/display/wayland_wire.h"
#include "producers/display/xdg-output-client.h"
#include "tests/unit/fake_capture.h"
#include "tests/unit/unit.h"

#define REFRESH_NS 16666667
#define HARDWARE WP_PRESENTATION_FEEDBACK_KIND_HW_CLOCK
/* The first frame's swap takes the registry's request to the compositor. */
#define FIRST 2

static struct rig {
	struct wl_display *server;
	struct wl_client *client;
	struct wl_resource *output;
	unsigned n_outputs_bound, n_feedbacks;
	struct wl_resource *feedbacks[FAKE_FRAMES];

	struct wl_display *display;
	struct wl_proxy *owned[3];
	struct wl_surface *wl_surface;
	struct capture_surface surface;
	struct display_feed *feed;
	uint64_t n_frames;
	bool does_not_read;
} rig;

static struct wl_resource *add_resource(const struct wl_interface *interface, uint32_t version,
					uint32_t id);

static int
on_request(const void *data, void *target, uint32_t opcode, const struct wl_message *message,
	   union wl_argument *args)
{
	if (strcmp(message->name, "create_surface") == 0)
		add_resource(&wl_surface_interface, 1, args[0].n);
	else if (strcmp(message->name, "feedback") == 0)
		rig.feedbacks[FIRST + rig.n_feedbacks++] =
			add_resource(&wp_presentation_feedback_interface, 1, args[1].n);
	else if (strcmp(message->name, "get_xdg_output") == 0)
		wl_resource_post_event(add_resource(&zxdg_output_v1_interface, 2, args[0].n), 3,
				       "DSI-1");
	else if (strcmp(message->name, "destroy") == 0)
		wl_resource_destroy(target);
	return 0;
}

static struct wl_resource *
add_resource(const struct wl_interface *interface, uint32_t version, uint32_t id)
{
	struct wl_resource *resource = wl_resource_create(rig.client, interface, (int)version, id);

	wl_resource_set_dispatcher(resource, on_request, NULL, NULL, NULL);
	return resource;
}

static void
on_bind(struct wl_client *client, void *interface, uint32_t version, uint32_t id)
{
	struct wl_resource *resource = add_resource(interface, version, id);

	if (interface == &wp_presentation_interface)
		wl_resource_post_event(resource, 0, CLOCK_REALTIME);
	if (interface == &wl_output_interface) {
		rig.output = resource;
		rig.n_outputs_bound++;
	}
}

static void
serve(void)
{
	wl_event_loop_dispatch(wl_display_get_event_loop(rig.server), 0);
	wl_display_flush_clients(rig.server);
}

/* Both sides' event loops. Nothing of ours may be on the app's queue. */
static void
exchange(void)
{
	wl_display_flush(rig.display);
	serve();
	if (rig.does_not_read)
		return;
	assert_int_equal(wl_display_prepare_read(rig.display), 0);
	wl_display_read_events(rig.display);
}

static void
swap(bool succeeds)
{
	struct capture_frame frame = { &rig.surface, ++rig.n_frames };

	errno = EDOM;
	display_feed_before_swap(rig.feed, frame);
	display_feed_after_swap(rig.feed, frame, succeeds);
	assert_int_equal(errno, EDOM);
	exchange();
}

static void
make_feed(bool has_presentation)
{
	const struct wl_interface *globals[] = { &wl_compositor_interface, &wl_output_interface,
						 &zxdg_output_manager_v1_interface,
						 &wp_presentation_interface };
	struct wl_registry *registry;
	int fds[2];

	memset(&rig, 0, sizeof(rig));
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	rig.server = wl_display_create();
	for (size_t i = 0; i < ARRAY_SIZE(globals) - !has_presentation; i++)
		wl_global_create(rig.server, globals[i], globals[i]->version, (void *)globals[i],
				 on_bind);
	rig.client = wl_client_create(rig.server, fds[0]);
	rig.display = wl_display_connect_to_fd(fds[1]);
	registry = wl_display_get_registry(rig.display);
	rig.owned[0] = (struct wl_proxy *)registry;
	rig.owned[1] = wl_registry_bind(registry, 1, &wl_compositor_interface, 1);
	rig.owned[2] = wl_registry_bind(registry, 2, &wl_output_interface, 1);
	rig.wl_surface = wl_compositor_create_surface((struct wl_compositor *)rig.owned[1]);
	exchange();
	wl_display_dispatch_pending(rig.display);
	rig.feed = display_feed_new(&rig.surface,
				    &(struct native_window){ .kind = WINDOW_WAYLAND,
							     .display = rig.display,
							     .window = (uintptr_t)rig.wl_surface });
	assert_non_null(rig.feed);
}

static void
start(bool has_presentation)
{
	make_feed(has_presentation);
	swap(true);
}

static void
disconnect(void)
{
	if (rig.wl_surface)
		wl_surface_destroy(rig.wl_surface);
	for (size_t i = 0; i < ARRAY_SIZE(rig.owned); i++)
		wl_proxy_destroy(rig.owned[i]);
	wl_display_disconnect(rig.display);
	wl_display_destroy_clients(rig.server);
	wl_display_destroy(rig.server);
}

static void
finish(int error)
{
	display_feed_free(rig.feed);
	assert_int_equal(rig.surface.n_references, 0);
	exchange();
	wl_display_dispatch_pending(rig.display);
	assert_int_equal(wl_display_get_error(rig.display), error);
	disconnect();
}

static void
present(unsigned request, uint64_t real_ns, uint32_t refresh_ns, uint32_t kind)
{
	uint64_t seconds = real_ns / NS_PER_S;

	wl_resource_post_event(rig.feedbacks[request], 0, rig.output);
	wl_resource_post_event(rig.feedbacks[request], 1, (uint32_t)(seconds >> 32),
			       (uint32_t)seconds, (uint32_t)(real_ns % NS_PER_S), refresh_ns, 0, 0,
			       kind);
	wl_resource_destroy(rig.feedbacks[request]);
	exchange();
}

static void
present_now(unsigned request)
{
	present(request, clock_ns(CLOCK_REALTIME), REFRESH_NS, HARDWARE);
}

static void
discard(unsigned request)
{
	wl_resource_post_event(rig.feedbacks[request], 2);
	wl_resource_destroy(rig.feedbacks[request]);
	exchange();
}

static void
test_times_flags_and_drops(void **state)
{
	const struct fate *fates = &rig.surface.fates[FIRST];
	uint64_t before_ns, after_ns;

	start(true);
	for (int i = 0; i < 3; i++)
		swap(true);
	assert_int_equal(rig.surface.source, DISPLAY_SOURCE_NONE);
	before_ns = monotonic_ns();
	discard(FIRST + 1);
	present_now(FIRST);
	after_ns = monotonic_ns();
	present(FIRST + 2, clock_ns(CLOCK_REALTIME), 0, 0);
	finish(0);

	assert_int_equal(rig.surface.source, DISPLAY_SOURCE_WAYLAND);
	assert_in_range(fates[0].at_ns, before_ns - 100 * NS_PER_US, after_ns + 100 * NS_PER_US);
	assert_int_equal(fates[0].refresh_ns, REFRESH_NS);
	assert_int_equal(fates[0].flags, 0);
	assert_true(fates[1].is_dropped);
	assert_in_range(fates[1].at_ns, 1, before_ns);
	assert_int_equal(fates[2].flags,
			 JUDDER_PRESENTED_VARIABLE_REFRESH | JUDDER_PRESENTED_ESTIMATED);
}

static void
test_the_output_is_named_without_binding_it(void **state)
{
	start(true);
	for (unsigned request = FIRST; request < FIRST + 10; request++) {
		swap(true);
		present_now(request);
	}
	finish(0);
	assert_string_equal(rig.surface.output, "DSI-1");
	assert_int_equal(rig.n_outputs_bound, 1);
}

static void
test_a_time_on_another_clock_is_left_out(void **state)
{
	start(true);
	swap(true);
	present(FIRST, monotonic_ns(), REFRESH_NS, HARDWARE);
	finish(0);
	assert_int_equal(rig.surface.fates[FIRST].n_reports, 0);
	assert_int_equal(rig.surface.source, DISPLAY_SOURCE_NONE);
}

static void
test_a_failed_swap_and_a_late_commit(void **state)
{
	const struct fate *fates = &rig.surface.fates[FIRST];
	uint64_t real_ns;

	start(true);
	swap(false);
	for (int i = 0; i < 3; i++)
		swap(true);
	/* Three requests went with one commit, and weston answers the newest first. */
	real_ns = clock_ns(CLOCK_REALTIME);
	for (unsigned request = FIRST + 2; request >= FIRST; request--)
		present(request, real_ns, REFRESH_NS, HARDWARE);
	present_now(FIRST + 3);
	finish(0);
	assert_int_equal(fates[0].n_reports + fates[2].n_reports, 0);
	assert_int_equal(fates[1].n_reports, 1);
	assert_int_equal(fates[1].flags, 0);
	assert_int_equal(fates[3].flags, JUDDER_PRESENTED_ESTIMATED);
}

static void
test_a_compositor_that_does_not_answer(void **state)
{
	start(true);
	for (int i = 0; i < 500; i++)
		swap(true);
	assert_int_equal(rig.n_feedbacks, 64);
	discard(FIRST);
	swap(true);
	present_now(FIRST + 64);
	finish(0);
	assert_int_equal(rig.surface.fates[rig.n_frames].n_reports, 1);
}

static void
test_a_compositor_without_presentation(void **state)
{
	start(false);
	swap(true);
	finish(0);
	assert_int_equal(rig.surface.source, DISPLAY_SOURCE_NONE);
}

static void
test_a_compositor_that_dies(void **state)
{
	start(true);
	swap(true);
	shutdown(wl_client_get_fd(rig.client), SHUT_RDWR);
	display_feed_await_fates(rig.feed);
	swap(true);
	swap(true);
	display_feed_await_fates(rig.feed);
	finish(EPIPE);
}

static void
test_a_surface_that_was_destroyed_first(void **state)
{
	start(true);
	swap(true);
	wl_surface_destroy(rig.wl_surface);
	rig.wl_surface = NULL;
	exchange();
	discard(FIRST);
	finish(0);
	assert_true(rig.surface.fates[FIRST].is_dropped);
}

/* The feed must leak what libwayland has made for it. */
const char *__lsan_default_suppressions(void);
EXPORT const char *
__lsan_default_suppressions(void)
{
	return "leak:libwayland-client\n";
}

static void
test_a_display_that_was_disconnected_first(void **state)
{
	start(true);
	swap(true);
	present_now(FIRST);
	disconnect();
	display_feed_await_fates_at_exit(rig.feed);
	display_feed_free(rig.feed);
	assert_int_equal(rig.surface.fates[FIRST].n_reports, 0);
}

static void
test_the_last_frame_before_a_rest(void **state)
{
	uint64_t deadline_ns = monotonic_ns() + 60 * NS_PER_S;

	start(true);
	display_feed_promise_to_free(rig.feed);
	swap(true);
	present_now(FIRST);
	while (rig.surface.fates[FIRST].n_reports == 0) {
		assert_true(monotonic_ns() < deadline_ns);
		poll(NULL, 0, 10);
	}
	swap(true);
	present_now(FIRST + 1);
	display_feed_abandon(rig.feed);
	assert_int_equal(rig.surface.fates[FIRST + 1].n_reports, 0);
	disconnect();
}

/* To read here would never return, and would take what the app's poll() is to wake for. */
static void
test_first_and_last_frames_while_the_app_is_about_to_read(void **state)
{
	const struct fate *fates = rig.surface.fates;
	uint64_t before_ns = monotonic_ns();
	struct pollfd socket = { .events = POLLIN };

	make_feed(true);
	socket.fd = wl_display_get_fd(rig.display);
	assert_int_equal(wl_display_prepare_read(rig.display), 0);
	rig.does_not_read = true;
	errno = EDOM;
	display_feed_await_start(rig.feed); /* in vain, as the compositor is in this thread */
	assert_int_equal(errno, EDOM);
	serve();
	display_feed_await_start(rig.feed);
	for (int i = 0; i < 3; i++)
		swap(true);
	assert_int_equal(rig.n_feedbacks, 3);
	discard(FIRST);
	present_now(FIRST + 1);
	display_feed_await_fates(rig.feed);
	assert_true(fates[1].is_dropped);
	assert_in_range(fates[2].at_ns, before_ns, monotonic_ns() + 100 * NS_PER_US);
	assert_int_equal(fates[2].refresh_ns, REFRESH_NS);
	assert_int_equal(fates[2].flags, 0);

	assert_int_equal(poll(&socket, 1, 0), 1);
	assert_int_equal(wl_display_read_events(rig.display), 0);
	assert_int_equal(poll(&socket, 1, 0), 0);
	rig.does_not_read = false;
	finish(0);
	for (unsigned frame = 1; frame <= 3; frame++)
		assert_int_equal(fates[frame].n_reports, frame < 3);
}

static void
exit_from_handler(int number)
{
	display_feed_await_fates_at_exit(rig.feed);
}

static void
test_exit_from_a_signal_handler_leaves_the_connection_alone(void **state)
{
	const int flags[] = { SA_RESETHAND | SA_NODEFER, 0 };

	start(true);
	swap(true);
	present_now(FIRST);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		sigaction(SIGUSR1,
			  &(struct sigaction){ .sa_handler = exit_from_handler,
					       .sa_flags = flags[i] },
			  NULL);
		raise(SIGUSR1);
		assert_int_equal(rig.surface.fates[FIRST].n_reports, 0);
	}
	display_feed_await_fates_at_exit(rig.feed);
	assert_int_equal(rig.surface.fates[FIRST].n_reports, 1);
	finish(0);
}

static void
test_unread_bytes_that_are_no_event(void **state)
{
	/* A global whose name has no end, is too long, is followed by more; and half an event. */
	static const struct wayland_unread unread = {
		.n_words = 28,
		.words = { 7, 24 << 16, 1,        4, UINT32_MAX, 1, 7, 24 << 16, 2, UINT32_MAX, 0,
			   1, 7,        28 << 16, 3, 1,          0, 1, 1,        7, 24 << 16,   4,
			   1, 0,        1,        7, 24 << 16,   5, 1, 0,        1 },
	};
	struct wayland_event event;
	size_t place = 0;

	assert_true(wayland_wire_next(&unread, &place, 7, &wl_registry_interface, &event));
	assert_int_equal(event.args[0].u, 4);
	assert_false(wayland_wire_next(&unread, &place, 7, &wl_registry_interface, &event));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_times_flags_and_drops),
		cmocka_unit_test(test_the_output_is_named_without_binding_it),
		cmocka_unit_test(test_a_time_on_another_clock_is_left_out),
		cmocka_unit_test(test_a_failed_swap_and_a_late_commit),
		cmocka_unit_test(test_a_compositor_that_does_not_answer),
		cmocka_unit_test(test_a_compositor_without_presentation),
		cmocka_unit_test(test_a_compositor_that_dies),
		cmocka_unit_test(test_a_surface_that_was_destroyed_first),
		cmocka_unit_test(test_a_display_that_was_disconnected_first),
		cmocka_unit_test(test_the_last_frame_before_a_rest),
		cmocka_unit_test(test_first_and_last_frames_while_the_app_is_about_to_read),
		cmocka_unit_test(test_exit_from_a_signal_handler_leaves_the_connection_alone),
		cmocka_unit_test(test_unread_bytes_that_are_no_event),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
