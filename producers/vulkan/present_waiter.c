#include "producers/vulkan/present_waiter.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/thread.h"

/* A wait cannot be broken off, so this is how long the end of a swapchain may take. */
#define SLICE_NS (2 * NS_PER_MS)
/* A hidden window's presents may never end. */
#define PATIENCE_NS NS_PER_S

struct present_waiter {
	const struct swapchain *swapchain;
	struct capture_surface *surface;
	pthread_t thread;
	uint64_t last_shown_ns;

	pthread_mutex_t lock;
	pthread_cond_t has_work;
	struct present_log log;
	bool should_stop;
};

static VkResult
wait_for(const struct present_waiter *waiter, uint64_t id, uint64_t timeout_ns)
{
	const struct device *device = waiter->swapchain->device;

	return device->vk.WaitForPresentKHR(device->handle, waiter->swapchain->handle, id,
					    timeout_ns);
}

static bool
is_shown(VkResult result)
{
	return result == VK_SUCCESS || result == VK_SUBOPTIMAL_KHR;
}

/* Takes it out of the log, unless it has fallen out. */
static void
remove_oldest(struct present_waiter *waiter, uint64_t id)
{
	pthread_mutex_lock(&waiter->lock);
	if (waiter->log.count && present_log_at(&waiter->log, 0)->id == id)
		present_log_take(&waiter->log);
	pthread_mutex_unlock(&waiter->lock);
}

/* False if none is logged that was made before that time. */
static bool
peek(struct present_waiter *waiter, uint64_t before_ns, struct logged_present *out)
{
	bool has_one;

	pthread_mutex_lock(&waiter->lock);
	*out = *present_log_at(&waiter->log, 0);
	has_one = waiter->log.count && out->at_ns < before_ns;
	pthread_mutex_unlock(&waiter->lock);
	return has_one;
}

/*
 * A wait ends when its image or a newer one is shown. If several end together, then in a mailbox
 * the last has replaced the others. In a queue all were shown, and this thread has been late.
 */
static void
report(struct present_waiter *waiter, const struct logged_present *ended, size_t count,
       uint64_t now_ns)
{
	capture_surface_set_display_source(waiter->surface, DISPLAY_SOURCE_PRESENT_WAIT);
	for (size_t i = 0; i < count; i++) {
		struct capture_frame frame = { waiter->surface, ended[i].frame };
		uint64_t at_ns = now_ns;

		if (swapchain_is_fifo(waiter->swapchain)) {
			uint64_t earliest_ns = MAX(waiter->last_shown_ns, ended[i].at_ns);

			at_ns = earliest_ns + (now_ns - earliest_ns) / (count - i);
		} else if (i + 1 < count) {
			capture_frame_dropped(frame);
			continue;
		}
		capture_frame_presented(frame, at_ns, 0, JUDDER_PRESENTED_ESTIMATED);
		waiter->last_shown_ns = at_ns;
	}
}

static void
await_oldest(struct present_waiter *waiter, struct logged_present present, uint64_t timeout_ns)
{
	VkResult result = wait_for(waiter, present.id, timeout_ns);
	struct logged_present ended[FRAME_WINDOW];
	uint64_t now_ns = monotonic_ns();
	size_t count = 0;

	if (!is_shown(result)) {
		if (result != VK_TIMEOUT || now_ns - present.at_ns > PATIENCE_NS)
			remove_oldest(waiter, present.id);
		return;
	}
	do {
		ended[count++] = present;
		remove_oldest(waiter, present.id);
	} while (count < ARRAY_SIZE(ended) && peek(waiter, now_ns, &present) &&
		 is_shown(wait_for(waiter, present.id, 0)));
	report(waiter, ended, count, now_ns);
}

static void *
run(void *data)
{
	struct present_waiter *waiter = data;
	bool should_stop = false;

	pthread_setname_np(pthread_self(), "judder-present");
	while (!should_stop) {
		struct logged_present oldest;

		pthread_mutex_lock(&waiter->lock);
		while (!waiter->log.count && !waiter->should_stop)
			pthread_cond_wait(&waiter->has_work, &waiter->lock);
		should_stop = waiter->should_stop;
		pthread_mutex_unlock(&waiter->lock);
		if (peek(waiter, UINT64_MAX, &oldest))
			await_oldest(waiter, oldest, should_stop ? 0 : SLICE_NS);
	}
	return NULL;
}

struct present_waiter *
present_waiter_new(const struct swapchain *swapchain)
{
	autofree struct present_waiter *waiter = calloc(1, sizeof(*waiter));

	if (!waiter)
		return NULL;
	waiter->swapchain = swapchain;
	waiter->surface = swapchain->window->surface;
	pthread_mutex_init(&waiter->lock, NULL);
	pthread_cond_init(&waiter->has_work, NULL);
	return thread_start(&waiter->thread, run, waiter) < 0 ? NULL : STEAL(waiter);
}

void
present_waiter_add(struct present_waiter *waiter, struct logged_present present)
{
	pthread_mutex_lock(&waiter->lock);
	present_log_add(&waiter->log, present);
	pthread_mutex_unlock(&waiter->lock);
	pthread_cond_signal(&waiter->has_work);
}

void
present_waiter_free(struct present_waiter *waiter)
{
	if (!waiter)
		return;
	pthread_mutex_lock(&waiter->lock);
	waiter->should_stop = true;
	pthread_mutex_unlock(&waiter->lock);
	pthread_cond_signal(&waiter->has_work);
	pthread_join(waiter->thread, NULL);
	free(waiter);
}
