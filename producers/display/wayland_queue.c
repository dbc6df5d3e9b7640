#include "producers/display/wayland_queue.h"

#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "producers/display/library.h"
#include "producers/display/presentation-time-client.h"
#include "producers/display/xdg-output-client.h"

#define SONAME "libwayland-client.so.0"
#define SYMBOLS(X)                                      \
	X(wl_callback_interface)                        \
	X(wl_display_cancel_read)                       \
	X(wl_display_create_queue)                      \
	X(wl_display_dispatch_queue_pending)            \
	X(wl_display_flush)                             \
	X(wl_display_get_fd)                            \
	X(wl_display_prepare_read_queue)                \
	X(wl_event_queue_destroy)                       \
	X(wl_proxy_add_dispatcher)                      \
	X(wl_proxy_create_wrapper)                      \
	X(wl_proxy_destroy)                             \
	X(wl_proxy_get_id)                              \
	X(wl_proxy_marshal_array)                       \
	X(wl_proxy_marshal_array_constructor_versioned) \
	X(wl_proxy_set_queue)                           \
	X(wl_proxy_wrapper_destroy)                     \
	X(wl_registry_interface)

/* wayland-scanner numbers the events only for servers. */
#define REGISTRY_EVENT_GLOBAL 0
#define PRESENTATION_EVENT_CLOCK_ID 0
#define XDG_OUTPUT_EVENT_NAME 3
/* The first with names. From the next, the compositor would send events to the app's wl_output. */
#define XDG_OUTPUT_VERSION 2

static struct {
	SYMBOLS(LIBRARY_MEMBER)
} lib;
static bool has_library;

static void
find_library(void)
{
	has_library = true SYMBOLS(LIBRARY_FIND);
}

static struct wl_proxy *
create(struct wl_proxy *parent, uint32_t opcode, union wl_argument *args,
       const struct wl_interface *interface, uint32_t version, wayland_dispatcher dispatcher,
       void *data)
{
	struct wl_proxy *proxy = lib.wl_proxy_marshal_array_constructor_versioned(
		parent, opcode, args, interface, version);

	if (proxy && dispatcher)
		lib.wl_proxy_add_dispatcher(proxy, dispatcher, data, NULL);
	return proxy;
}

static void
destroy(struct wl_proxy **proxy, uint32_t opcode)
{
	if (!*proxy)
		return;
	lib.wl_proxy_marshal_array(*proxy, opcode, &(union wl_argument){ 0 });
	lib.wl_proxy_destroy(*proxy);
	*proxy = NULL;
}

static struct wl_proxy *
bind_global(struct wayland_queue *queue, uint32_t name, const struct wl_interface *interface,
	    uint32_t version, wayland_dispatcher dispatcher)
{
	union wl_argument args[] = {
		{ .u = name }, { .s = interface->name }, { .u = version }, {}
	};

	return create(queue->registry, WL_REGISTRY_BIND, args, interface, version, dispatcher,
		      queue);
}

static int
on_presentation_event(const void *data, void *proxy, uint32_t opcode,
		      const struct wl_message *message, union wl_argument *args)
{
	struct wayland_queue *queue = (struct wayland_queue *)data;

	if (opcode == PRESENTATION_EVENT_CLOCK_ID) {
		queue->clock = (clockid_t)args[0].u;
		queue->has_clock = true;
	}
	return 0;
}

/*
 * Never bind a wl_output here. The app's surfaces would get an enter event for it, and apps such as
 * those of GLFW 3.3 take the user data of any such output for their own.
 */
static int
on_registry_event(const void *data, void *proxy, uint32_t opcode, const struct wl_message *message,
		  union wl_argument *args)
{
	struct wayland_queue *queue = (struct wayland_queue *)data;

	if (opcode != REGISTRY_EVENT_GLOBAL)
		queue->output = 0; /* another may get its address */
	else if (!queue->presentation && strcmp(args[1].s, wp_presentation_interface.name) == 0)
		queue->presentation = bind_global(queue, args[0].u, &wp_presentation_interface, 1,
						  on_presentation_event);
	else if (!queue->output_manager && args[2].u >= XDG_OUTPUT_VERSION &&
		 strcmp(args[1].s, zxdg_output_manager_v1_interface.name) == 0)
		queue->output_manager =
			bind_global(queue, args[0].u, &zxdg_output_manager_v1_interface,
				    XDG_OUTPUT_VERSION, NULL);
	return 0;
}

static int
on_globals_listed(const void *data, void *proxy, uint32_t opcode, const struct wl_message *message,
		  union wl_argument *args)
{
	lib.wl_proxy_destroy(proxy);
	((struct wayland_queue *)data)->listing = NULL;
	return 0;
}

bool
wayland_queue_open(struct wayland_queue *queue, struct wl_display *display)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct wl_proxy *wrapper;

	pthread_once(&once, find_library);
	if (!has_library)
		return false;
	*queue = (struct wayland_queue){ .display = display, .fd = lib.wl_display_get_fd(display) };
	queue->identity = fd_identity_of(queue->fd);
	queue->queue = lib.wl_display_create_queue(display);
	if (!queue->queue)
		return false;
	wrapper = lib.wl_proxy_create_wrapper(display);
	if (wrapper) {
		lib.wl_proxy_set_queue(wrapper, queue->queue);
		queue->registry =
			create(wrapper, WL_DISPLAY_GET_REGISTRY, &(union wl_argument){ 0 },
			       lib.wl_registry_interface, 1, on_registry_event, queue);
		if (queue->registry)
			queue->listing =
				create(wrapper, WL_DISPLAY_SYNC, &(union wl_argument){ 0 },
				       lib.wl_callback_interface, 1, on_globals_listed, queue);
		lib.wl_proxy_wrapper_destroy(wrapper);
	}
	if (!queue->registry)
		lib.wl_event_queue_destroy(queue->queue);
	return queue->registry;
}

void
wayland_queue_close(struct wayland_queue *queue)
{
	destroy(&queue->xdg_output, ZXDG_OUTPUT_V1_DESTROY);
	destroy(&queue->output_manager, ZXDG_OUTPUT_MANAGER_V1_DESTROY);
	destroy(&queue->presentation, WP_PRESENTATION_DESTROY);
	if (queue->listing)
		lib.wl_proxy_destroy(queue->listing);
	lib.wl_proxy_destroy(queue->registry);
	lib.wl_event_queue_destroy(queue->queue);
}

bool
wayland_queue_is_connected(const struct wayland_queue *queue)
{
	return fd_is_still_ours(queue->fd, queue->identity);
}

bool
wayland_queue_dispatch(struct wayland_queue *queue)
{
	return lib.wl_display_dispatch_queue_pending(queue->display, queue->queue) >= 0;
}

void
wayland_queue_dispatch_unread(const struct wayland_unread *unread, struct wl_proxy **proxy,
			      const struct wl_interface *interface, wayland_dispatcher dispatcher,
			      void *data)
{
	struct wayland_event event;
	size_t place = 0;

	while (*proxy &&
	       wayland_wire_next(unread, &place, lib.wl_proxy_get_id(*proxy), interface, &event))
		dispatcher(data, *proxy, event.opcode, &interface->events[event.opcode],
			   event.args);
}

bool
wayland_queue_peek(struct wayland_queue *queue, struct wayland_unread *unread)
{
	unread->n_words = 0;
	if (!wayland_queue_is_connected(queue) || !wayland_queue_dispatch(queue))
		return false;
	lib.wl_display_flush(queue->display);
	/* Now nobody reads, so nothing can pass from the socket to our empty queue unseen. */
	if (lib.wl_display_prepare_read_queue(queue->display, queue->queue) < 0)
		return true;
	wayland_wire_peek(queue->fd, unread);
	lib.wl_display_cancel_read(queue->display);
	wayland_queue_dispatch_unread(unread, &queue->presentation, &wp_presentation_interface,
				      on_presentation_event, queue);
	wayland_queue_dispatch_unread(unread, &queue->registry, lib.wl_registry_interface,
				      on_registry_event, queue);
	wayland_queue_dispatch_unread(unread, &queue->listing, lib.wl_callback_interface,
				      on_globals_listed, queue);
	return true;
}

struct wl_proxy *
wayland_queue_ask_for_feedback(struct wayland_queue *queue, void *surface,
			       wayland_dispatcher dispatcher, void *data)
{
	union wl_argument args[] = { { .o = surface }, {} };

	if (!queue->presentation)
		return NULL;
	return create(queue->presentation, WP_PRESENTATION_FEEDBACK, args,
		      &wp_presentation_feedback_interface, 1, dispatcher, data);
}

void
wayland_queue_destroy_feedback(struct wl_proxy *feedback)
{
	lib.wl_proxy_destroy(feedback);
}

static int
on_xdg_output_event(const void *data, void *proxy, uint32_t opcode,
		    const struct wl_message *message, union wl_argument *args)
{
	struct wayland_queue *queue = (struct wayland_queue *)data;

	if (opcode == XDG_OUTPUT_EVENT_NAME) {
		text_copy(queue->output_name, sizeof(queue->output_name), args[0].s);
		queue->has_new_output_name = true;
		destroy(&queue->xdg_output, ZXDG_OUTPUT_V1_DESTROY);
	}
	return 0;
}

void
wayland_queue_ask_for_name(struct wayland_queue *queue, void *output)
{
	union wl_argument args[] = { {}, { .o = output } };

	if (!queue->output_manager || !output || (uintptr_t)output == queue->output)
		return;
	destroy(&queue->xdg_output, ZXDG_OUTPUT_V1_DESTROY);
	queue->output = (uintptr_t)output;
	queue->xdg_output =
		create(queue->output_manager, ZXDG_OUTPUT_MANAGER_V1_GET_XDG_OUTPUT, args,
		       &zxdg_output_v1_interface, XDG_OUTPUT_VERSION, on_xdg_output_event, queue);
}
