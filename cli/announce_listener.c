#include "cli/announce_listener.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/frame_sources.h"
#include "base/log.h"

/* More than the kernel queues. A sender that never stops must not hold up signals. */
#define READ_AT_ONCE 1024

static int
listen_on_new_key(struct announce_listener *listener)
{
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	char value[sizeof(listener->key) + 1];
	struct sockaddr_un address;
	uint64_t bits[2];
	socklen_t length;

	/* Early in a boot the pool may not be ready, and the app must not wait for it. */
	if (fd < 0 || (getrandom(bits, sizeof(bits), GRND_NONBLOCK) < 0 &&
		       getrandom(bits, sizeof(bits), GRND_INSECURE) < 0))
		return -errno;
	snprintf(value, sizeof(value), "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
	memcpy(&listener->key, value, sizeof(listener->key));
	length = announce_address(&listener->key, &address);
	if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, (const struct sockaddr *)&address, length) < 0 ||
	    setenv(ANNOUNCE_VARIABLE, value, 1) < 0)
		return -errno;
	listener->fd = steal_fd(&fd);
	return 0;
}

void
announce_listener_open(struct announce_listener *listener)
{
	int r;

	listener->has_outer = announce_key_from_environment(&listener->outer) == 0;
	r = listen_on_new_key(listener);
	if (r < 0)
		log_warning("cannot listen for what the command draws, which is recorded all the "
			    "same: %s",
			    strerror(-r));
}

void
announce_listener_close(struct announce_listener *listener)
{
	closep(&listener->fd);
}

static bool
is_sound(const struct announcement *announcement, const struct announce_key *key)
{
	return memcmp(announcement->secret, key->secret, sizeof(key->secret)) == 0 &&
	       announcement->kind < N_ANNOUNCE_KINDS && announcement->api < N_APIS &&
	       announcement->gpu < N_GPU_SOURCES && announcement->display < N_DISPLAY_SOURCES &&
	       memchr(announcement->name, '\0', sizeof(announcement->name));
}

/* -EBADMSG for one to skip. The credentials fill `control`, so passed descriptors are dropped. */
static int
receive(const struct announce_listener *listener, struct announcement *out, pid_t *pid)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
	struct iovec part = { out, sizeof(*out) };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = recvmsg(listener->fd, &message, MSG_TRUNC);
	const struct cmsghdr *header;
	struct ucred sender;

	if (size < 0)
		return -EAGAIN;
	header = CMSG_FIRSTHDR(&message);
	if (size != sizeof(*out) || !is_sound(out, &listener->key) || !header ||
	    header->cmsg_type != SCM_CREDENTIALS)
		return -EBADMSG;
	memcpy(&sender, CMSG_DATA(header), sizeof(sender));
	*pid = sender.pid;
	return 0;
}

void
announce_listener_read(struct announce_listener *listener,
		       void (*on_heard)(void *data, pid_t pid, const struct announcement *),
		       void *data)
{
	for (int i = 0; listener->fd >= 0 && i < READ_AT_ONCE; i++) {
		struct announcement announcement;
		pid_t pid;
		int r = receive(listener, &announcement, &pid);

		if (r == -EAGAIN)
			return;
		if (r < 0)
			continue;
		/* Or the outer one would say that nothing was drawn. */
		if (listener->has_outer && !listener->has_heard)
			announcement_send(&listener->outer,
					  &(struct announcement){ .kind = ANNOUNCE_NESTED });
		listener->has_heard = true;
		if (on_heard && announcement.kind != ANNOUNCE_NESTED)
			on_heard(data, pid, &announcement);
	}
}
