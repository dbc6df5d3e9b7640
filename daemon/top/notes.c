#include "daemon/top/notes.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "daemon/source_hub.h"

/* False unless it is built and running. */
static bool
status_of(struct daemon *daemon, const char *name, struct source_status *status)
{
	for (size_t i = 0; source_types[i]; i++)
		if (strcmp(source_types[i]->name, name) == 0)
			return source_hub_status(daemon, i, status);
	return false;
}

static void
explain_outputs(struct daemon *daemon, char *out, size_t size)
{
	struct source_status status;

	text_copy(out, size,
		  status_of(daemon, "vblank", &status) ? status.detail
						       : "no session has the source vblank");
}

static void
explain_gpus(struct daemon *daemon, bool has_counters, char *out, size_t size)
{
	static const char *const names[] = { "sysfs", "fdinfo", "nvml" };
	const char *why_none = "no session has the source sysfs, fdinfo or nvml";
	bool is_any_available = false;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct source_status status;

		if (!status_of(daemon, names[i], &status))
			continue;
		if (!status.available && !status.is_absent && status.detail[0]) {
			snprintf(out, size, "%s: %s", names[i], status.detail);
			return;
		}
		is_any_available |= status.available;
		why_none = is_any_available ? "no readings now" : "none was found";
	}
	text_copy(out, size, has_counters ? "" : why_none);
}

void
top_notes_describe(struct top_notes *notes, struct daemon *daemon, Control__Top *top)
{
	if (top->n_outputs == 0) {
		explain_outputs(daemon, notes->outputs, sizeof(notes->outputs));
		top->outputs_note = notes->outputs[0] ? notes->outputs : NULL;
	}
	explain_gpus(daemon, top->n_counters > 0, notes->gpus, sizeof(notes->gpus));
	top->gpus_note = notes->gpus[0] ? notes->gpus : NULL;
}
