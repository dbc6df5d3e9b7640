#include "cli/telemetry_status.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define USE "%u of %u series"
#define NO_FRAMES "no session records the category 'frame', so it counts no frames"
#define OVERFLOW "%" PRIu64 " frame%s found no room, and went to overflow=\"true\""

void
telemetry_state_print(Control__TelemetryState *state)
{
	if (!state)
		return;
	if (!state->enabled) {
		puts("  telemetry   off");
		return;
	}
	printf("  telemetry   " USE "; %s", state->series, state->max_series,
	       state->n_labels ? "" : "no labels");
	for (size_t i = 0; i < state->n_labels; i++) {
		Control__Label *label = state->labels[i];

		text_make_printable(label->name);
		text_make_printable(label->value);
		printf("%s%s=%s", i ? ", " : "", label->name, label->value);
	}
	putchar('\n');
	if (!state->records_frames)
		puts("              " NO_FRAMES);
	if (state->overflow_frames > 0)
		printf("              " OVERFLOW "\n", state->overflow_frames,
		       text_plural(state->overflow_frames));
}

void
telemetry_state_put_json(struct json_document *json, const Control__TelemetryState *state)
{
	if (!state)
		return;
	json_begin_object(json, "telemetry");
	json_add_bool(json, "enabled", state->enabled);
	json_add_bool(json, "records_frames", state->records_frames);
	json_add_count(json, "series", state->series);
	json_add_count(json, "max_series", state->max_series);
	json_add_count(json, "overflow_frames", state->overflow_frames);
	json_begin_object(json, "labels");
	for (size_t i = 0; i < state->n_labels; i++)
		json_add_string(json, state->labels[i]->name, state->labels[i]->value);
	json_end_object(json);
	json_end_object(json);
}

void
telemetry_state_diagnose(struct doctor_report *report, const Control__TelemetryState *state)
{
	if (!state)
		return;
	if (!state->enabled) {
		doctor_find(report, STATE_ABSENT, "telemetry", "the config switches it off");
	} else if (!state->records_frames) {
		doctor_find(report, STATE_ABSENT, "telemetry", NO_FRAMES);
	} else if (state->overflow_frames > 0) {
		doctor_find(report, STATE_FIXABLE, "telemetry", OVERFLOW, state->overflow_frames,
			    text_plural(state->overflow_frames));
		doctor_advise(report,
			      "use fewer names of surfaces and states, or raise max_series; "
			      "judderd's log names the first app");
	} else {
		doctor_find(report, STATE_OK, "telemetry", "apps' frames take " USE, state->series,
			    state->max_series);
	}
}
