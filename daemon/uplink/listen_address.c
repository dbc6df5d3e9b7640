#include "daemon/uplink/listen_address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Not evutil_parse_sockaddr_port(), which refuses port 0 and takes "80x" for 80. */
int
listen_address_parse(const char *text, struct listen_address *out)
{
	struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)&out->storage;
	struct sockaddr_in *v4 = (struct sockaddr_in *)&out->storage;
	char host[INET6_ADDRSTRLEN], digits[6];
	bool is_v6 = text[0] == '[';
	int end = 0;
	long port;

	if (is_v6)
		sscanf(text, "[%45[^]]]:%5[0-9]%n", host, digits, &end);
	else
		sscanf(text, "%45[^:]:%5[0-9]%n", host, digits, &end);
	if (end == 0 || text[end] || (port = strtol(digits, NULL, 10)) > UINT16_MAX)
		return -EINVAL;

	*out = (struct listen_address){ .length = is_v6 ? sizeof(*v6) : sizeof(*v4) };
	if (is_v6) {
		*v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
		return inet_pton(AF_INET6, host, &v6->sin6_addr) == 1 ? 0 : -EINVAL;
	}
	*v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	return inet_pton(AF_INET, host, &v4->sin_addr) == 1 ? 0 : -EINVAL;
}

void
listen_address_format(int fd, char *out, size_t size)
{
	struct listen_address bound = { .length = sizeof(bound.storage) };
	struct sockaddr *address = (struct sockaddr *)&bound.storage;
	char host[INET6_ADDRSTRLEN] = "?", port[6] = "?";

	if (getsockname(fd, address, &bound.length) == 0)
		getnameinfo(address, bound.length, host, sizeof(host), port, sizeof(port),
			    NI_NUMERICHOST | NI_NUMERICSERV);
	snprintf(out, size, address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
