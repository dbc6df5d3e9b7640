/* ADDRESS:PORT, with an IPv6 address in brackets. Port 0 leaves the choice to the kernel. */
#pragma once

#include <sys/socket.h>

struct listen_address {
	struct sockaddr_storage storage;
	socklen_t length;
};

/* 0 or -EINVAL. Names are not looked up. */
int listen_address_parse(const char *text, struct listen_address *out);

/* Of a bound socket. */
void listen_address_format(int fd, char *out, size_t size);
