#include "producers/vulkan/instance.h"

#include <string.h>

#include "base/cleanup.h"
#include "producers/vulkan/chain.h"
#include "producers/vulkan/registry.h"
#include "producers/vulkan/window.h"

#define PROPERTIES_2 VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME

static struct registry instances;

struct instance *
instance_of(const void *handle)
{
	return registry_find(&instances, handle);
}

static bool
enables(const VkInstanceCreateInfo *info, const char *extension)
{
	return names_contain(info->ppEnabledExtensionNames, info->enabledExtensionCount, extension);
}

static bool
is_version_1_0(const VkInstanceCreateInfo *info)
{
	return !info->pApplicationInfo || info->pApplicationInfo->apiVersion < VK_API_VERSION_1_1;
}

static bool
is_gl_engine(const VkApplicationInfo *app)
{
	return app && app->pEngineName &&
	       (strcmp(app->pEngineName, "mesa zink") == 0 ||
		strcmp(app->pEngineName, "ANGLE") == 0);
}

static VkResult
create_next(VkLayerInstanceCreateInfo *loader, VkLayerInstanceLink *link,
	    const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
	    VkInstance *out)
{
	PFN_vkCreateInstance create =
		(PFN_vkCreateInstance)link->pfnNextGetInstanceProcAddr(NULL, "vkCreateInstance");

	loader->u.pLayerInfo = link->pNext;
	return create(info, allocator, out);
}

static void
load_calls(struct instance *instance, const VkInstanceCreateInfo *info)
{
#define LOAD(name, suffix)  \
	instance->vk.name = \
		(PFN_vk##name)instance->get_proc_addr(instance->handle, "vk" #name suffix)
#define X(name) LOAD(name, "");
	INSTANCE_CALLS(X)
#undef X
	if (!is_version_1_0(info)) {
		LOAD(GetPhysicalDeviceFeatures2, "");
		LOAD(GetPhysicalDeviceProperties2, "");
	} else if (enables(info, PROPERTIES_2)) {
		LOAD(GetPhysicalDeviceFeatures2, "KHR");
		LOAD(GetPhysicalDeviceProperties2, "KHR");
	}
#undef LOAD
	instance->vk.GetTimeDomainsEXT =
		(PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT)instance->get_proc_addr(
			instance->handle, "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT");
	instance->vk.GetTimeDomainsKHR =
		(PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT)instance->get_proc_addr(
			instance->handle, "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR");
}

VKAPI_ATTR VkResult VKAPI_CALL
instance_create(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
		VkInstance *out)
{
	VkLayerInstanceCreateInfo *loader = chain_find_loader_info(
		info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
	VkLayerInstanceLink *link = loader->u.pLayerInfo;
	autofree struct instance *instance = calloc(1, sizeof(*instance));
	autofree const char **names =
		names_copy(info->ppEnabledExtensionNames, info->enabledExtensionCount, 1);
	VkInstanceCreateInfo request = *info;
	VkResult result;

	if (!instance || !names || !(instance->entry = registry_reserve(&instances, instance)))
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	/* The device extensions that we add depend on it. */
	if (is_version_1_0(info) && !enables(info, PROPERTIES_2)) {
		names[request.enabledExtensionCount++] = PROPERTIES_2;
		request.ppEnabledExtensionNames = names;
	}
	result = create_next(loader, link, &request, allocator, out);
	if (result == VK_ERROR_EXTENSION_NOT_PRESENT && request.ppEnabledExtensionNames == names) {
		request = *info;
		result = create_next(loader, link, &request, allocator, out);
	}
	if (result != VK_SUCCESS) {
		registry_release(instance->entry);
		return result;
	}
	instance->handle = *out;
	instance->get_proc_addr = link->pfnNextGetInstanceProcAddr;
	instance->has_labels = enables(info, VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
	instance->is_gl_engine = is_gl_engine(info->pApplicationInfo);
	pthread_mutex_init(&instance->lock, NULL);
	load_calls(instance, &request);
	registry_publish(STEAL(instance)->entry, *out);
	return VK_SUCCESS;
}

static VKAPI_ATTR void VKAPI_CALL
destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
	autofree struct instance *instance = handle ? instance_of(handle) : NULL;

	if (!instance)
		return;
	registry_release(instance->entry);
	windows_free(instance);
	instance->vk.DestroyInstance(handle, allocator);
}

const struct hook instance_hooks[] = {
	HOOK(vkDestroyInstance, destroy_instance),
	{ 0 },
};
