/*
 * Vulkan does not say which frame a batch is for. One that waits for an acquire's semaphore belongs
 * to that frame. Any other belongs to the next present, unless it came after the batch whose
 * semaphore that present waits for: then the app is already a frame ahead.
 */
#include "producers/vulkan/gpu_timer.h"

#include <utlist.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "producers/display/clocks.h"

/* Clocks that differ by 100 ppm drift 25 us apart in this time. */
#define CALIBRATION_INTERVAL_NS (250 * NS_PER_MS)
#define MAX_DEVIATION_NS (100 * NS_PER_US)
#define CALIBRATION_TRIES 3
#define DRAIN_NS (200 * NS_PER_MS)

/* A reading is poor if the thread was preempted in it. */
static void
calibrate(struct device *device, struct gpu_clock *clock)
{
	static const VkCalibratedTimestampInfoEXT domains[] = {
		{ VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL,
		  VK_TIME_DOMAIN_DEVICE_EXT },
		{ VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL,
		  VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT },
	};
	uint64_t best_ns = UINT64_MAX;

	clock->is_calibrated = false;
	for (int i = 0; i < CALIBRATION_TRIES && best_ns > MAX_DEVIATION_NS; i++) {
		uint64_t times[2], deviation_ns;

		if (device->vk.GetCalibratedTimestamps(device->handle, 2, domains, times,
						       &deviation_ns) != VK_SUCCESS)
			return;
		if (deviation_ns >= best_ns)
			continue;
		best_ns = deviation_ns;
		clock->ticks = times[0];
		clock->at_ns = recent_time_as_ours(CLOCK_MONOTONIC, times[1]);
		clock->is_calibrated = true;
	}
}

struct slot *
gpu_timer_take(struct device *device, struct queue *queue)
{
	struct slot *slot = device->has_gap ? NULL : slot_take(device, queue);

	if (!slot) {
		gpu_timer_note_gap(device);
		return NULL;
	}
	slot->submitted_ns = monotonic_ns();
	if (device->vk.GetCalibratedTimestamps && slot->submitted_ns >= queue->calibrate_at_ns) {
		calibrate(device, &queue->calibrated_clock);
		slot->submitted_ns = monotonic_ns();
		queue->calibrate_at_ns = slot->submitted_ns + CALIBRATION_INTERVAL_NS;
	}
	/* Its own copy, since the app may rest for long before the results are read. */
	slot->clock = queue->calibrated_clock;
	return slot;
}

void
gpu_timer_note_gap(struct device *device)
{
	device->has_gap = true;
	device->is_recording = true;
}

static VkSemaphore
semaphore_at(struct semaphores list, uint32_t i)
{
	return *(const VkSemaphore *)((const char *)list.first + i * list.stride);
}

static void
add_frame(struct slot *slot, struct capture_frame frame)
{
	if (!frame.number || slot->n_frames == MAX_SLOT_FRAMES)
		return;
	capture_surface_ref(frame.surface);
	slot->frames[slot->n_frames++] = frame;
}

void
gpu_timer_add(struct device *device, struct slot *slot, struct semaphores waits,
	      struct semaphores signals)
{
	for (uint32_t i = 0; i < MIN(signals.count, MAX_SLOT_SIGNALS); i++)
		slot->signals[slot->n_signals++] = semaphore_at(signals, i);
	pthread_mutex_lock(&device->lock);
	for (uint32_t i = 0; i < waits.count; i++) {
		ARRAY_FOR_EACH (open, &device->open_frames) {
			if (open->semaphore == semaphore_at(waits, i)) {
				add_frame(slot, open->frame);
				open->semaphore = VK_NULL_HANDLE;
			}
		}
	}
	DL_APPEND(device->unpresented_slots, slot);
	atomic_store_explicit(&device->is_recording, true, memory_order_relaxed);
	pthread_mutex_unlock(&device->lock);
}

static void
release(struct slot **list, struct slot *slot)
{
	DL_DELETE(*list, slot);
	for (uint32_t i = 0; i < slot->n_frames; i++)
		capture_surface_unref(slot->frames[i].surface);
	slot_release(slot);
}

static void
release_all(struct slot **list)
{
	while (*list)
		release(list, *list);
}

static const struct slot *
last_awaited(const struct device *device, const VkPresentInfoKHR *info)
{
	const struct slot *slot, *last = NULL;

	DL_FOREACH (device->unpresented_slots, slot)
		for (uint32_t i = 0; i < slot->n_signals; i++)
			for (uint32_t j = 0; j < info->waitSemaphoreCount; j++)
				if (slot->signals[i] == info->pWaitSemaphores[j])
					last = slot;
	return last;
}

static bool
are_frames_open(const struct device *device, const struct slot *slot)
{
	uint32_t n_open = 0;

	ARRAY_FOR_EACH (open, &device->open_frames)
		for (uint32_t i = 0; i < slot->n_frames; i++)
			n_open += open->frame.surface == slot->frames[i].surface &&
				  open->frame.number == slot->frames[i].number;
	return n_open == slot->n_frames;
}

static void
mark_presented(struct device *device, struct slot *slot)
{
	for (uint32_t i = 0; i < slot->n_frames; i++)
		capture_surface_set_gpu_source(slot->frames[i].surface, GPU_SOURCE_TIMESTAMP_QUERY);
	DL_DELETE(device->unpresented_slots, slot);
	DL_APPEND(device->presented_slots, slot);
}

void
gpu_timer_present(struct device *device, const struct capture_frame *frames, size_t n_frames,
		  const VkPresentInfoKHR *info)
{
	const struct slot *last = last_awaited(device, info);
	struct slot *slot, *next;
	bool is_ahead = false;

	if (device->has_gap) {
		release_all(&device->unpresented_slots);
		device->has_gap = false;
	}
	DL_FOREACH_SAFE (device->unpresented_slots, slot, next) {
		if (slot->n_frames) {
			if (!are_frames_open(device, slot))
				mark_presented(device, slot);
		} else if (!is_ahead) {
			for (size_t i = 0; i < n_frames; i++)
				add_frame(slot, frames[i]);
			mark_presented(device, slot);
		}
		is_ahead |= slot == last;
	}
}

/* Between the batch's ends, or 0 if it is not known. */
static uint64_t
stamp_ns(const struct slot *slot, const struct gpu_clock *clock, uint32_t stamp, uint64_t end_ns)
{
	uint64_t ns;

	if (stamp >= slot->n_stamps || !slot->results->stamps[stamp].is_available)
		return 0;
	ns = gpu_clock_to_ns(clock, slot->results->stamps[stamp].ticks);
	return ns >= clock->at_ns && ns <= end_ns ? ns : 0;
}

static void
report_interval(const struct slot *slot, const char *name, uint64_t begin_ns, uint64_t end_ns,
		uint64_t flow)
{
	for (uint32_t i = 0; i < slot->n_frames; i++)
		capture_frame_gpu(slot->frames[i], slot->queue->name, name, begin_ns, end_ns, flow);
}

static void
report_slot(struct slot *slot)
{
	struct gpu_clock *clock =
		slot->clock.is_calibrated ? &slot->clock : &slot->queue->estimated_clock;
	const struct stamp *stamps = slot->results->stamps;
	uint64_t end_ns;

	if (!stamps[STAMP_BEGIN].is_available || !stamps[STAMP_END].is_available ||
	    !gpu_clock_fit(clock, stamps[STAMP_BEGIN].ticks, stamps[STAMP_END].ticks,
			   slot->submitted_ns, monotonic_ns()))
		return;
	end_ns = gpu_clock_to_ns(clock, stamps[STAMP_END].ticks);
	report_interval(slot, GPU_WHOLE_SUBMIT, clock->at_ns, end_ns, slot->flow);
	ARRAY_FOR_EACH (pass, &slot->passes) {
		uint64_t from_ns = stamp_ns(slot, clock, pass->begin, end_ns);
		uint64_t to_ns = stamp_ns(slot, clock, pass->end, end_ns);

		if (from_ns && to_ns >= from_ns)
			report_interval(slot, pass->name, from_ns, to_ns, 0);
	}
}

/* Returns whether any are left. */
static bool
report_ready(struct device *device)
{
	struct slot *slot, *next;
	bool has_more;

	pthread_mutex_lock(&device->lock);
	DL_FOREACH_SAFE (device->presented_slots, slot, next) {
		if (slot_is_ready(slot)) {
			report_slot(slot);
			release(&device->presented_slots, slot);
		}
	}
	has_more = device->presented_slots;
	pthread_mutex_unlock(&device->lock);
	return has_more;
}

void
gpu_timer_report(struct device *device)
{
	/* What a lost device's memory holds is undefined. */
	if (device->is_recording && !device->is_lost)
		report_ready(device);
}

void
gpu_timer_drain(struct device *device)
{
	uint64_t deadline_ns = monotonic_ns() + DRAIN_NS;

	while (device->is_recording && !device->is_lost && report_ready(device) &&
	       capture_gpu_is_on() && monotonic_ns() < deadline_ns)
		usleep(500);
}

void
gpu_timer_discard(struct device *device)
{
	pthread_mutex_lock(&device->lock);
	release_all(&device->unpresented_slots);
	release_all(&device->presented_slots);
	device->has_gap = false;
	pthread_mutex_unlock(&device->lock);
}

static VkResult
report_after_wait(struct device *device, VkResult result)
{
	KEEP_ERRNO;

	if (result == VK_SUCCESS)
		gpu_timer_report(device);
	return device_note_result(device, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL
device_wait_idle(VkDevice handle)
{
	struct device *device = device_of(handle);
	CAPTURE_DRIVER_WAIT;

	return report_after_wait(device, device->vk.DeviceWaitIdle(handle));
}

static VKAPI_ATTR VkResult VKAPI_CALL
queue_wait_idle(VkQueue handle)
{
	struct device *device = device_of(handle);
	CAPTURE_DRIVER_WAIT;

	return report_after_wait(device, device->vk.QueueWaitIdle(handle));
}

const struct hook gpu_timer_hooks[] = {
	HOOK(vkDeviceWaitIdle, device_wait_idle),
	HOOK(vkQueueWaitIdle, queue_wait_idle),
	{ 0 },
};
