#include "cli/compare_rule.h"

#include <math.h>
#include <strings.h>

#include "cli/options.h"

#define EXAMPLES "such as 'frame_time.p99>+10%%', 'fps<-5%%' or 'frames_dropped>+3'"
#define refuse(rule, format, ...) \
	usage_error("--fail-on '%s': " format, (rule)->text, ##__VA_ARGS__)

static const char *
skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

static size_t
trimmed_length(const char *text, size_t length)
{
	while (length > 0 && strchr(" \t", text[length - 1]))
		length--;
	return length;
}

static bool
is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

static void
parse_subject(struct rule *rule, const char *end)
{
	const char *dot;

	rule->name = skip_spaces(rule->text);
	rule->length = trimmed_length(rule->name, (size_t)(end - rule->name));
	rule->subject_length = rule->length;
	dot = memrchr(rule->name, '.', rule->length);
	for (enum statistic i = 0; dot && i < N_STATISTICS; i++) {
		if (is_word(dot + 1, (size_t)(rule->name + rule->subject_length - dot - 1),
			    statistic_name(i))) {
			rule->statistic = i;
			rule->length = (size_t)(dot - rule->name);
		}
	}
	if (rule->length == 0)
		refuse(rule, "it names no metric; give a rule " EXAMPLES);
}

static void
parse_unit(struct rule *rule, const char *text)
{
	static const struct {
		const char *name;
		enum metric_unit unit;
		double scale;
	} units[] = {
		{ "s", METRIC_MS, 1e3 },   { "ms", METRIC_MS, 1 },    { "us", METRIC_MS, 1e-3 },
		{ "µs", METRIC_MS, 1e-3 }, { "ns", METRIC_MS, 1e-6 }, { "fps", METRIC_FPS, 1 },
	};
	size_t length = trimmed_length(text, strlen(text));

	rule->is_percent = is_word(text, length, "%");
	if (length == 0 || rule->is_percent)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (is_word(text, length, units[i].name)) {
			rule->has_unit = true;
			rule->unit = units[i].unit;
			rule->size *= units[i].scale;
			return;
		}
	}
	refuse(rule,
	       "'%s' is no unit; use %%, s, ms, us, ns, fps or none, and an option for each rule",
	       text);
}

static void
parse_threshold(struct rule *rule, const char *comparison)
{
	const char *sign = skip_spaces(comparison + 1), *number;
	char wanted = *comparison == '>' ? '+' : '-', *end;

	if (*sign == '=')
		refuse(rule, "use %c without =", *comparison);
	if (*sign != wanted)
		refuse(rule,
		       "%c must be followed by %c, as a rule limits the change from OLD: >+N fails "
		       "on a rise of more than N, and <-N on a fall",
		       *comparison, wanted);
	rule->sign = wanted == '+' ? 1 : -1;
	number = skip_spaces(sign + 1);
	rule->size = strtod(number, &end);
	if (end == number || end != number + strspn(number, "0123456789.") || !isfinite(rule->size))
		refuse(rule, "a number such as 10 or 0.5 must follow %c%c", *comparison, wanted);
	parse_unit(rule, skip_spaces(end));
}

struct rule
rule_parse(const char *text)
{
	struct rule rule = { .text = text };
	const char *comparison = NULL;

	/* The last, since a span's name may have them too. */
	for (const char *at = text; *at; at++)
		if (*at == '<' || *at == '>')
			comparison = at;
	if (!comparison)
		refuse(&rule,
		       "it has no > or <; give a rule " EXAMPLES ", in quotes for the shell");
	parse_subject(&rule, comparison);
	parse_threshold(&rule, comparison);
	return rule;
}

static const struct runs_metric *
find_either(const struct runs *before, const struct runs *after, const char *name, size_t length)
{
	const struct runs_metric *metric = runs_find(before, name, length);

	return metric ? metric : runs_find(after, name, length);
}

static void
check_statistic_exists(const struct rule *rule, const struct runs *before, const struct runs *after)
{
	for (size_t dot = 0; dot < rule->length; dot++) {
		const char *rest = rule->name + dot + 1;

		if (rule->name[dot] == '.' && rule->length == rule->subject_length &&
		    find_either(before, after, rule->name, dot))
			refuse(rule,
			       "'%.*s' is no statistic; use avg, median, p95, p99, min, max, "
			       "stddev "
			       "or count",
			       (int)(rule->length - dot - 1), rest);
	}
}

static void
check_fits(const struct rule *rule, const struct runs_metric *metric)
{
	enum metric_unit unit = rule->statistic == STATISTIC_COUNT ? METRIC_COUNT : metric->unit;

	if (metric->is_total && rule->statistic != STATISTIC_AVG)
		refuse(rule, "%s is one value for a whole run; leave out '.%s'", metric->name,
		       statistic_name(rule->statistic));
	if (rule->has_unit && unit == METRIC_COUNT)
		refuse(rule, "that is a count; use %% or no unit");
	if (rule->has_unit && rule->unit != unit)
		refuse(rule, "%s is in %s; use that, or %%", metric->name, metric_unit_name(unit));
}

void
rule_resolve(struct rule *rule, const struct runs *before, const struct runs *after)
{
	const struct runs_metric *metric = find_either(before, after, rule->name, rule->length);

	if (!metric) {
		/* What looked like a statistic may be the end of a name. */
		metric = find_either(before, after, rule->name, rule->subject_length);
		if (metric) {
			rule->length = rule->subject_length;
			rule->statistic = STATISTIC_AVG;
		}
	}
	if (metric)
		check_fits(rule, metric);
	else
		check_statistic_exists(rule, before, after);
}
