#include "cli/miss_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/verdict.h"
#include "metrics/miss_groups.h"

#define GROUPS_SHOWN 12
#define GROUPS_SHOWN_BRIEFLY 4
#define FRAMES_SHOWN 3 /* of a group */

static const char *
refreshes_plural(uint64_t count)
{
	return count == 1 ? "" : "es";
}

static void
print_headline(const struct report *report, const struct missed_frame *miss, FILE *out)
{
	fprintf(out, "frame %" PRIu64 " of %s ", miss->frame,
		shown_name(report->surfaces.items[miss->surface].name).text);
	if (miss->is_dropped)
		fputs("was dropped", out);
	else
		fprintf(out, "missed %" PRIu64 " refresh%s", miss->refreshes,
			refreshes_plural(miss->refreshes));
	fprintf(out, ": %s\n", cause_name(miss->evidence.cause));
}

static void
print_evidence(const struct missed_frame *miss, int indent, FILE *out)
{
	struct evidence_line line = evidence_describe(&miss->evidence);

	if (line.text[0])
		fprintf(out, "%*s%s\n", indent, "", line.text);
}

void
miss_print(const struct report *report, const struct missed_frame *miss, FILE *out)
{
	print_headline(report, miss, out);
	print_evidence(miss, 0, out);
}

static bool
is_in_group(const struct missed_frame *miss, const struct miss_group *group)
{
	/* The report keeps each text once. */
	return miss->evidence.cause == group->cause && miss->state == group->state;
}

static void
print_worst(const struct report *report, const struct miss_group *group, size_t limit, FILE *out)
{
	const struct missed_frame *worst[FRAMES_SHOWN + 1];
	size_t count = 0;

	ARRAY_FOR_EACH (miss, &report->missed) {
		size_t place = count;

		if (!is_in_group(miss, group))
			continue;
		for (; place > 0 && missed_frame_is_worse(miss, worst[place - 1]); place--)
			worst[place] = worst[place - 1];
		worst[place] = miss;
		count = MIN(count + 1, limit);
	}
	for (size_t i = 0; i < count; i++) {
		int indent = fprintf(out, " %8.3fs  ",
				     ((double)worst[i]->ts_ns - (double)report->start_ns) / 1e9);

		print_headline(report, worst[i], out);
		print_evidence(worst[i], indent, out);
	}
}

static void
print_group(const struct miss_group *group, FILE *out)
{
	fprintf(out, "  %s", cause_name(group->cause));
	if (group->state)
		fprintf(out, " in state \"%s\"", shown_name(group->state).text);
	fprintf(out, ": %" PRIu64 " frame%s, %" PRIu64 " refresh%s (%s)\n", group->n_frames,
		text_plural(group->n_frames), group->refreshes, refreshes_plural(group->refreshes),
		cause_meaning(group->cause));
}

static int
print_groups(const struct report *report, size_t max_groups, size_t max_frames, FILE *out)
{
	miss_groups groups;
	int r = miss_groups_find(report, &groups);

	if (r == 0 && groups.count > 0)
		fputs("\nMissed frames by cause, the worst first\n", out);
	for (size_t i = 0; r == 0 && i < MIN(groups.count, max_groups); i++) {
		print_group(&groups.items[i], out);
		print_worst(report, &groups.items[i], max_frames, out);
	}
	if (r == 0 && groups.count > max_groups)
		fprintf(out, "  and %zu more, which 'judder report --json' lists\n",
			groups.count - max_groups);
	free(groups.items);
	return r;
}

int
misses_print(const struct report *report, FILE *out)
{
	return print_groups(report, GROUPS_SHOWN, FRAMES_SHOWN, out);
}

int
misses_print_briefly(const struct report *report, FILE *out)
{
	return print_groups(report, GROUPS_SHOWN_BRIEFLY, 1, out);
}
