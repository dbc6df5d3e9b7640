#include "producers/vulkan/passes.h"

#include <string.h>

#include "base/text.h"

#define NO_PASS SIZE_MAX

static size_t
add_pass(pass_list *passes, const char *name, uint32_t stamp)
{
	struct pass pass = { .begin = stamp, .end = STAMP_END };

	if (!passes || stamp >= MAX_STAMPS)
		return NO_PASS;
	memcpy(pass.name, name, LABEL_BYTES);
	return ARRAY_APPEND(passes, pass) < 0 ? NO_PASS : passes->count - 1;
}

void
label_stack_begin(struct label_stack *stack, const char *name, uint32_t stamp, pass_list *passes)
{
	uint32_t top = stack->depth++;

	if (top >= MAX_LABEL_DEPTH)
		return;
	text_copy(stack->open[top].name, LABEL_BYTES, name ?: "");
	stack->open[top].pass = add_pass(passes, stack->open[top].name, stamp);
}

void
label_stack_end(struct label_stack *stack, uint32_t stamp, pass_list *passes)
{
	/* Its begin may have come before the recording did. */
	if (stack->depth == 0 || --stack->depth >= MAX_LABEL_DEPTH)
		return;
	if (passes && stack->open[stack->depth].pass != NO_PASS)
		passes->items[stack->open[stack->depth].pass].end = stamp;
}

void
label_stack_continue(struct label_stack *stack, pass_list *passes)
{
	for (uint32_t i = 0; i < MIN(stack->depth, MAX_LABEL_DEPTH); i++)
		stack->open[i].pass = add_pass(passes, stack->open[i].name, STAMP_BEGIN);
}
