/* Reads an instance's buffers, one for each CPU, as one stream in time order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct kernel_reader;
struct tracefs_instance;

struct kernel_consumer {
	void (*record)(struct kernel_consumer *consumer, const void *bytes, size_t size,
		       uint64_t at_ns);
	/* Records are missing from here on. Those after the hole are complete again. */
	void (*hole)(struct kernel_consumer *consumer, uint64_t since_ns);
};

struct kernel_batch {
	size_t most_bytes; /* that any one CPU had */
	bool has_loss;
	uint64_t n_lost, lost_since_ns, lost_until_ns;
};

int kernel_reader_new(struct tracefs_instance *instance, struct kernel_reader **out);
void kernel_reader_free(struct kernel_reader *reader);

/* Passes on the records up to `now_ns`, which must have been read from the clock beforehand. */
struct kernel_batch kernel_reader_drain(struct kernel_reader *reader, uint64_t now_ns,
					struct kernel_consumer *consumer);

/* Adds the buffers to an epoll set, to fire once at their next record; or takes them out. */
void kernel_reader_listen(struct kernel_reader *reader, int epoll_fd, bool listen);
