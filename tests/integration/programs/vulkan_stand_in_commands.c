/*
 * With the word `strict`, the stand-in checks two rules for a batch that Debian 12's validation
 * layer does not: no query command lies between the parts of a suspended render pass, and no more
 * queries are copied than were written.
 */
#include "base/macros.h"
#include "tests/integration/programs/vulkan_stand_in.h"

enum step {
	RESET,
	WRITE,
	COPY,
	SUSPEND,
	RESUME
};

static struct recording {
	VkCommandBuffer handle;
	bool will_suspend;
	size_t count;
	enum step steps[64];
} recordings[256];

static struct recording *
recording_of(VkCommandBuffer handle)
{
	struct recording *recording = recordings;

	while (recording->handle && recording->handle != handle)
		require(++recording < recordings + ARRAY_SIZE(recordings), "too many buffers");
	recording->handle = handle;
	return recording;
}

static void
note(VkCommandBuffer handle, enum step step)
{
	struct recording *recording = recording_of(handle);

	require(recording->count < ARRAY_SIZE(recording->steps), "too many commands");
	recording->steps[recording->count++] = step;
}

static VkResult
begin(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info)
{
	recording_of(handle)->count = 0;
	return next.BeginCommandBuffer(handle, info);
}

static void
begin_rendering(VkCommandBuffer handle, const VkRenderingInfo *info)
{
	if (info->flags & VK_RENDERING_RESUMING_BIT)
		note(handle, RESUME);
	recording_of(handle)->will_suspend = info->flags & VK_RENDERING_SUSPENDING_BIT;
	next.CmdBeginRendering(handle, info);
}

static void
end_rendering(VkCommandBuffer handle)
{
	if (recording_of(handle)->will_suspend)
		note(handle, SUSPEND);
	next.CmdEndRendering(handle);
}

static void
execute(VkCommandBuffer handle, uint32_t count, const VkCommandBuffer *secondaries)
{
	for (uint32_t i = 0; i < count; i++) {
		const struct recording *secondary = recording_of(secondaries[i]);

		for (size_t j = 0; j < secondary->count; j++)
			note(handle, secondary->steps[j]);
	}
	next.CmdExecuteCommands(handle, count, secondaries);
}

static void
reset_queries(VkCommandBuffer handle, VkQueryPool pool, uint32_t first, uint32_t count)
{
	note(handle, RESET);
	next.CmdResetQueryPool(handle, pool, first, count);
}

static void
write_timestamp(VkCommandBuffer handle, VkPipelineStageFlagBits stage, VkQueryPool pool,
		uint32_t query)
{
	note(handle, WRITE);
	next.CmdWriteTimestamp(handle, stage, pool, query);
}

void
commands_note_copy(VkCommandBuffer handle, uint32_t n_queries)
{
	for (uint32_t i = 0; i < n_queries && stands_in_for("strict"); i++)
		note(handle, COPY);
}

void
commands_check(const VkSubmitInfo *batch)
{
	bool is_suspended = false;
	int n_uncopied = 0;

	for (uint32_t i = 0; i < batch->commandBufferCount && stands_in_for("strict"); i++) {
		const struct recording *recording = recording_of(batch->pCommandBuffers[i]);

		for (size_t j = 0; j < recording->count; j++) {
			enum step step = recording->steps[j];

			require(!is_suspended || step == RESUME, "a command in a suspended pass");
			is_suspended = step == SUSPEND;
			n_uncopied += (step == WRITE) - (step == COPY);
			require(n_uncopied >= 0, "a copy of a query that was not written");
		}
	}
}

const struct hook command_hooks[] = {
	HOOK(vkBeginCommandBuffer, begin),
	HOOK(vkCmdBeginRendering, begin_rendering),
	HOOK(vkCmdEndRendering, end_rendering),
	HOOK(vkCmdExecuteCommands, execute),
	HOOK(vkCmdResetQueryPool, reset_queries),
	HOOK(vkCmdWriteTimestamp, write_timestamp),
	{ 0 },
};
