#include "producers/display/x11_present.h"

#include <X11/Xlib.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <xcb/xcbext.h>

#include "base/cleanup.h"
#include "producers/display/library.h"

#define SOCKET_PREFIX "/tmp/.X11-unix/X"
#define SONAME "libxcb.so.1"
#define SYMBOLS(X)                  \
	X(xcb_connect)              \
	X(xcb_connection_has_error) \
	X(xcb_disconnect)           \
	X(xcb_generate_id)          \
	X(xcb_get_extension_data)   \
	X(xcb_get_file_descriptor)  \
	X(xcb_request_check)        \
	X(xcb_send_request)         \
	X(xcb_wait_for_event)

static struct {
	SYMBOLS(LIBRARY_MEMBER)
} lib;
static bool has_library;

/* libxcb-present is not loaded in every app, and we need one request of it. */
static xcb_extension_t present_extension = { .name = "Present" };

static void
find_library(void)
{
	has_library = true SYMBOLS(LIBRARY_FIND);
}

/* The socket's name, which may be abstract, ends in the display's number. */
static bool
name_peer(int fd, char name[X11_NAME_BYTES])
{
	struct sockaddr_un peer = { 0 };
	socklen_t size = sizeof(peer) - 1;
	const char *path = peer.sun_path;

	if (getpeername(fd, (struct sockaddr *)&peer, &size) < 0 || peer.sun_family != AF_UNIX)
		return false;
	path += path[0] == '\0';
	if (strncmp(path, SOCKET_PREFIX, strlen(SOCKET_PREFIX)) != 0)
		return false;
	snprintf(name, X11_NAME_BYTES, ":%.16s", path + strlen(SOCKET_PREFIX));
	return true;
}

bool
x11_name_server(const struct native_window *window, char name[X11_NAME_BYTES])
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_library);
	if (!has_library)
		return false;
	if (!window->display) {
		snprintf(name, X11_NAME_BYTES, "%s", getenv("DISPLAY") ?: "");
		return name[0] == ':';
	}
	return name_peer(window->kind == WINDOW_XCB ? lib.xcb_get_file_descriptor(window->display)
						    : ConnectionNumber(window->display),
			 name);
}

static bool
select_completions(xcb_connection_t *connection, xcb_window_t window)
{
	const xcb_protocol_request_t kind = { 1, &present_extension, XCB_PRESENT_SELECT_INPUT, 1 };
	xcb_present_select_input_request_t request = {
		.eid = lib.xcb_generate_id(connection),
		.window = window,
		.event_mask = XCB_PRESENT_EVENT_MASK_COMPLETE_NOTIFY,
	};
	/* libxcb uses the two places before the request. */
	struct iovec parts[] = { [2] = { &request, sizeof(request) } };
	xcb_void_cookie_t cookie = { lib.xcb_send_request(connection, XCB_REQUEST_CHECKED,
							  &parts[2], &kind) };
	autofree xcb_generic_error_t *error = lib.xcb_request_check(connection, cookie);

	return !error && !lib.xcb_connection_has_error(connection);
}

xcb_connection_t *
x11_present_connect(const char *server, xcb_window_t window)
{
	xcb_connection_t *connection = lib.xcb_connect(server, NULL);
	const xcb_query_extension_reply_t *extension =
		lib.xcb_get_extension_data(connection, &present_extension);

	if (extension && extension->present && select_completions(connection, window))
		return connection;
	lib.xcb_disconnect(connection);
	return NULL;
}

void
x11_present_disconnect(xcb_connection_t *connection)
{
	lib.xcb_disconnect(connection);
}

int
x11_present_fd(xcb_connection_t *connection)
{
	return lib.xcb_get_file_descriptor(connection);
}

bool
x11_present_await(xcb_connection_t *connection, xcb_present_complete_notify_event_t *out)
{
	for (;;) {
		autofree xcb_generic_event_t *event = lib.xcb_wait_for_event(connection);
		const xcb_present_complete_notify_event_t *complete = (void *)event;

		if (!event)
			return false;
		/* We asked for no other generic event. */
		if (event->response_type == XCB_GE_GENERIC &&
		    complete->event_type == XCB_PRESENT_COMPLETE_NOTIFY &&
		    complete->kind == XCB_PRESENT_COMPLETE_KIND_PIXMAP) {
			*out = *complete;
			return true;
		}
	}
}
