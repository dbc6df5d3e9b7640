/* The stand-in's display: 50 Hz, with a queue of two or a mailbox. It prints when it shows what. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "producers/vulkan/chain.h"
#include "tests/integration/programs/vulkan_stand_in.h"

#define REFRESH_NS (20 * NS_PER_MS)
#define MAX_PRESENTS 1024

static struct chain {
	VkSwapchainKHR handle;
	bool is_fifo, is_retired;
	unsigned n_waiting;
	uint64_t last_wait_id;
	size_t count, n_read;
	struct shown {
		uint64_t wait_id, at_ns;
		uint32_t timing_id;
	} presents[MAX_PRESENTS];
} chains[16];
static size_t n_chains;
static bool has_timing, has_wait;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void
display_open(const VkDeviceCreateInfo *info)
{
	const char *const *names = info->ppEnabledExtensionNames;
	uint32_t count = info->enabledExtensionCount;
	const VkPhysicalDevicePresentWaitFeaturesKHR *wait =
		chain_find(info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_WAIT_FEATURES_KHR);

	has_timing = names_contain(names, count, "VK_GOOGLE_display_timing");
	has_wait = names_contain(names, count, "VK_KHR_present_wait") && wait && wait->presentWait;
}

bool
display_offers(const char *call)
{
	return strstr(call, "GOOGLE") ? has_timing : strstr(call, "WaitForPresent") && has_wait;
}

static struct chain *
lock_chain(VkSwapchainKHR handle)
{
	size_t i;

	pthread_mutex_lock(&lock);
	for (i = n_chains; i > 0 && chains[i - 1].handle != handle;)
		i--;
	require(i > 0, "a swapchain that does not exist");
	return &chains[i - 1];
}

static void
sleep_until(uint64_t ns)
{
	struct timespec until = timespec_from_ns(ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static bool
is_replaced(const struct chain *chain, size_t i)
{
	return i + 1 < chain->count && chain->presents[i + 1].at_ns == chain->presents[i].at_ns;
}

static void
retire(VkSwapchainKHR handle)
{
	struct chain *chain = lock_chain(handle);

	require(chain->n_waiting == 0, "the end of a swapchain during a wait");
	for (size_t i = 0; !chain->is_retired && (has_timing || has_wait) && i < chain->count; i++)
		printf("stand-in shown %" PRIu64 "\n",
		       is_replaced(chain, i) ? 0 : chain->presents[i].at_ns);
	chain->is_retired = true;
	pthread_mutex_unlock(&lock);
}

static VkResult
create_swapchain(VkDevice device, const VkSwapchainCreateInfoKHR *info,
		 const VkAllocationCallbacks *allocator, VkSwapchainKHR *out)
{
	VkResult result;

	if (info->oldSwapchain)
		retire(info->oldSwapchain);
	result = next.CreateSwapchainKHR(device, info, allocator, out);
	pthread_mutex_lock(&lock);
	require(n_chains < ARRAY_SIZE(chains), "too many swapchains");
	chains[n_chains].handle = *out;
	chains[n_chains++].is_fifo = info->presentMode == VK_PRESENT_MODE_FIFO_KHR;
	pthread_mutex_unlock(&lock);
	return result;
}

static void
destroy_swapchain(VkDevice device, VkSwapchainKHR handle, const VkAllocationCallbacks *allocator)
{
	if (handle)
		retire(handle);
	next.DestroySwapchainKHR(device, handle, allocator);
}

static VkResult
acquire(VkDevice device, VkSwapchainKHR handle, uint64_t timeout, VkSemaphore semaphore,
	VkFence fence, uint32_t *image)
{
	static unsigned n_acquires;
	struct chain *chain = lock_chain(handle);
	uint64_t free_at_ns = chain->count >= 2 ? chain->presents[chain->count - 2].at_ns : 0;

	pthread_mutex_unlock(&lock);
	if (++n_acquires == 3 && stands_in_for("timeout"))
		return VK_TIMEOUT;
	if (n_acquires == 3 && stands_in_for("stale-acquire"))
		return VK_ERROR_OUT_OF_DATE_KHR;
	if (chain->is_fifo && (has_timing || has_wait))
		sleep_until(free_at_ns);
	return next.AcquireNextImageKHR(device, handle, timeout, semaphore, fence, image);
}

static void
show(const VkPresentInfoKHR *info, uint32_t place)
{
	const VkPresentIdKHR *ids = chain_find(info, VK_STRUCTURE_TYPE_PRESENT_ID_KHR);
	const VkPresentTimesInfoGOOGLE *times =
		chain_find(info, VK_STRUCTURE_TYPE_PRESENT_TIMES_INFO_GOOGLE);
	struct chain *chain = lock_chain(info->pSwapchains[place]);
	struct shown shown = { .wait_id = ids ? ids->pPresentIds[place] : 0,
			       .timing_id = times ? times->pTimes[place].presentID : 0,
			       .at_ns = (monotonic_ns() / REFRESH_NS + 1) * REFRESH_NS };

	require(!times || has_timing, "present times without their extension");
	require(!shown.wait_id || shown.wait_id > chain->last_wait_id, "an id that does not grow");
	require(chain->count < MAX_PRESENTS, "too many presents");
	chain->last_wait_id = MAX(chain->last_wait_id, shown.wait_id);
	if (chain->is_fifo && chain->count)
		shown.at_ns =
			MAX(shown.at_ns, chain->presents[chain->count - 1].at_ns + REFRESH_NS);
	chain->presents[chain->count++] = shown;
	pthread_mutex_unlock(&lock);
}

static VkResult
present(VkQueue queue, const VkPresentInfoKHR *info)
{
	static unsigned n_presents;
	VkPresentInfoKHR plain = *info;
	VkResult result;

	plain.pNext = NULL;
	result = next.QueuePresentKHR(queue, &plain);
	for (uint32_t i = 0; i < info->swapchainCount; i++)
		show(info, i);
	if (++n_presents != 3 || !stands_in_for("stale-present"))
		return result;
	if (info->pResults)
		info->pResults[info->swapchainCount - 1] = VK_ERROR_OUT_OF_DATE_KHR;
	return VK_ERROR_OUT_OF_DATE_KHR;
}

static VkResult
wait_for_present(VkDevice device, VkSwapchainKHR handle, uint64_t id, uint64_t timeout)
{
	struct chain *chain = lock_chain(handle);
	uint64_t deadline_ns = monotonic_ns() + timeout, at_ns;
	size_t i = 0;

	require(!chain->is_retired, "a wait on a retired swapchain");
	while (i < chain->count && chain->presents[i].wait_id != id)
		i++;
	require(i < chain->count, "a wait for an id that was not presented");
	at_ns = chain->presents[i].at_ns;
	chain->n_waiting++;
	pthread_mutex_unlock(&lock);
	sleep_until(MIN(at_ns, deadline_ns));
	lock_chain(handle)->n_waiting--;
	pthread_mutex_unlock(&lock);
	return at_ns <= deadline_ns ? VK_SUCCESS : VK_TIMEOUT;
}

static VkResult
get_timings(VkDevice device, VkSwapchainKHR handle, uint32_t *count,
	    VkPastPresentationTimingGOOGLE *out)
{
	struct chain *chain = lock_chain(handle);
	uint64_t now_ns = stands_in_for("silent-timing") ? 0 : monotonic_ns();
	uint32_t room = *count;

	for (*count = 0; *count < room && chain->n_read < chain->count; chain->n_read++) {
		const struct shown *shown = &chain->presents[chain->n_read];

		if (shown->at_ns > now_ns)
			break;
		if (!is_replaced(chain, chain->n_read))
			out[(*count)++] = (VkPastPresentationTimingGOOGLE){
				.presentID = shown->timing_id, .actualPresentTime = shown->at_ns
			};
	}
	pthread_mutex_unlock(&lock);
	return *count == room ? VK_INCOMPLETE : VK_SUCCESS;
}

static VkResult
get_refresh(VkDevice device, VkSwapchainKHR handle, VkRefreshCycleDurationGOOGLE *out)
{
	out->refreshDuration = REFRESH_NS;
	return VK_SUCCESS;
}

const struct hook display_hooks[] = {
	HOOK(vkCreateSwapchainKHR, create_swapchain),
	HOOK(vkDestroySwapchainKHR, destroy_swapchain),
	HOOK(vkAcquireNextImageKHR, acquire),
	HOOK(vkQueuePresentKHR, present),
	HOOK(vkWaitForPresentKHR, wait_for_present),
	HOOK(vkGetPastPresentationTimingGOOGLE, get_timings),
	HOOK(vkGetRefreshCycleDurationGOOGLE, get_refresh),
	{ 0 },
};
