/* Where the daemon's sockets and its config are. */
#pragma once

#include <stdbool.h>
#include <sys/un.h>

#define CONFIG_DEFAULT_PATH SYSCONFDIR "/judder/judder.conf"
#define RUNTIME_DIR_VARIABLE "JUDDER_RUNTIME_DIR"
#define RUNTIME_DIR_DEFAULT "/run/judder"
#define PRODUCER_SOCKET "producer.sock"
#define CONTROL_SOCKET "control.sock"
#define CONTROL_GROUP "judder"
/* The control protocol, but only the requests that judder-uplink needs. */
#define UPLINK_SOCKET "uplink.sock"
#define UPLINK_USER "judder-uplink"

/* Raised only by a change that an older peer would misread; new fields need none. */
#define PROTOCOL_VERSION 1

/* From the environment, which a set-user-ID program does not trust. */
const char *runtime_dir(void);

/* 0, or -ENAMETOOLONG if the path does not fit a socket address. */
int socket_address(const char *directory, const char *name, struct sockaddr_un *out);
int socket_address_of(const char *path, struct sockaddr_un *out);

/* Whether a stream socket is bound there. This wakes no service that waits for clients. */
bool socket_is_in_use(const struct sockaddr_un *address);

/* Never blocks. A non-blocking, close-on-exec descriptor above stderr's, or a negative errno. */
int socket_connect(const struct sockaddr_un *address);

/* Moves a new descriptor off 0 to 2, where a program's output would land in it. */
int fd_above_stdio(int fd);
