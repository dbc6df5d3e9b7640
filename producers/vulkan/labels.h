/*
 * Debug-utils labels in the app's command buffers. While GPU work is recorded, each gets a
 * timestamp in place, whose query stays the command buffer's until that is begun again or freed.
 *
 * A query must be reset before each use, which cannot be done in a render pass. So each primary
 * command buffer with timestamps has one of ours that resets them, and that is submitted before it
 * ever after. It comes from the same pool, and so is reset, freed and serialised along with it.
 *
 * No command may run between the parts of a suspended render pass, and a command buffer may start
 * there. Only its first render pass or work shows that it does not, so the labels that begin before
 * that wait for their timestamps. Once the app has suspended a pass, no more are written.
 */
#pragma once

#include <pthread.h>

#include "producers/vulkan/slots.h"

struct labels {
	pthread_rwlock_t lock; /* for the tables and the query pools, not for what they hold */
	struct command_pool *pools;
	struct command_buffer *buffers;
	ARRAY_OF(VkQueryPool) free_queries;
	size_t n_query_pools;

	atomic_uint n_in_use;  /* command buffers that may hold timestamps */
	atomic_uint n_waiting; /* command buffers whose labels wait for a safe place */
	atomic_uint max_views; /* in any render pass so far: a timestamp may take as many queries */
	atomic_bool has_suspended_pass;
};

void labels_init(struct labels *labels);
void labels_free(struct device *device);

static inline bool
labels_are_in_use(const struct labels *labels)
{
	return atomic_load_explicit(&labels->n_in_use, memory_order_relaxed);
}

/*
 * Copies a batch's command buffers to `out` with ours among them, up to twice as many, and returns
 * the count. Gives the slot, if there is one, its passes and the queries to copy.
 */
uint32_t labels_submit(struct device *device, struct queue *queue, struct slot *slot,
		       const VkCommandBuffer *buffers, uint32_t count, VkCommandBuffer *out);
