#include "producers/vulkan/command_buffers.h"

#include <utlist.h>

#include "base/cleanup.h"

#define MAX_QUERY_POOLS 1024

void
labels_init(struct labels *labels)
{
	pthread_rwlock_init(&labels->lock, NULL);
	labels->max_views = 1;
}

struct command_buffer *
command_buffer_find(struct device *device, VkCommandBuffer handle)
{
	struct command_buffer *buffer;

	pthread_rwlock_rdlock(&device->labels.lock);
	HASH_FIND_PTR(device->labels.buffers, &handle, buffer);
	pthread_rwlock_unlock(&device->labels.lock);
	return buffer;
}

void
command_buffer_use(struct device *device, struct command_buffer *buffer)
{
	if (!buffer->is_in_use)
		device->labels.n_in_use++;
	buffer->is_in_use = true;
}

void
command_buffer_stop_waiting(struct device *device, struct command_buffer *buffer)
{
	if (buffer->n_waiting)
		device->labels.n_waiting--;
	buffer->n_waiting = 0;
}

bool
command_buffer_add_queries(struct device *device, struct command_buffer *buffer)
{
	struct labels *labels = &device->labels;
	VkQueryPool pool = VK_NULL_HANDLE;

	if (ARRAY_RESERVE(&buffer->query_pools, buffer->query_pools.count + 1) < 0)
		return false;
	pthread_rwlock_wrlock(&labels->lock);
	/* The free list has room for all, so that giving one back cannot fail. */
	if (labels->free_queries.count) {
		pool = labels->free_queries.items[--labels->free_queries.count];
	} else if (labels->n_query_pools < MAX_QUERY_POOLS &&
		   ARRAY_RESERVE(&labels->free_queries, labels->n_query_pools + 1) == 0) {
		pool = device_new_query_pool(device, QUERIES_PER_POOL);
		labels->n_query_pools += pool != VK_NULL_HANDLE;
	}
	pthread_rwlock_unlock(&labels->lock);
	if (!pool)
		return false;
	buffer->query_pools.items[buffer->query_pools.count++] = pool;
	buffer->n_used_of_last = 0;
	return true;
}

void
command_buffer_clear(struct device *device, struct command_buffer *buffer)
{
	struct labels *labels = &device->labels;

	if (buffer->query_pools.count) {
		pthread_rwlock_wrlock(&labels->lock);
		ARRAY_FOR_EACH (pool, &buffer->query_pools)
			labels->free_queries.items[labels->free_queries.count++] = *pool;
		pthread_rwlock_unlock(&labels->lock);
	}
	command_buffer_stop_waiting(device, buffer);
	if (buffer->is_in_use)
		labels->n_in_use--;
	buffer->is_in_use = buffer->is_marked = false;
	buffer->is_closed_to_commands = buffer->has_resetter = false;
	buffer->marks.count = buffer->ranges.count = buffer->query_pools.count = 0;
	buffer->n_queries = 0;
}

static void
forget_buffer(struct device *device, struct command_buffer *buffer)
{
	command_buffer_clear(device, buffer);
	pthread_rwlock_wrlock(&device->labels.lock);
	HASH_DEL(device->labels.buffers, buffer);
	pthread_rwlock_unlock(&device->labels.lock);
	DL_DELETE(buffer->pool->buffers, buffer);
	free(buffer->marks.items);
	free(buffer->ranges.items);
	free(buffer->query_pools.items);
	free(buffer);
}

static struct command_pool *
find_pool(struct device *device, VkCommandPool handle)
{
	struct command_pool *pool;

	pthread_rwlock_rdlock(&device->labels.lock);
	HASH_FIND(hh, device->labels.pools, &handle, sizeof(VkCommandPool), pool);
	pthread_rwlock_unlock(&device->labels.lock);
	return pool;
}

static void
forget_pool(struct device *device, struct command_pool *pool)
{
	while (pool->buffers)
		forget_buffer(device, pool->buffers);
	pthread_rwlock_wrlock(&device->labels.lock);
	HASH_DEL(device->labels.pools, pool);
	pthread_rwlock_unlock(&device->labels.lock);
	free(pool);
}

void
labels_free(struct device *device)
{
	struct labels *labels = &device->labels;

	while (labels->pools)
		forget_pool(device, labels->pools);
	ARRAY_FOR_EACH (pool, &labels->free_queries)
		device->vk.DestroyQueryPool(device->handle, *pool, NULL);
	free(labels->free_queries.items);
}

static void
add_pool(struct device *device, VkCommandPool handle, unsigned n_queues)
{
	KEEP_ERRNO;
	struct command_pool *pool = calloc(1, sizeof(*pool));

	if (!pool)
		return;
	pool->handle = handle;
	pool->n_queues = n_queues;
	pthread_rwlock_wrlock(&device->labels.lock);
	HASH_ADD(hh, device->labels.pools, handle, sizeof(VkCommandPool), pool);
	if (!pool->hh.tbl)
		free(pool);
	pthread_rwlock_unlock(&device->labels.lock);
}

static void
add_buffer(struct device *device, struct command_pool *pool, VkCommandBuffer handle,
	   VkCommandBufferLevel level)
{
	KEEP_ERRNO;
	struct command_buffer *buffer = calloc(1, sizeof(*buffer));

	if (!buffer)
		return;
	buffer->handle = handle;
	buffer->pool = pool;
	buffer->is_primary = level == VK_COMMAND_BUFFER_LEVEL_PRIMARY;
	pthread_rwlock_wrlock(&device->labels.lock);
	HASH_ADD_PTR(device->labels.buffers, handle, buffer);
	if (buffer->hh.tbl)
		DL_APPEND(pool->buffers, buffer);
	else
		free(buffer);
	pthread_rwlock_unlock(&device->labels.lock);
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_command_pool(VkDevice handle, const VkCommandPoolCreateInfo *info,
		    const VkAllocationCallbacks *allocator, VkCommandPool *out)
{
	struct device *device = device_of(handle);
	VkResult result = device->vk.CreateCommandPool(handle, info, allocator, out);
	unsigned n_queues = queue_family_count_timed(device, info->queueFamilyIndex);

	if (result == VK_SUCCESS && device->has_labels &&
	    !(info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT) && n_queues > 0)
		add_pool(device, *out, n_queues);
	return result;
}

static VKAPI_ATTR void VKAPI_CALL
destroy_command_pool(VkDevice handle, VkCommandPool doomed, const VkAllocationCallbacks *allocator)
{
	struct device *device = device_of(handle);
	struct command_pool *pool = find_pool(device, doomed);

	if (pool)
		forget_pool(device, pool);
	device->vk.DestroyCommandPool(handle, doomed, allocator);
}

static VKAPI_ATTR VkResult VKAPI_CALL
allocate_command_buffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
			 VkCommandBuffer *out)
{
	struct device *device = device_of(handle);
	VkResult result = device->vk.AllocateCommandBuffers(handle, info, out);
	struct command_pool *pool = find_pool(device, info->commandPool);

	for (uint32_t i = 0; result == VK_SUCCESS && pool && i < info->commandBufferCount; i++)
		add_buffer(device, pool, out[i], info->level);
	return result;
}

static VKAPI_ATTR void VKAPI_CALL
free_command_buffers(VkDevice handle, VkCommandPool pool, uint32_t count,
		     const VkCommandBuffer *doomed)
{
	struct device *device = device_of(handle);

	for (uint32_t i = 0; i < count; i++) {
		struct command_buffer *buffer = command_buffer_find(device, doomed[i]);

		if (!buffer)
			continue;
		if (buffer->resetter)
			device->vk.FreeCommandBuffers(handle, pool, 1, &buffer->resetter);
		forget_buffer(device, buffer);
	}
	device->vk.FreeCommandBuffers(handle, pool, count, doomed);
}

const struct hook command_buffer_hooks[] = {
	HOOK(vkCreateCommandPool, create_command_pool),
	HOOK(vkDestroyCommandPool, destroy_command_pool),
	HOOK(vkAllocateCommandBuffers, allocate_command_buffers),
	HOOK(vkFreeCommandBuffers, free_command_buffers),
	{ 0 },
};
