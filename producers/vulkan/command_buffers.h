/* The app's command buffers and their pools, on a device that may have labels. */
#pragma once

#include "base/hash_table.h"
#include "producers/vulkan/device.h"

/* Enough for the timestamp of a render pass with the most views. */
#define QUERIES_PER_POOL 32

/* A label's begin or end. */
struct mark {
	char name[LABEL_BYTES];
	bool is_begin;
	uint32_t stamp; /* its place among the command buffer's queries, or NO_STAMP */
};

struct command_buffer {
	VkCommandBuffer handle;
	UT_hash_handle hh;
	struct command_pool *pool;
	struct command_buffer *prev, *next; /* in the pool */
	bool is_primary;
	VkCommandBuffer resetter;

	/* Of its present recording. */
	bool is_in_use;
	bool is_marked; /* it has a mark for every label */
	bool is_simultaneous;
	bool is_closed_to_commands; /* in a subpass that takes only secondary command buffers */
	bool has_resetter;
	bool is_safe;     /* it is known not to be between the parts of a suspended render pass */
	size_t n_waiting; /* its last marks, which came before that was known */
	ARRAY_OF(struct mark) marks;
	range_list ranges; /* with those of the secondaries that it executes */
	uint32_t n_queries;
	ARRAY_OF(VkQueryPool) query_pools;
	uint32_t n_used_of_last;
};

struct command_pool {
	VkCommandPool handle;
	UT_hash_handle hh;
	unsigned n_queues; /* that its command buffers may run on */
	struct command_buffer *buffers;
};

/* NULL if its pool is one that takes no timestamps. */
struct command_buffer *command_buffer_find(struct device *device, VkCommandBuffer handle);

/* Forgets what was recorded. */
void command_buffer_clear(struct device *device, struct command_buffer *buffer);
void command_buffer_use(struct device *device, struct command_buffer *buffer);

/* Its marks stay as they are. */
void command_buffer_stop_waiting(struct device *device, struct command_buffer *buffer);

/* Gives it another pool of queries. False if there are no more. */
bool command_buffer_add_queries(struct device *device, struct command_buffer *buffer);

/* Spares the search while no command buffer holds timestamps. */
static inline struct command_buffer *
command_buffer_find_if_any(struct device *device, VkCommandBuffer handle)
{
	return labels_are_in_use(&device->labels) ? command_buffer_find(device, handle) : NULL;
}

/* Before a command that cannot be between the parts of a suspended render pass. */
void labels_note_safe_place(struct device *device, struct command_buffer *buffer);

/* Timestamps from now on may be in a render pass with these views. */
void labels_note_view_mask(struct labels *labels, uint32_t mask);
