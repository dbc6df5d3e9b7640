/*
 * The GPU objects that time one batch: two command buffers to go around the app's, two timestamp
 * queries, and mapped memory to which the GPU copies the results.
 *
 * vkGetQueryPoolResults() is never called. Some drivers wait for the device in it whatever the
 * flags, and it cannot tell a query's new result from its last one until the GPU has reset it.
 *
 * A pool belongs to a queue, and is used only in calls on that queue, which the app serialises.
 */
#pragma once

#include <stdatomic.h>
#include <vulkan/vulkan_core.h>

#include "producers/capture/capture.h"
#include "producers/vulkan/gpu_clock.h"
#include "producers/vulkan/passes.h"

#define MAX_SLOT_FRAMES 4
#define MAX_SLOT_SIGNALS 4

struct device;
struct queue;

struct query_range {
	VkQueryPool pool;
	uint32_t first, count;
};

typedef ARRAY_OF(struct query_range) range_list;

struct slot_results {
	_Atomic uint32_t is_ready; /* the GPU writes this last */
	uint32_t padding[3];
	struct stamp {
		uint64_t ticks, is_available;
	} stamps[];
};

struct slot {
	/* The pool's. */
	struct queue *queue;
	const struct slot_block *block;
	struct slot *newer; /* in a ring */
	VkCommandBuffer begin, end;
	struct slot_results *results;
	uint64_t serial;
	bool copies_labels;
	atomic_bool is_held; /* from slot_take() to slot_release() */

	/* The batch's. */
	range_list ranges; /* the queries of its labels, from FIRST_LABEL_STAMP on */
	uint32_t n_stamps;
	pass_list passes;
	struct gpu_clock clock;
	uint64_t submitted_ns, flow;
	VkSemaphore signals[MAX_SLOT_SIGNALS];
	struct capture_frame frames[MAX_SLOT_FRAMES];
	uint32_t n_signals, n_frames;
	struct slot *prev, *next;
};

struct slot_pool {
	VkCommandPool commands;
	struct slot_block *blocks;
	uint32_t n_blocks;
	struct slot *newest;
	VkFence fence;
	uint64_t n_taken, n_finished; /* serials */
	uint64_t n_fenced;            /* above n_finished while the fence is in use */
};

/* NULL if all are in use and no more may be made. */
struct slot *slot_take(struct device *device, struct queue *queue);

/* Makes its `end` copy its `ranges`. If this fails, the slot must not be submitted. */
bool slot_prepare(struct device *device, struct slot *slot);

/* From any thread, and whether or not the GPU has finished with it. */
static inline void
slot_release(struct slot *slot)
{
	atomic_store_explicit(&slot->is_held, false, memory_order_release);
}

static inline bool
slot_is_ready(const struct slot *slot)
{
	return atomic_load_explicit(&slot->results->is_ready, memory_order_acquire);
}

/* After each submit for which slot_take() was called, even in vain. */
void slot_pool_submitted(struct device *device, struct queue *queue);

/* The device must be idle. */
void slot_pool_free(struct device *device, struct slot_pool *pool);
