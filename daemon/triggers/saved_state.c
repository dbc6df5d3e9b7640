/*
 * What triggers keep over a restart. After the header, each has a line: its counts, its allowance,
 * a tab and its name. A suppressed firing is no reason to write it.
 */
#include <inttypes.h>
#include <string.h>
#include <utlist.h>

#include "daemon/store/state_file.h"
#include "daemon/store/store.h"
#include "daemon/triggers/trigger.h"

#define SECTION "triggers"
#define HEADER "judder triggers 1\n"

static bool
load_line(struct triggers *triggers, char *line)
{
	const char *numbers = strsep(&line, "\t");
	struct allowance allowance;
	struct trigger *trigger;
	uint64_t counts[5];

	numbers = state_parse_numbers(numbers, counts, ARRAY_SIZE(counts));
	if (!line || !allowance_parse(numbers, store_age_ns(triggers->daemon), &allowance))
		return false;
	trigger = trigger_find(triggers, line);
	if (trigger) {
		trigger->counts = (struct trigger_counts){ counts[0], counts[1], counts[2],
							   counts[3], counts[4] };
		trigger->allowance = allowance;
	}
	return true;
}

void
saved_state_load(struct triggers *triggers)
{
	autofree char *text = store_load_state(triggers->daemon, SECTION);
	bool is_whole;
	char *rest;

	if (!text)
		return;
	is_whole = strncmp(text, HEADER, strlen(HEADER)) == 0;
	rest = is_whole ? text + strlen(HEADER) : NULL;
	while (rest && *rest)
		is_whole &= load_line(triggers, strsep(&rest, "\n"));
	if (!is_whole)
		log_warning(
			"the triggers' saved state in %s is damaged or of a later version; some "
			"cooldowns and counts start anew",
			triggers->daemon->state_dir);
}

void
saved_state_update(struct triggers *triggers)
{
	autofree char *text = NULL;
	const struct trigger *trigger;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return;
	fputs(HEADER, out);
	DL_FOREACH (triggers->list, trigger) {
		const struct trigger_counts *counts = &trigger->counts;

		if (!counts->started && !counts->joined && !counts->suppressed)
			continue;
		fprintf(out, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " ",
			counts->started, counts->joined, counts->suppressed, counts->saved,
			counts->failed);
		allowance_print(&trigger->allowance, out);
		fprintf(out, "\t%s\n", trigger->config.name);
	}
	if (fclose(out) == 0 && size > strlen(HEADER))
		store_save_state(triggers->daemon, SECTION, text);
}
