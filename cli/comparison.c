#include "cli/comparison.h"

#include <math.h>

/* A smaller change gets no mark, however sure it is. */
#define MATTERS_PERCENT 2
#define LAST_SHOWN_STATISTIC STATISTIC_P99

struct comparison
comparison_empty(void)
{
	unsigned shown = (2U << LAST_SHOWN_STATISTIC) - 1;

	return (struct comparison){
		.before = { .label = "OLD", .estimates.wanted = shown },
		.after = { .label = "NEW", .estimates.wanted = shown },
	};
}

void
comparison_deinit(struct comparison *comparison)
{
	side_deinit(&comparison->before);
	side_deinit(&comparison->after);
	free(comparison->rulings.items);
	free(comparison->rows.items);
	free(comparison->only_before.items);
	free(comparison->only_after.items);
	text_list_free(&comparison->warnings);
}

int
comparison_add_rule(struct comparison *comparison, const char *text)
{
	struct ruling ruling = { .rule = rule_parse(text) };

	comparison->before.estimates.wanted |= 1U << ruling.rule.statistic;
	comparison->after.estimates.wanted |= 1U << ruling.rule.statistic;
	return ARRAY_APPEND(&comparison->rulings, ruling);
}

enum metric_unit
row_unit(const struct row *row)
{
	return row->statistic == STATISTIC_COUNT ? METRIC_COUNT : row->metric->unit;
}

const char *
verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_PASS] = "pass",
		[VERDICT_UNSURE] = "unsure",
		[VERDICT_MISSING] = "missing",
		[VERDICT_FAIL] = "fail",
	};

	return names[verdict];
}

const char *
mark_name(enum mark mark)
{
	static const char *const names[] = {
		[MARK_NONE] = "none",
		[MARK_BETTER] = "better",
		[MARK_WORSE] = "worse",
		[MARK_CHANGED] = "changed",
	};

	return names[mark];
}

static enum mark
mark_of(const struct row *row)
{
	int sign = row->change.difference.value > 0 ? 1 : -1;
	int worse_sign = runs_worse_sign(row->metric, row->statistic);

	if (change_exceeds_percent(&row->change, sign, MATTERS_PERCENT) < EVIDENCE_PAST)
		return MARK_NONE;
	if (worse_sign == 0)
		return MARK_CHANGED;
	return sign == worse_sign ? MARK_WORSE : MARK_BETTER;
}

static int
make_row(struct comparison *comparison, const struct runs_metric *before,
	 const struct runs_metric *after, enum statistic statistic, struct row *row)
{
	int r;

	*row = (struct row){ .metric = before, .statistic = statistic };
	r = runs_compare(before, after, statistic, &row->change, &comparison->has_scaled_counts);
	row->mark = mark_of(row);
	return r;
}

static const struct runs_metric *
counterpart(const struct side *side, const struct runs_metric *metric)
{
	const struct runs_metric *other =
		runs_find(&side->estimates, metric->name, strlen(metric->name));

	return other && other->unit == metric->unit && other->is_total == metric->is_total ? other
											   : NULL;
}

static int
add_rows(struct comparison *comparison, const struct runs_metric *before)
{
	const struct runs_metric *after = counterpart(&comparison->after, before);
	enum statistic last = before->is_total ? STATISTIC_AVG : LAST_SHOWN_STATISTIC;

	if (!after)
		return ARRAY_APPEND(&comparison->only_before, before->name);
	for (enum statistic statistic = STATISTIC_AVG; statistic <= last; statistic++) {
		struct row row;

		if (make_row(comparison, before, after, statistic, &row) < 0 ||
		    ARRAY_APPEND(&comparison->rows, row) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int
warn_if_partial(struct comparison *comparison, const struct side *side,
		const struct runs_metric *metric)
{
	if (metric->runs.count == side->runs.count)
		return 0;
	return text_list_add(&comparison->warnings, "only %zu of the %zu runs of %s have %s",
			     metric->runs.count, side->runs.count, side->label, metric->name);
}

static int
apply_rule(struct comparison *comparison, struct ruling *ruling)
{
	static const enum verdict verdicts[] = {
		[EVIDENCE_WITHIN] = VERDICT_PASS,
		[EVIDENCE_WEAK] = VERDICT_UNSURE,
		[EVIDENCE_PAST] = VERDICT_FAIL,
		[EVIDENCE_THROUGHOUT] = VERDICT_FAIL,
	};
	const struct change *change = &ruling->row.change;
	const struct runs_metric *before, *after;
	struct rule *rule = &ruling->rule;

	rule_resolve(rule, &comparison->before.estimates, &comparison->after.estimates);
	before = runs_find(&comparison->before.estimates, rule->name, rule->length);
	after = before ? counterpart(&comparison->after, before)
		       : runs_find(&comparison->after.estimates, rule->name, rule->length);
	if (!before || !after) {
		ruling->verdict = VERDICT_MISSING;
		ruling->absent_in = before ? "NEW" : after ? "OLD" : "both";
		return 0;
	}
	if (make_row(comparison, before, after, rule->statistic, &ruling->row) < 0 ||
	    warn_if_partial(comparison, &comparison->before, before) < 0 ||
	    warn_if_partial(comparison, &comparison->after, after) < 0)
		return -ENOMEM;
	ruling->evidence = rule->is_percent ? change_exceeds_percent(change, rule->sign, rule->size)
					    : change_exceeds(change, rule->sign, rule->size);
	ruling->verdict = verdicts[ruling->evidence];
	return 0;
}

static int
warn_if_differs(struct comparison *comparison, const char *what, const struct side_run *run,
		enum run_trait trait, const char *advice)
{
	const struct side_run *first = &comparison->before.runs.items[0];

	if (!first->traits[trait] || !run->traits[trait] ||
	    strcmp(first->traits[trait], run->traits[trait]) == 0)
		return 0;
	if (text_list_add(&comparison->warnings, "the %s is '%s' in %s but '%s' in %s: %s", what,
			  first->traits[trait], first->path, run->traits[trait], run->path,
			  advice) < 0)
		return -ENOMEM;
	return 1;
}

/* Once for each trait, at the first run that is unlike the very first. */
static int
warn_of_unlike_runs(struct comparison *comparison)
{
	static const char *const texts[N_RUN_TRAITS][2] = {
		[RUN_SOURCE] = { "source", "each measures frames in its own way" },
		[RUN_SURFACE] = { "main surface", "choose one with --surface" },
		[RUN_TIMING] = { "timing", "times of submission are estimates, and do not show "
					   "what reached the screen" },
		[RUN_RENDERER] = { "renderer", "these are different GPUs or drivers" },
		[RUN_SIZE] = { "size", "give both the same --size" },
		[RUN_MSAA] = { "MSAA", "give both the same --msaa" },
		[RUN_BENCH_TIMING] = { "timing of CPU and GPU",
				       "give --no-timing-thread to both or to neither" },
	};

	for (enum run_trait trait = 0; trait < N_RUN_TRAITS; trait++) {
		const char *what = texts[trait][0], *advice = texts[trait][1];
		int r = 0;

		ARRAY_FOR_EACH (run, &comparison->before.runs)
			r = r ? r : warn_if_differs(comparison, what, run, trait, advice);
		ARRAY_FOR_EACH (run, &comparison->after.runs)
			r = r ? r : warn_if_differs(comparison, what, run, trait, advice);
		if (r < 0)
			return r;
	}
	return 0;
}

int
comparison_finish(struct comparison *comparison)
{
	const struct runs_metric *metric;

	if (warn_of_unlike_runs(comparison) < 0)
		return -ENOMEM;
	for (metric = comparison->before.estimates.metrics; metric; metric = metric->hh.next)
		if (add_rows(comparison, metric) < 0)
			return -ENOMEM;
	for (metric = comparison->after.estimates.metrics; metric; metric = metric->hh.next)
		if (!counterpart(&comparison->before, metric) &&
		    ARRAY_APPEND(&comparison->only_after, metric->name) < 0)
			return -ENOMEM;
	ARRAY_FOR_EACH (ruling, &comparison->rulings) {
		if (apply_rule(comparison, ruling) < 0)
			return -ENOMEM;
		comparison->verdict = MAX(comparison->verdict, ruling->verdict);
	}
	return 0;
}
