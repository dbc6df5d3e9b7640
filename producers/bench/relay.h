/* Carries what a worker prints to a terminal, and takes the progress line out of its way. */
#pragma once

#include <stdint.h>

/* Both are -1 where there is no terminal: the worker then prints for itself. */
struct relay {
	int read_fd, write_fd;
};

struct relay relay_open(void);

/* Passes on what has been printed. */
void relay_close(struct relay *relay);

/* Waits this long, or until a signal comes or something has been passed on. */
void relay_wait(struct relay *relay, uint64_t ns);
