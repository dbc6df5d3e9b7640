#include "tests/integration/programs/vulkan_rig.h"

#include <err.h>

#include "base/macros.h"

struct rig rig;

static const uint32_t vertex_code[] = {
#include "tests/vulkan_triangle.vert.inc"
};
static const uint32_t fragment_code[] = {
#include "tests/vulkan_load.frag.inc"
};

void
check(VkResult result, const char *call)
{
	if (result == VK_ERROR_DEVICE_LOST) {
		rig.is_lost = true;
		return;
	}
	if (result < 0)
		errx(EXIT_FAILURE, "%s gave %d", call, result);
}

static void
create_instance(void)
{
	const char *extensions[3];
	VkApplicationInfo app = { .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
				  .pEngineName = rig.engine,
				  .apiVersion = VK_API_VERSION_1_3 };
	VkInstanceCreateInfo info = { .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
				      .pApplicationInfo = &app,
				      .ppEnabledExtensionNames = extensions };

	if (!rig.has_no_window) {
		extensions[info.enabledExtensionCount++] = "VK_KHR_surface";
		extensions[info.enabledExtensionCount++] =
			rig.is_headless ? "VK_EXT_headless_surface" : "VK_KHR_xcb_surface";
	}
	if (rig.has_labels)
		extensions[info.enabledExtensionCount++] = "VK_EXT_debug_utils";
	CHECK(vkCreateInstance(&info, NULL, &rig.instance));
}

static void
choose_device(void)
{
	VkPhysicalDevice devices[16];
	VkQueueFamilyProperties families[16];
	uint32_t n_devices = ARRAY_SIZE(devices), n_families = ARRAY_SIZE(families);

	CHECK(vkEnumeratePhysicalDevices(rig.instance, &n_devices, devices));
	for (uint32_t i = 0; i < n_devices && !rig.physical; i++) {
		vkGetPhysicalDeviceProperties(devices[i], &rig.properties);
		if (rig.device_type < 0 || (int)rig.properties.deviceType == rig.device_type)
			rig.physical = devices[i];
	}
	if (!rig.physical)
		errx(EXIT_FAILURE, "there is no device of that type");
	vkGetPhysicalDeviceQueueFamilyProperties(rig.physical, &n_families, families);
	for (uint32_t i = n_families; i-- > 0;)
		if (families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT)
			rig.family = i;
	if (rig.has_second_queue && families[rig.family].queueCount < 2)
		errx(EXIT_FAILURE, "the device has only one graphics queue");
	rig.valid_bits = families[rig.family].timestampValidBits;
}

static void
create_device(void)
{
	const char *extensions[4];
	VkPhysicalDeviceVulkan13Features features13 = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
		.synchronization2 = true,
		.dynamicRendering = true,
	};
	VkPhysicalDeviceVulkan12Features features12 = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
		.pNext = &features13,
		.timelineSemaphore = true,
	};
	VkPhysicalDeviceVulkan11Features features11 = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
		.pNext = &features12,
		.multiview = true,
	};
	VkPhysicalDevicePresentIdFeaturesKHR ids = {
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_ID_FEATURES_KHR, &features11, true
	};
	VkDeviceQueueCreateInfo queue = { .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
					  .queueFamilyIndex = rig.family,
					  .queueCount = 1 + rig.has_second_queue,
					  .pQueuePriorities = (float[]){ 1, 1 } };
	VkDeviceCreateInfo info = { .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
				    .pNext = rig.has_present_ids ? (void *)&ids : &features11,
				    .queueCreateInfoCount = 1,
				    .pQueueCreateInfos = &queue,
				    .ppEnabledExtensionNames = extensions };

	if (!rig.has_no_window)
		extensions[info.enabledExtensionCount++] = "VK_KHR_swapchain";
	if (rig.has_present_ids)
		extensions[info.enabledExtensionCount++] = "VK_KHR_present_id";
	if (rig.has_display_timing)
		extensions[info.enabledExtensionCount++] = "VK_GOOGLE_display_timing";
	CHECK(vkCreateDevice(rig.physical, &info, NULL, &rig.device));
	vkGetDeviceQueue(rig.device, rig.family, 0, &rig.queue);
	if (rig.has_second_queue)
		vkGetDeviceQueue(rig.device, rig.family, 1, &rig.second_queue);
	if (DEVICE_CALL(vkGetCalibratedTimestampsEXT) || DEVICE_CALL(vkWaitForPresentKHR))
		errx(EXIT_FAILURE, "an extension is on that was not asked for");
}

static VkRenderPass
create_render_pass(uint32_t view_mask)
{
	VkAttachmentDescription attachment = {
		.format = FORMAT,
		.samples = VK_SAMPLE_COUNT_1_BIT,
		.loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
		.stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
		.stencilStoreOp = VK_ATTACHMENT_STORE_OP_DONT_CARE,
		.finalLayout = VK_IMAGE_LAYOUT_GENERAL,
	};
	VkAttachmentReference colour = { 0, VK_IMAGE_LAYOUT_GENERAL };
	VkSubpassDescription subpass = { .colorAttachmentCount = 1, .pColorAttachments = &colour };
	VkSubpassDependency dependency = {
		.srcSubpass = VK_SUBPASS_EXTERNAL,
		.srcStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
		.dstStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
		.srcAccessMask = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
		.dstAccessMask = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
	};
	VkRenderPassMultiviewCreateInfo views = {
		.sType = VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO,
		.subpassCount = 1,
		.pViewMasks = &view_mask,
	};
	VkRenderPassCreateInfo info = { .sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
					.pNext = &views,
					.attachmentCount = 1,
					.pAttachments = &attachment,
					.subpassCount = 1,
					.pSubpasses = &subpass,
					.dependencyCount = 1,
					.pDependencies = &dependency };
	VkRenderPass pass;

	CHECK(vkCreateRenderPass(rig.device, &info, NULL, &pass));
	return pass;
}

static VkPipelineShaderStageCreateInfo
create_stage(VkShaderStageFlagBits kind, const uint32_t *code, size_t size)
{
	VkShaderModuleCreateInfo info = { .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
					  .codeSize = size,
					  .pCode = code };
	VkPipelineShaderStageCreateInfo stage = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
		.stage = kind,
		.pName = "main",
	};

	CHECK(vkCreateShaderModule(rig.device, &info, NULL, &stage.module));
	return stage;
}

struct pass
pass_open(uint32_t view_mask)
{
	struct pass pass = { .handle = create_render_pass(view_mask),
			     .n_layers = view_mask ? 2 : 1 };
	VkPipelineShaderStageCreateInfo stages[] = {
		create_stage(VK_SHADER_STAGE_VERTEX_BIT, vertex_code, sizeof(vertex_code)),
		create_stage(VK_SHADER_STAGE_FRAGMENT_BIT, fragment_code, sizeof(fragment_code)),
	};
	VkGraphicsPipelineCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
		.stageCount = ARRAY_SIZE(stages),
		.pStages = stages,
		.pVertexInputState =
			&(VkPipelineVertexInputStateCreateInfo){
				.sType =
					VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO },
		.pInputAssemblyState =
			&(VkPipelineInputAssemblyStateCreateInfo){
				.sType =
					VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
				.topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST },
		.pViewportState =
			&(VkPipelineViewportStateCreateInfo){
				.sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
				.viewportCount = 1,
				.pViewports = &(VkViewport){ 0, 0, (float)rig.size, (float)rig.size,
							     0, 1 },
				.scissorCount = 1,
				.pScissors = &(VkRect2D){ .extent = { rig.size, rig.size } } },
		.pRasterizationState =
			&(VkPipelineRasterizationStateCreateInfo){
				.sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
				.lineWidth = 1 },
		.pMultisampleState =
			&(VkPipelineMultisampleStateCreateInfo){
				.sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
				.rasterizationSamples = VK_SAMPLE_COUNT_1_BIT },
		.pColorBlendState =
			&(VkPipelineColorBlendStateCreateInfo){
				.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
				.attachmentCount = 1,
				.pAttachments =
					&(VkPipelineColorBlendAttachmentState){ .colorWriteMask =
											15 } },
		.layout = rig.layout,
		.renderPass = pass.handle,
	};

	CHECK(vkCreateGraphicsPipelines(rig.device, VK_NULL_HANDLE, 1, &info, NULL,
					&pass.pipeline));
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
		vkDestroyShaderModule(rig.device, stages[i].module, NULL);
	return pass;
}

void
pass_close(const struct pass *pass)
{
	vkDestroyPipeline(rig.device, pass->pipeline, NULL);
	vkDestroyRenderPass(rig.device, pass->handle, NULL);
}

void
rig_open(void)
{
	VkCommandPoolCreateInfo pool = { .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
					 .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT };
	VkPushConstantRange work = { VK_SHADER_STAGE_FRAGMENT_BIT, 0, 2 * sizeof(uint32_t) };
	VkPipelineLayoutCreateInfo layout = { .sType =
						      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
					      .pushConstantRangeCount = 1,
					      .pPushConstantRanges = &work };

	create_instance();
	choose_device();
	create_device();
	pool.queueFamilyIndex = rig.family;
	CHECK(vkCreateCommandPool(rig.device, &pool, NULL, &rig.commands));
	CHECK(vkCreatePipelineLayout(rig.device, &layout, NULL, &rig.layout));
	rig.pass = pass_open(0);
}

void
rig_close(void)
{
	pass_close(&rig.pass);
	vkDestroyPipelineLayout(rig.device, rig.layout, NULL);
	vkDestroyCommandPool(rig.device, rig.commands, NULL);
	vkDestroyDevice(rig.device, NULL);
	vkDestroyInstance(rig.instance, NULL);
	windows_disconnect();
}

VkDeviceMemory
allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags)
{
	VkMemoryAllocateInfo info = { .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
				      .allocationSize = needs.size };
	VkPhysicalDeviceMemoryProperties types;
	VkDeviceMemory memory;

	vkGetPhysicalDeviceMemoryProperties(rig.physical, &types);
	while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1) ||
	       (types.memoryTypes[info.memoryTypeIndex].propertyFlags & flags) != flags)
		info.memoryTypeIndex++;
	CHECK(vkAllocateMemory(rig.device, &info, NULL, &memory));
	return memory;
}

VkSemaphore
new_semaphore(VkSemaphoreType type)
{
	VkSemaphoreTypeCreateInfo kind = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
					   .semaphoreType = type };
	VkSemaphoreCreateInfo info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
				       .pNext = &kind };
	VkSemaphore semaphore;

	CHECK(vkCreateSemaphore(rig.device, &info, NULL, &semaphore));
	return semaphore;
}

VkCommandBuffer
new_commands(VkCommandBufferLevel level)
{
	VkCommandBufferAllocateInfo info = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
					     rig.commands, level, 1 };
	VkCommandBuffer commands;

	CHECK(vkAllocateCommandBuffers(rig.device, &info, &commands));
	return commands;
}

VkCommandBuffer
begin_commands(VkCommandBuffer commands, VkCommandBufferUsageFlags flags)
{
	VkCommandBufferInheritanceInfo inheritance = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO,
		.renderPass = rig.pass.handle,
	};
	VkCommandBufferBeginInfo info = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL, flags,
					  &inheritance };

	CHECK(vkBeginCommandBuffer(commands, &info));
	return commands;
}

void
begin_pass(VkCommandBuffer commands, const struct target *target, VkSubpassContents contents)
{
	VkClearValue grey = { .color.float32 = { 0.5F, 0.5F, 0.5F, 1 } };
	VkRenderPassBeginInfo info = { .sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
				       .renderPass = target->pass->handle,
				       .framebuffer = target->framebuffer,
				       .renderArea.extent = { rig.size, rig.size },
				       .clearValueCount = 1,
				       .pClearValues = &grey };

	vkCmdBeginRenderPass(commands, &info, contents);
}

void
draw(VkCommandBuffer commands, const struct pass *pass, uint32_t load, uint32_t seed)
{
	uint32_t work[] = { load, seed };

	vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pass->pipeline);
	vkCmdPushConstants(commands, rig.layout, VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof(work),
			   work);
	vkCmdDraw(commands, 3, 1, 0, 0);
}

void
render(VkCommandBuffer commands, const struct target *target, uint32_t load, uint32_t seed)
{
	begin_pass(commands, target, VK_SUBPASS_CONTENTS_INLINE);
	if (load)
		draw(commands, target->pass, load, seed);
	vkCmdEndRenderPass(commands);
}
