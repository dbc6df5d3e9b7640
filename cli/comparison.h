/* What `judder compare` found, for each of its forms to show. */
#pragma once

#include "base/json_document.h"
#include "cli/compare_rule.h"
#include "cli/compare_side.h"

/* In rising order of weight. A comparison's verdict is the highest of its rules'. */
enum verdict {
	VERDICT_PASS,
	VERDICT_UNSURE, /* past the threshold, but perhaps by chance */
	VERDICT_MISSING,
	VERDICT_FAIL,
};

#define UNSURE_ADVICE "The evidence is too weak to fail on: give three or more runs a side"

enum mark {
	MARK_NONE,
	MARK_BETTER,
	MARK_WORSE,
	MARK_CHANGED, /* of a metric that has no good direction */
};

struct row {
	const struct runs_metric *metric; /* the old side's */
	enum statistic statistic;
	struct change change;
	enum mark mark;
};

struct ruling {
	struct rule rule;
	enum verdict verdict;
	enum change_evidence evidence;
	struct row row;        /* unless it is missing */
	const char *absent_in; /* if it is: "OLD", "NEW" or "both" */
};

struct comparison {
	struct side before, after;
	ARRAY_OF(struct ruling) rulings;
	ARRAY_OF(struct row) rows;
	ARRAY_OF(const char *) only_before, only_after; /* names of metrics */
	enum verdict verdict;
	bool has_scaled_counts;
	text_list warnings;
};

/* Before the sides are read. Both give 0 or -ENOMEM, and may end in a usage error. */
int comparison_add_rule(struct comparison *comparison, const char *text);

/* Once they are. */
int comparison_finish(struct comparison *comparison);

struct comparison comparison_empty(void);
void comparison_deinit(struct comparison *comparison);

enum metric_unit row_unit(const struct row *row);

/* The words of the JSON. */
const char *verdict_name(enum verdict verdict);
const char *mark_name(enum mark mark);

/* The members of the JSON form. */
void comparison_add_json(struct json_document *json, const struct comparison *comparison);

/* As the report's formats do, these leave write errors in `out`. */
int comparison_write_text(const struct comparison *comparison, FILE *out);
int comparison_write_json(const struct comparison *comparison, FILE *out);
