/* The rules of --fail-on: METRIC[.STAT] and then >+N or <-N, in percent or the metric's unit. */
#pragma once

#include "metrics/runs.h"

struct rule {
	const char *text;
	const char *name; /* the metric's; not terminated */
	size_t length;
	size_t subject_length; /* with the statistic, if one was given */
	enum statistic statistic;
	int sign;
	double size; /* in percent, or the unit that reports use */
	bool is_percent, has_unit;
	enum metric_unit unit;
};

/* `text` must outlive the rule. A bad one is a usage error. */
struct rule rule_parse(const char *text);

/*
 * Settles which of the runs' metrics the rule means. A usage error if it cannot apply to that
 * metric; no error if there is none.
 */
void rule_resolve(struct rule *rule, const struct runs *before, const struct runs *after);
