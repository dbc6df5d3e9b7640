#include "daemon/doorbell.h"

#include <errno.h>
#include <event2/event.h>
#include <sys/eventfd.h>

#include "base/cleanup.h"

static void
on_readable(evutil_socket_t fd, short what, void *data)
{
	const struct doorbell *doorbell = data;
	eventfd_t count;

	if (eventfd_read(fd, &count) == 0)
		doorbell->on_ring(doorbell->data);
}

int
doorbell_init(struct doorbell *doorbell, struct event_base *events, void (*on_ring)(void *data),
	      void *data)
{
	autoclose int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (fd < 0)
		return -errno;
	doorbell->event = event_new(events, fd, EV_READ | EV_PERSIST, on_readable, doorbell);
	if (!doorbell->event)
		return -ENOMEM;
	doorbell->fd = steal_fd(&fd);
	doorbell->on_ring = on_ring;
	doorbell->data = data;
	return event_add(doorbell->event, NULL) < 0 ? -ENOMEM : 0;
}

void
doorbell_deinit(struct doorbell *doorbell)
{
	if (!doorbell->event)
		return;
	event_free(STEAL(doorbell->event));
	closep(&doorbell->fd);
}

void
doorbell_ring(const struct doorbell *doorbell)
{
	eventfd_write(doorbell->fd, 1);
}

void
doorbell_mute(struct doorbell *doorbell)
{
	if (doorbell->event)
		event_del(doorbell->event);
}
