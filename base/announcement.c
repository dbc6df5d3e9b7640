#include "base/announcement.h"

#include <stddef.h>
#include <string.h>

#include "base/cleanup.h"

/* A change to struct announcement, or to the meaning of its numbers, needs a new version here. */
#define ADDRESS_PREFIX "judder-announce-1-"

int
announce_key_from_environment(struct announce_key *out)
{
	const char *value = secure_getenv(ANNOUNCE_VARIABLE);

	if (!value || strlen(value) != sizeof(*out))
		return -ENOENT;
	memcpy(out, value, sizeof(*out));
	return 0;
}

socklen_t
announce_address(const struct announce_key *key, struct sockaddr_un *out)
{
	int length;

	*out = (struct sockaddr_un){ .sun_family = AF_UNIX };
	length = snprintf(out->sun_path + 1, sizeof(out->sun_path) - 1, ADDRESS_PREFIX "%.*s",
			  ANNOUNCE_PART_LENGTH, key->socket);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

int
announcement_send(const struct announce_key *key, struct announcement *announcement)
{
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	socklen_t length = announce_address(key, &address);

	memcpy(announcement->secret, key->secret, sizeof(key->secret));
	if (fd < 0 || sendto(fd, announcement, sizeof(*announcement), MSG_DONTWAIT | MSG_NOSIGNAL,
			     (const struct sockaddr *)&address, length) < 0)
		return -errno;
	return 0;
}
