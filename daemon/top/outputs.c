#include "daemon/top/outputs.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"

/* Vsyncs do not tell an idle output from one that was unplugged. After this, the note does. */
#define REMEMBERED_NS (10 * NS_PER_S)

void
top_outputs_take(struct top_outputs *outputs, const struct source_vsync *vsync)
{
	struct top_output *found = outputs->outputs;

	for (size_t i = 0; i < TOP_OUTPUTS_MAX; i++) {
		struct top_output *output = &outputs->outputs[i];

		if (output->seen_ns && strcmp(output->name, vsync->output) == 0) {
			found = output;
			break;
		}
		if (output->seen_ns < found->seen_ns)
			found = output;
	}
	if (!found->seen_ns || strcmp(found->name, vsync->output) != 0) {
		*found = (struct top_output){ .message = CONTROL__TOP_OUTPUT__INIT };
		text_copy(found->name, sizeof(found->name), vsync->output);
	}
	found->message.refresh_ns = vsync->refresh_ns;
	found->message.variable = vsync->is_variable;
	found->seen_ns = vsync->at_ns;
	found->n_vsyncs++;
}

void
top_outputs_describe(struct top_outputs *outputs, uint64_t now_ns, Control__Top *top)
{
	top->outputs = outputs->messages;
	for (size_t i = 0; i < TOP_OUTPUTS_MAX; i++) {
		struct top_output *output = &outputs->outputs[i];

		if (!output->seen_ns ||
		    (output->n_vsyncs == 0 && output->seen_ns + REMEMBERED_NS < now_ns))
			continue;
		output->message.name = output->name;
		output->message.vsyncs = output->n_vsyncs;
		output->n_vsyncs = 0;
		top->outputs[top->n_outputs++] = &output->message;
	}
}
