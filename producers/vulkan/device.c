#include "producers/vulkan/device.h"

#include "base/cleanup.h"
#include "producers/vulkan/chain.h"
#include "producers/vulkan/instance.h"
#include "producers/vulkan/registry.h"

static struct registry devices;

struct device *
device_of(const void *handle)
{
	return registry_find(&devices, handle);
}

VKAPI_ATTR VkResult VKAPI_CALL
device_create(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
	      const VkAllocationCallbacks *allocator, VkDevice *out)
{
	VkLayerDeviceCreateInfo *loader = chain_find_loader_info(
		info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LAYER_LINK_INFO);
	VkLayerDeviceLink *link = loader->u.pLayerInfo;
	PFN_vkCreateDevice create = (PFN_vkCreateDevice)link->pfnNextGetInstanceProcAddr(
		instance_of(physical)->handle, "vkCreateDevice");
	autofree struct device *device = calloc(1, sizeof(*device));
	VkResult result;

	if (!device || !(device->entry = registry_reserve(&devices, device)))
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	loader->u.pLayerInfo = link->pNext;
	result = create(physical, info, allocator, out);
	if (result != VK_SUCCESS) {
		registry_release(device->entry);
		return result;
	}
	device->get_proc_addr = link->pfnNextGetDeviceProcAddr;
	registry_publish(STEAL(device)->entry, *out);
	return VK_SUCCESS;
}

static VKAPI_ATTR void VKAPI_CALL
destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
	autofree struct device *device = handle ? device_of(handle) : NULL;

	if (!device)
		return;
	registry_release(device->entry);
	((PFN_vkDestroyDevice)device->get_proc_addr(handle, "vkDestroyDevice"))(handle, allocator);
}

const struct hook device_hooks[] = {
	HOOK(vkDestroyDevice, destroy_device),
	{ 0 },
};
