/*
 * Preloaded into judderd or an app. For each byte that arrives on the socket HEAP_PROBE_FD, it
 * answers with what malloc has handed out. That shows a leak long before the resident size does.
 */
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/thread.h"
#include "tests/integration/programs/require.h"

static int socket_fd;

static void *
answer(void *unused)
{
	char byte;

	while (read(socket_fd, &byte, 1) == 1) {
		struct mallinfo2 heap = mallinfo2();
		uint64_t bytes = heap.uordblks + heap.hblkhd;

		REQUIRE(write(socket_fd, &bytes, sizeof(bytes)) == sizeof(bytes));
	}
	return NULL;
}

static __attribute__((constructor)) void
start(void)
{
	const char *setting = getenv("HEAP_PROBE_FD");
	pthread_t thread;

	REQUIRE(setting);
	socket_fd = (int)strtol(setting, NULL, 10);
	REQUIRE(thread_start(&thread, answer, NULL) == 0);
	pthread_detach(thread);
}
