#include "producers/vulkan/layer.h"

#include <string.h>

#include "base/macros.h"
#include "producers/vulkan/device.h"
#include "producers/vulkan/instance.h"

#define INTERFACE_VERSION 2

static PFN_vkVoidFunction
find_hook(const struct hook *hooks, const char *name)
{
	for (; hooks->name; hooks++)
		if (strcmp(hooks->name, name) == 0)
			return hooks->function;
	return NULL;
}

/* A device pays nothing for the calls that cannot matter to it. */
static PFN_vkVoidFunction
find_device_hook(const struct device *device, const char *name)
{
	bool can_present = device->can_present, has_labels = device->has_labels;
	const struct {
		const struct hook *hooks;
		bool is_needed;
	} tables[] = {
		{ device_hooks, true },
		{ frame_hooks, can_present },
		{ gpu_timer_hooks, can_present },
		{ queue_hooks, can_present },
		{ submit_hooks, can_present },
		{ swapchain_hooks, can_present },
		{ wait_hooks, can_present },
		{ command_buffer_hooks, has_labels },
		{ label_hooks, has_labels },
		{ render_pass_hooks, has_labels },
		{ work_command_hooks, has_labels && device->can_suspend },
	};
	PFN_vkVoidFunction found = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(tables) && !found; i++)
		found = tables[i].is_needed ? find_hook(tables[i].hooks, name) : NULL;
	return found;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
get_device_proc_addr(VkDevice handle, const char *name)
{
	struct device *device = device_of(handle);
	PFN_vkVoidFunction next;

	if (strcmp(name, "vkGetDeviceProcAddr") == 0)
		return (PFN_vkVoidFunction)get_device_proc_addr;
	next = device->get_proc_addr(handle, name);
	if (!next || device_extras_hide(&device->extras, name))
		return NULL;
	return find_device_hook(device, name) ?: next;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
get_instance_proc_addr(VkInstance handle, const char *name)
{
	/* Layers above ask for these without an instance. */
	static const struct hook global_hooks[] = {
		HOOK(vkGetInstanceProcAddr, get_instance_proc_addr),
		HOOK(vkGetDeviceProcAddr, get_device_proc_addr),
		HOOK(vkCreateInstance, instance_create),
		HOOK(vkCreateDevice, device_create),
		{ 0 },
	};
	PFN_vkVoidFunction ours = find_hook(global_hooks, name), next;
	struct instance *instance = !ours && handle ? instance_of(handle) : NULL;

	if (!instance)
		return ours;
	next = instance->get_proc_addr(handle, name);
	if (!next)
		return NULL;
	ours = find_hook(instance_hooks, name) ?: find_hook(window_hooks, name);
	/* Some loaders ask here for the device calls of an instance's extension, such as labels. */
	if (!ours && strstr(name, "DebugUtilsLabel"))
		ours = find_hook(label_hooks, name);
	return ours ?: next;
}

EXPORT VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
	if (pVersionStruct->loaderLayerInterfaceVersion < INTERFACE_VERSION)
		return VK_ERROR_INITIALIZATION_FAILED;
	pVersionStruct->loaderLayerInterfaceVersion = INTERFACE_VERSION;
	pVersionStruct->pfnGetInstanceProcAddr = get_instance_proc_addr;
	pVersionStruct->pfnGetDeviceProcAddr = get_device_proc_addr;
	pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
	return VK_SUCCESS;
}
