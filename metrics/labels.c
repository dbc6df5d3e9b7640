#include "metrics/labels.h"

#include <string.h>

#include "base/frame_events.h"

static enum role
role_of_label(const struct timeline_label *label)
{
	static const struct {
		const char *category, *name;
		enum role role;
	} roles[] = {
		{ CATEGORY_FRAME, "frame", ROLE_FRAME },
		{ CATEGORY_FRAME, "latched", ROLE_LATCHED },
		{ CATEGORY_FRAME, "presented", ROLE_PRESENTED },
		{ CATEGORY_FRAME, "dropped", ROLE_DROPPED },
		{ CATEGORY_FRAME_GPU, NULL, ROLE_GPU_WORK },
		{ CATEGORY_FRAME_SWAP, NULL, ROLE_SWAP },
		{ CATEGORY_FRAME_ACQUIRE, NULL, ROLE_DRIVER_CALL },
		{ CATEGORY_FRAME_SUBMIT, NULL, ROLE_DRIVER_CALL },
		/* As the GL shim once wrote them. */
		{ "gl", "eglSwapBuffers", ROLE_SWAP },
		{ "gl", "glXSwapBuffers", ROLE_SWAP },
		{ CATEGORY_VBLANK, "vsync", ROLE_VSYNC },
		{ CATEGORY_KERNEL_FENCE, NULL, ROLE_KERNEL },
		{ CATEGORY_KERNEL_JOB, NULL, ROLE_KERNEL },
		{ CATEGORY_JUDDER, "suspend", ROLE_SUSPEND },
		{ CATEGORY_JUDDER, "events dropped", ROLE_LOSS },
		{ CATEGORY_JUDDER, "snapshot", ROLE_SNAPSHOT },
		{ CATEGORY_JUDDER, "incident", ROLE_INCIDENT },
		{ CATEGORY_JUDDER_WORK, NULL, ROLE_JUDDER_WORK },
		{ CATEGORY_STATE, NULL, ROLE_STATE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (strcmp(label->category, roles[i].category) == 0 &&
		    (!roles[i].name || strcmp(label->name, roles[i].name) == 0))
			return roles[i].role;
	return ROLE_NONE;
}

static int
by_name(const void *a, const void *b, void *trace)
{
	return strcmp(name_text(trace, *(const uint32_t *)a),
		      name_text(trace, *(const uint32_t *)b));
}

int
labelled_init(struct labelled *trace, const struct timeline *timeline)
{
	size_t count = timeline->labels.count;
	autofree uint32_t *order = calloc(count + 1, sizeof(*order));

	trace->timeline = timeline;
	trace->meanings = calloc(count + 1, sizeof(*trace->meanings));
	if (!order || !trace->meanings)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), by_name, trace);
	for (size_t i = 0, first = 0; i < count; i++) {
		if (by_name(&order[first], &order[i], trace) != 0)
			first = i;
		trace->meanings[order[i]] =
			(struct label_meaning){ role_of_label(&timeline->labels.items[order[i]]),
						order[first] };
	}
	return 0;
}

void
labelled_deinit(struct labelled *trace)
{
	free(trace->meanings);
}

bool
has_flag(const struct timeline *timeline, const struct timeline_event *event, uint32_t key)
{
	struct trace_arg arg;

	return key && timeline_arg(timeline, event, key, &arg) && arg.type == TRACE_ARG_BOOL &&
	       arg.bool_value;
}

int64_t
amount_arg(const struct timeline *timeline, const struct timeline_event *event, uint32_t key,
	   int64_t fallback)
{
	int64_t ns;

	return key && timeline_int_arg(timeline, event, key, &ns) && ns >= 0 &&
			       ns <= TIMELINE_MAX_NS
		       ? ns
		       : fallback;
}
