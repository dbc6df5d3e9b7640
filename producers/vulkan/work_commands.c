/* Gives the labels that wait for a safe place their timestamps, just before their first work. */
#include "producers/vulkan/command_buffers.h"

/* EACH(F, A, B) is `F(A, 2), F(B, 1)`. */
/* clang-format off */
#define EACH_1(F, type) F(type, 1)
#define EACH_2(F, type, ...) F(type, 2), EACH_1(F, __VA_ARGS__)
#define EACH_3(F, type, ...) F(type, 3), EACH_2(F, __VA_ARGS__)
#define EACH_4(F, type, ...) F(type, 4), EACH_3(F, __VA_ARGS__)
#define EACH_5(F, type, ...) F(type, 5), EACH_4(F, __VA_ARGS__)
#define EACH_6(F, type, ...) F(type, 6), EACH_5(F, __VA_ARGS__)
#define EACH_7(F, type, ...) F(type, 7), EACH_6(F, __VA_ARGS__)
#define EACH_8(F, type, ...) F(type, 8), EACH_7(F, __VA_ARGS__)
#define EACH_9(F, type, ...) F(type, 9), EACH_8(F, __VA_ARGS__)
#define TENTH(a, b, c, d, e, f, g, h, i, tenth, ...) tenth
#define EACH(F, ...) \
	TENTH(__VA_ARGS__, EACH_9, EACH_8, EACH_7, EACH_6, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, ) \
	(F, __VA_ARGS__)
/* clang-format on */

#define PARAMETER(type, number) type argument_##number
#define ARGUMENT(type, number) argument_##number

static struct device *
before_work(VkCommandBuffer handle)
{
	struct device *device = device_of(handle);
	struct command_buffer *buffer =
		device->labels.n_waiting ? command_buffer_find(device, handle) : NULL;

	if (buffer)
		labels_note_safe_place(device, buffer);
	return device;
}

#define X(name, ...)                                                               \
	static VKAPI_ATTR void VKAPI_CALL on_##name(VkCommandBuffer handle,        \
						    EACH(PARAMETER, __VA_ARGS__))  \
	{                                                                          \
		before_work(handle)->vk.name(handle, EACH(ARGUMENT, __VA_ARGS__)); \
	}
WORK_COMMANDS(X)
#undef X

/* A name that Vulkan does not have does no harm: only what the next layer has is given out. */
#define X(name, ...) HOOK(vk##name, on_##name), { "vk" #name "KHR", (PFN_vkVoidFunction)on_##name },
const struct hook work_command_hooks[] = { WORK_COMMANDS(X){ 0 } };
#undef X
