#include "producers/vulkan/device_request.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "producers/vulkan/chain.h"

#define MAX_ADDED 4

struct offer {
	const struct instance *instance;
	VkPhysicalDevice physical;
	VkExtensionProperties *extensions;
	uint32_t n_extensions;
};

static bool
is_offered(const struct offer *offer, const char *name)
{
	for (uint32_t i = 0; i < offer->n_extensions; i++)
		if (strcmp(offer->extensions[i].extensionName, name) == 0)
			return true;
	return false;
}

static bool
is_requested(const struct device_request *request, const char *name)
{
	return names_contain(request->names, request->info.enabledExtensionCount, name);
}

static enum extension_user
enable(struct device_request *request, const char *name)
{
	if (is_requested(request, name))
		return EXTENSION_APPS;
	request->names[request->info.enabledExtensionCount++] = name;
	return EXTENSION_OURS;
}

/* The KHR and the EXT extension have the same types and numbers. */
static void
add_calibration(struct device_request *request, const struct offer *offer, const char *extension,
		PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT get_domains, const char *call)
{
	VkTimeDomainEXT domains[16];
	uint32_t count = ARRAY_SIZE(domains), n_found = 0;

	if (request->extras.calibration || !is_offered(offer, extension) || !get_domains ||
	    get_domains(offer->physical, &count, domains) < 0)
		return;
	for (uint32_t i = 0; i < count; i++)
		n_found += domains[i] == VK_TIME_DOMAIN_DEVICE_EXT ||
			   domains[i] == VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
	if (n_found == 2) {
		request->extras.calibration = enable(request, extension);
		request->extras.calibrate_call = call;
	}
}

/* Khronos's layer takes a wait beside the app's calls for a race, though the extension allows it.
 */
static bool
is_validated(const struct offer *offer)
{
	PFN_vkGetPhysicalDeviceToolPropertiesEXT get_tools =
		offer->instance->vk.GetPhysicalDeviceToolPropertiesEXT;
	VkPhysicalDeviceToolProperties tools[8];
	uint32_t count = ARRAY_SIZE(tools);

	for (uint32_t i = 0; i < count; i++)
		tools[i] = (VkPhysicalDeviceToolProperties){
			.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TOOL_PROPERTIES,
		};
	if (!get_tools || get_tools(offer->physical, &count, tools) < 0)
		return false;
	for (uint32_t i = 0; i < MIN(count, ARRAY_SIZE(tools)); i++)
		if (tools[i].purposes & VK_TOOL_PURPOSE_VALIDATION_BIT)
			return true;
	return false;
}

static bool
supports_present_wait(struct device_request *request, const struct offer *offer)
{
	VkPhysicalDeviceFeatures2 features = { .sType =
						       VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
					       .pNext = &request->id_feature };

	if (!is_offered(offer, VK_KHR_PRESENT_ID_EXTENSION_NAME) ||
	    !is_offered(offer, VK_KHR_PRESENT_WAIT_EXTENSION_NAME) || is_validated(offer))
		return false;
	request->id_feature.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_ID_FEATURES_KHR;
	request->id_feature.pNext = &request->wait_feature;
	request->wait_feature.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_WAIT_FEATURES_KHR;
	offer->instance->vk.GetPhysicalDeviceFeatures2(offer->physical, &features);
	return request->id_feature.presentId && request->wait_feature.presentWait;
}

static void
add_present_wait(struct device_request *request, const struct offer *offer)
{
	const VkPhysicalDevicePresentIdFeaturesKHR *apps_id = chain_find(
		request->info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_ID_FEATURES_KHR);
	const VkPhysicalDevicePresentWaitFeaturesKHR *apps_wait = chain_find(
		request->info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_WAIT_FEATURES_KHR);

	/* The app's structures are not ours to change, and the second extension shares the ids. */
	if ((apps_id && !apps_id->presentId) || (apps_wait && !apps_wait->presentWait) ||
	    is_requested(request, "VK_KHR_present_id2") || !supports_present_wait(request, offer))
		return;
	request->extras.present_id = enable(request, VK_KHR_PRESENT_ID_EXTENSION_NAME);
	request->extras.present_wait = enable(request, VK_KHR_PRESENT_WAIT_EXTENSION_NAME);
	if (!apps_id) {
		request->id_feature.pNext = (void *)request->info.pNext;
		request->info.pNext = &request->id_feature;
	}
	if (!apps_wait) {
		request->wait_feature.pNext = (void *)request->info.pNext;
		request->info.pNext = &request->wait_feature;
	}
}

void
device_request_extend(struct device_request *request, const struct instance *instance,
		      VkPhysicalDevice physical)
{
	PFN_vkEnumerateDeviceExtensionProperties enumerate =
		instance->vk.EnumerateDeviceExtensionProperties;
	autofree VkExtensionProperties *extensions = NULL;
	struct offer offer = { .instance = instance, .physical = physical };

	if (enumerate(physical, NULL, &offer.n_extensions, NULL) != VK_SUCCESS)
		return;
	offer.extensions = extensions = calloc(offer.n_extensions, sizeof(*extensions));
	request->names = names_copy(request->info.ppEnabledExtensionNames,
				    request->info.enabledExtensionCount, MAX_ADDED);
	if (!extensions || !request->names ||
	    enumerate(physical, NULL, &offer.n_extensions, extensions) < 0)
		return;
	request->info.ppEnabledExtensionNames = request->names;
	if (is_offered(&offer, VK_GOOGLE_DISPLAY_TIMING_EXTENSION_NAME))
		request->extras.display_timing =
			enable(request, VK_GOOGLE_DISPLAY_TIMING_EXTENSION_NAME);
	if (instance->vk.GetPhysicalDeviceFeatures2) {
		add_calibration(request, &offer, "VK_EXT_calibrated_timestamps",
				instance->vk.GetTimeDomainsEXT, "vkGetCalibratedTimestampsEXT");
		add_calibration(request, &offer, "VK_KHR_calibrated_timestamps",
				instance->vk.GetTimeDomainsKHR, "vkGetCalibratedTimestampsKHR");
		add_present_wait(request, &offer);
	}
}

void
device_request_clear(struct device_request *request)
{
	free(request->names);
}

bool
device_extras_hide(const struct device_extras *extras, const char *call)
{
	if (strcmp(call, "vkWaitForPresentKHR") == 0)
		return extras->present_wait == EXTENSION_OURS;
	if (strcmp(call, "vkGetPastPresentationTimingGOOGLE") == 0 ||
	    strcmp(call, "vkGetRefreshCycleDurationGOOGLE") == 0)
		return extras->display_timing == EXTENSION_OURS;
	return extras->calibration == EXTENSION_OURS && strcmp(call, extras->calibrate_call) == 0;
}
