#include "producers/vulkan/display_time.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "producers/vulkan/chain.h"
#include "producers/vulkan/display_timing.h"
#include "producers/vulkan/present_waiter.h"

#define N_METHODS 3
/* A source that has said nothing after both of these gives way to the next. */
#define TRIAL_PRESENTS 8
#define TRIAL_NS (250 * NS_PER_MS)

/*
 * A feed pairs each present with the next commit, or with the driver's count of X11 Present
 * requests. That suits Mesa. NVIDIA's driver makes no such promise, so its own word comes first.
 */
static const enum display_method *
methods_for(const struct swapchain *swapchain)
{
	static const enum display_method wayland[N_METHODS] = { METHOD_FEED, METHOD_DISPLAY_TIMING,
								METHOD_PRESENT_WAIT },
					 nvidia[N_METHODS] = { METHOD_DISPLAY_TIMING,
							       METHOD_PRESENT_WAIT, METHOD_FEED },
					 others[N_METHODS] = { METHOD_DISPLAY_TIMING, METHOD_FEED,
							       METHOD_PRESENT_WAIT };

	if (swapchain->device->is_nvidia)
		return nvidia;
	return swapchain->window->native.kind == WINDOW_WAYLAND ? wayland : others;
}

static bool
is_offered(const struct swapchain *swapchain, enum display_method method)
{
	const struct window *window = swapchain->window;
	bool is_shared = swapchain_is_shared(swapchain);

	switch (method) {
	case METHOD_FEED:
		return window->native.kind != WINDOW_UNKNOWN &&
		       (window->feed || !window->has_tried_feed);
	case METHOD_DISPLAY_TIMING:
		return swapchain->device->extras.display_timing && !is_shared;
	case METHOD_PRESENT_WAIT:
		return swapchain->device->extras.present_wait && !is_shared;
	default:
		return false;
	}
}

/* N_METHODS if there is none. */
static unsigned
first_offered(const struct swapchain *swapchain, unsigned rank)
{
	while (rank < N_METHODS && !is_offered(swapchain, methods_for(swapchain)[rank]))
		rank++;
	return rank;
}

static void
close_feed(struct window *window)
{
	display_feed_free(STEAL(window->feed));
	window->has_tried_feed = false;
}

static void
move_on_if_silent(struct swapchain *swapchain, uint64_t now_ns)
{
	struct window *window = swapchain->window;
	unsigned next;

	if (capture_surface_display_source(window->surface) != DISPLAY_SOURCE_NONE)
		return;
	if (window->n_tries++ == 0)
		window->tried_since_ns = now_ns;
	if (window->n_tries <= TRIAL_PRESENTS || now_ns - window->tried_since_ns < TRIAL_NS)
		return;
	next = first_offered(swapchain, first_offered(swapchain, window->rank) + 1);
	if (next >= N_METHODS)
		return;
	window->rank = next;
	window->n_tries = 0;
	swapchain->timed.count = 0;
	present_waiter_free(STEAL(swapchain->waiter));
	close_feed(window);
}

static enum display_method
choose_method(struct swapchain *swapchain, uint64_t now_ns)
{
	struct window *window = swapchain->window;

	if (window->is_abandoned || swapchain->is_retired)
		return METHOD_NONE;
	move_on_if_silent(swapchain, now_ns);
	for (unsigned rank = window->rank; (rank = first_offered(swapchain, rank)) < N_METHODS;) {
		enum display_method method = methods_for(swapchain)[rank];

		if (method != METHOD_FEED || window->feed)
			return method;
		window->feed = display_feed_new(window->surface, &window->native);
		window->has_tried_feed = true;
		if (swapchain->awaits_feed)
			display_feed_await_start(window->feed);
	}
	return METHOD_NONE;
}

/* The ids of an extension that the app has enabled are the app's to give, or not to. */
static uint64_t
choose_wait_id(struct presentation *presentation, uint32_t place)
{
	struct swapchain *swapchain = presentation->swapchains[place];
	const VkPresentIdKHR *ids =
		chain_find(presentation->info.pNext, VK_STRUCTURE_TYPE_PRESENT_ID_KHR);

	if (ids && ids != &presentation->wait_info)
		return ids->pPresentIds ? ids->pPresentIds[place] : 0;
	if (swapchain->device->extras.present_id != EXTENSION_OURS)
		return 0;
	if (!ids) {
		for (uint32_t i = 0; i < presentation->info.swapchainCount; i++)
			presentation->wait_ids[i] = 0;
		presentation->wait_info = (VkPresentIdKHR){
			.sType = VK_STRUCTURE_TYPE_PRESENT_ID_KHR,
			.pNext = presentation->info.pNext,
			.swapchainCount = presentation->info.swapchainCount,
			.pPresentIds = presentation->wait_ids,
		};
		presentation->info.pNext = &presentation->wait_info;
	}
	return presentation->wait_ids[place] = ++swapchain->n_ids;
}

static uint64_t
choose_timing_id(struct presentation *presentation, uint32_t place)
{
	struct swapchain *swapchain = presentation->swapchains[place];
	const VkPresentTimesInfoGOOGLE *ids =
		chain_find(presentation->info.pNext, VK_STRUCTURE_TYPE_PRESENT_TIMES_INFO_GOOGLE);

	if (ids && ids != &presentation->timing_info)
		return ids->pTimes ? ids->pTimes[place].presentID : 0;
	if (swapchain->device->extras.display_timing != EXTENSION_OURS)
		return 0;
	if (!ids) {
		for (uint32_t i = 0; i < presentation->info.swapchainCount; i++)
			presentation->timing_ids[i] = (VkPresentTimeGOOGLE){ 0 };
		presentation->timing_info = (VkPresentTimesInfoGOOGLE){
			.sType = VK_STRUCTURE_TYPE_PRESENT_TIMES_INFO_GOOGLE,
			.pNext = presentation->info.pNext,
			.swapchainCount = presentation->info.swapchainCount,
			.pTimes = presentation->timing_ids,
		};
		presentation->info.pNext = &presentation->timing_info;
	}
	return presentation->timing_ids[place].presentID = (uint32_t)++swapchain->n_ids;
}

void
display_time_before_present(struct presentation *presentation)
{
	presentation->at_ns = monotonic_ns();
	for (uint32_t i = 0; i < presentation->info.swapchainCount; i++) {
		struct swapchain *swapchain = presentation->swapchains[i];
		enum display_method method;

		if (!presentation->frames[i].number)
			continue;
		pthread_mutex_lock(&swapchain->window->lock);
		method = presentation->methods[i] = choose_method(swapchain, presentation->at_ns);
		swapchain->awaits_feed = false;
		if (method == METHOD_FEED)
			display_feed_before_swap(swapchain->window->feed, presentation->frames[i]);
		else if (method == METHOD_DISPLAY_TIMING)
			presentation->ids[i] = choose_timing_id(presentation, i);
		else if (method == METHOD_PRESENT_WAIT)
			presentation->ids[i] = choose_wait_id(presentation, i);
		pthread_mutex_unlock(&swapchain->window->lock);
	}
}

static void
log_present(struct swapchain *swapchain, enum display_method method, struct logged_present present)
{
	if (method == METHOD_DISPLAY_TIMING) {
		present_log_add(&swapchain->timed, present);
		display_timing_poll(swapchain);
		return;
	}
	if (!swapchain->waiter)
		swapchain->waiter = present_waiter_new(swapchain);
	if (swapchain->waiter)
		present_waiter_add(swapchain->waiter, present);
}

void
display_time_after_present(const struct presentation *presentation, uint32_t place, bool succeeded)
{
	struct swapchain *swapchain = presentation->swapchains[place];
	enum display_method method = presentation->methods[place];
	struct capture_frame frame = presentation->frames[place];

	if (method == METHOD_NONE)
		return;
	pthread_mutex_lock(&swapchain->window->lock);
	if (method == METHOD_FEED)
		display_feed_after_swap(swapchain->window->feed, frame, succeeded);
	else if (succeeded && presentation->ids[place] && !swapchain->window->is_abandoned)
		log_present(swapchain, method,
			    (struct logged_present){ presentation->ids[place], frame.number,
						     presentation->at_ns });
	pthread_mutex_unlock(&swapchain->window->lock);
}

void
display_time_open(struct swapchain *swapchain)
{
	struct window *window = swapchain->window;

	pthread_mutex_lock(&window->lock);
	window->n_swapchains++;
	swapchain->awaits_feed = capture_is_on();
	/* On X11, each swapchain counts its presents afresh. */
	if (window->native.kind != WINDOW_WAYLAND)
		close_feed(window);
	pthread_mutex_unlock(&window->lock);
}

void
display_time_retire(struct swapchain *swapchain)
{
	KEEP_ERRNO;

	pthread_mutex_lock(&swapchain->window->lock);
	if (!swapchain->is_retired && !swapchain->window->is_abandoned)
		display_timing_poll(swapchain);
	present_waiter_free(STEAL(swapchain->waiter));
	swapchain->is_retired = true;
	pthread_mutex_unlock(&swapchain->window->lock);
}

/* The driver needs the app's connection to destroy a swapchain, but not to destroy a surface. */
void
display_time_close(struct swapchain *swapchain)
{
	struct window *window = swapchain->window;

	display_time_retire(swapchain);
	pthread_mutex_lock(&window->lock);
	if (--window->n_swapchains == 0) {
		display_feed_await_fates(window->feed);
		close_feed(window);
	}
	pthread_mutex_unlock(&window->lock);
}

void
display_time_abandon(struct swapchain *swapchain)
{
	struct window *window = swapchain->window;

	pthread_mutex_lock(&window->lock);
	window->is_abandoned = true;
	present_waiter_free(STEAL(swapchain->waiter));
	display_feed_await_fates_at_exit(window->feed);
	display_feed_abandon(STEAL(window->feed));
	pthread_mutex_unlock(&window->lock);
}
