#include "cli/trigger_status.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

const char *
firing_result_name(const Control__Firing *firing)
{
	if (firing->result == CONTROL__FIRING__RESULT__STARTED)
		return "started";
	return firing->result == CONTROL__FIRING__RESULT__JOINED ? "joined" : "suppressed";
}

static uint64_t
count_firings(const Control__Trigger *trigger)
{
	return trigger->started + trigger->joined + trigger->suppressed;
}

static void
print_trigger(Control__Trigger *trigger)
{
	struct formatted today, state = { "ready" };
	char what[512];

	snprintf(today.text, sizeof(today.text), "%u/%u", trigger->today, trigger->max_per_day);
	if (trigger->under_way)
		state = (struct formatted){ "recording" };
	else if (trigger->today >= trigger->max_per_day)
		state = (struct formatted){ "capped" };
	else if (trigger->cooldown_left_ns)
		snprintf(state.text, sizeof(state.text), "in %.20s",
			 format_duration(trigger->cooldown_left_ns).text);
	snprintf(what, sizeof(what), "%s%s%s", trigger->name, trigger->when ? ": " : "",
		 trigger->when ?: "");
	text_make_printable(what);
	printf("  %8" PRIu64 " %10" PRIu64 " %6" PRIu64 " %6" PRIu64 " %7s  %-12s %s\n",
	       count_firings(trigger), trigger->suppressed, trigger->saved, trigger->failed,
	       today.text, state.text, what);
	if (trigger->failure) {
		text_make_printable(trigger->failure);
		printf("  its last snapshot failed: %s\n", trigger->failure);
	}
}

static void
print_periodic(Control__Periodic *periodic)
{
	text_make_printable(periodic->session);
	printf("  %-11s every %s: %" PRIu64 " saved, %" PRIu64 " skipped as idle, %" PRIu64
	       " failed\n",
	       periodic->session, format_duration(periodic->every_ns).text, periodic->saved,
	       periodic->skipped, periodic->failed);
}

void
triggers_print(Control__Triggers *triggers)
{
	if (!triggers)
		return;
	printf("\ntriggers\n  %8s %10s %6s %6s %7s  %-12s %s\n", "FIRED", "SUPPRESSED", "SAVED",
	       "FAILED", "TODAY", "NEXT", "TRIGGER");
	for (size_t i = 0; i < triggers->n_triggers; i++)
		print_trigger(triggers->triggers[i]);
	if (triggers->n_periodic > 0)
		puts("\nperiodic snapshots");
	for (size_t i = 0; i < triggers->n_periodic; i++)
		print_periodic(triggers->periodic[i]);
}

static void
put_trigger(struct json_document *json, const Control__Trigger *trigger)
{
	json_begin_object(json, NULL);
	json_add_string(json, "name", trigger->name);
	json_add_string_or_null(json, "session", trigger->session ?: "");
	json_add_string_or_null(json, "when", trigger->when ?: "");
	json_add_count(json, "fired", count_firings(trigger));
	json_add_count(json, "started", trigger->started);
	json_add_count(json, "joined", trigger->joined);
	json_add_count(json, "suppressed", trigger->suppressed);
	json_add_count(json, "saved", trigger->saved);
	json_add_count(json, "failed", trigger->failed);
	json_add_count(json, "today", trigger->today);
	json_add_count(json, "max_per_day", trigger->max_per_day);
	json_add_seconds(json, "cooldown_left_seconds", trigger->cooldown_left_ns);
	json_add_bool(json, "under_way", trigger->under_way);
	json_add_string_or_null(json, "failure", trigger->failure ?: "");
	json_end_object(json);
}

static void
put_periodic(struct json_document *json, const Control__Periodic *periodic)
{
	json_begin_object(json, NULL);
	json_add_string(json, "session", periodic->session);
	json_add_seconds(json, "every_seconds", periodic->every_ns);
	json_add_count(json, "saved", periodic->saved);
	json_add_count(json, "skipped", periodic->skipped);
	json_add_count(json, "failed", periodic->failed);
	json_end_object(json);
}

void
triggers_put_json(struct json_document *json, const Control__Triggers *triggers)
{
	json_begin_array(json, "triggers");
	for (size_t i = 0; triggers && i < triggers->n_triggers; i++)
		put_trigger(json, triggers->triggers[i]);
	json_end_array(json);
	json_begin_array(json, "periodic");
	for (size_t i = 0; triggers && i < triggers->n_periodic; i++)
		put_periodic(json, triggers->periodic[i]);
	json_end_array(json);
}
