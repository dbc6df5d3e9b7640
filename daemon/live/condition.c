#include "daemon/live/condition.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/units.h"

#define MISSED_FRAMES_MAX 1000
#define PERIOD_MAX_NS NS_PER_HOUR

enum limit_kind {
	LIMIT_NONE,
	LIMIT_LENGTH,
	LIMIT_COUNT,
	LIMIT_RATE,
	LIMIT_ANY
};

struct subject {
	const char *name, *example;
	enum condition_kind kind;
	enum limit_kind limit;
	const char *period_word; /* NULL if it takes no period */
	uint64_t default_period_ns;
	const char *pattern; /* "" if the condition gives one */
};

#define LENGTH(name, example)                                                      \
	{                                                                          \
		name, example, CONDITION_FRAME_LENGTH, LIMIT_LENGTH, NULL, 0, NULL \
	}

static const struct subject subjects[] = {
	[LENGTH_FRAME_TIME] = LENGTH("frame_time", "> 50ms"),
	[LENGTH_CPU_TIME] = LENGTH("cpu_time", "> 20ms"),
	[LENGTH_GPU_TIME] = LENGTH("gpu_time", "> 20ms"),
	[LENGTH_UNACCOUNTED] = LENGTH("unaccounted", "> 20ms"),
	[LENGTH_SUBMIT_TO_GPU_FINISH] = LENGTH("submit_to_gpu_finish", "> 30ms"),
	[LENGTH_DISPLAY_LATENCY] = LENGTH("display_latency", "> 100ms"),
	[LENGTH_TARGET_TO_DISPLAY] = LENGTH("target_to_display", "> 30ms"),
	[LENGTH_SUBMIT_TO_LATCH] = LENGTH("submit_to_latch", "> 30ms"),
	[LENGTH_LATCH_TO_DISPLAY] = LENGTH("latch_to_display", "> 30ms"),
	{ "missed_frames", ">= 5 in 2s", CONDITION_MISSED_FRAMES, LIMIT_COUNT, "in", NS_PER_S,
	  NULL },
	{ "fps", "< 24 for 3s", CONDITION_FPS, LIMIT_RATE, "for", NS_PER_S, NULL },
	{ "unfinished_frame", "> 2s", CONDITION_UNFINISHED_FRAME, LIMIT_LENGTH, NULL, 0, NULL },
	{ "span", "\"decode\" > 20ms", CONDITION_SPAN, LIMIT_LENGTH, NULL, 0, "" },
	{ "counter", "\"GPU temperature\" > 90 for 10s", CONDITION_COUNTER, LIMIT_ANY, "for", 0,
	  "" },
	{ "throttled", "for 5s", CONDITION_COUNTER, LIMIT_NONE, "for", 0,
	  CONDITION_THROTTLED_COUNTER },
	{ "producer_died", "", CONDITION_PRODUCER_DIED, LIMIT_NONE, NULL, 0, NULL },
};

const char *
frame_length_name(enum frame_length length)
{
	return subjects[length].name;
}

static char *
skip_spaces(char *text)
{
	return text + strspn(text, " \t");
}

static void
trim_end(char *text)
{
	for (size_t length = strlen(text); length > 0 && isblank((unsigned char)text[length - 1]);)
		text[--length] = '\0';
}

static const struct subject *
take_subject(char **text)
{
	size_t length = strcspn(*text, " \t<>=\"'");

	for (const struct subject *subject = subjects; subject < subjects + ARRAY_SIZE(subjects);
	     subject++) {
		if (strlen(subject->name) == length &&
		    strncasecmp(subject->name, *text, length) == 0) {
			*text = skip_spaces(*text + length);
			return subject;
		}
	}
	return NULL;
}

/* Quotes are needed only around a name that holds a comparison's characters. */
static bool
take_pattern(char **text, struct condition *condition)
{
	bool is_quoted = **text == '"' || **text == '\'';
	char *start = *text + is_quoted;
	char *end = is_quoted ? strchr(start, **text) : start + strcspn(start, "<>=");

	if (!end)
		return false;
	memcpy(condition->pattern, start, (size_t)(end - start));
	if (!is_quoted)
		trim_end(condition->pattern);
	*text = skip_spaces(end + is_quoted);
	return condition->pattern[0] != '\0';
}

/* Ends `text` before the word, and gives what follows it, or NULL. */
static char *
split_at_word(char *text, const char *word)
{
	size_t length = strlen(word);

	for (char *at = text; *at; at++) {
		if ((at == text || isblank((unsigned char)at[-1])) &&
		    strncasecmp(at, word, length) == 0 && isblank((unsigned char)at[length])) {
			*at = '\0';
			trim_end(text);
			return skip_spaces(at + length);
		}
	}
	return NULL;
}

static bool
ends_with_unit(const char *text)
{
	return *text && isalpha((unsigned char)text[strlen(text) - 1]);
}

static const char *
read_number(char *text, enum limit_kind kind, double *limit)
{
	uint64_t whole;
	char *end;

	if (kind == LIMIT_LENGTH) {
		/* Elsewhere a bare number is seconds, which nobody means by "frame_time > 50". */
		if (!ends_with_unit(text) || parse_duration(text, &whole) < 0)
			return "the limit must be a duration with its unit";
		*limit = (double)whole;
		return NULL;
	}
	if (kind == LIMIT_ANY && ends_with_unit(text) && parse_size(text, &whole) == 0) {
		*limit = (double)whole;
		return NULL;
	}
	*limit = strtod(text, &end);
	if (end == text || !isfinite(*limit) ||
	    (*end && (kind != LIMIT_ANY || strcmp(skip_spaces(end), "%") != 0)))
		return "the limit must be a number";
	if (kind == LIMIT_COUNT &&
	    (*limit < 0 || *limit > MISSED_FRAMES_MAX || *limit != (int)*limit))
		return "the limit must be a whole number up to 1000";
	return kind == LIMIT_RATE && *limit <= 0 ? "the limit must be above 0" : NULL;
}

static const char *
read_comparison(char *text, const struct subject *subject, struct condition *condition)
{
	const char *problem;

	if (subject->limit == LIMIT_NONE)
		return *text ? "it takes no comparison" : NULL;
	condition->is_below = *text == '<';
	if (subject->limit == LIMIT_RATE && *text != '<')
		return "it needs < or <=";
	if (subject->limit == LIMIT_ANY && *text != '<' && *text != '>')
		return "it needs <, <=, > or >=";
	if (subject->limit < LIMIT_RATE && *text != '>')
		return "it needs > or >=";
	condition->includes_limit = text[1] == '=';
	problem = read_number(skip_spaces(text + 1 + condition->includes_limit), subject->limit,
			      &condition->limit);
	if (!problem && subject->limit < LIMIT_RATE && condition_is_met(condition, 0))
		return "it would always hold";
	return problem;
}

static const char *
read_rest(char *text, const struct subject *subject, struct condition *condition)
{
	const char *period;

	if (subject->pattern && subject->pattern[0])
		text_copy(condition->pattern, sizeof(condition->pattern), subject->pattern);
	else if (subject->pattern && !take_pattern(&text, condition))
		return "it needs a name";
	condition->period_ns = subject->default_period_ns;
	period = subject->period_word ? split_at_word(text, subject->period_word) : NULL;
	if (period && (parse_duration(period, &condition->period_ns) < 0 ||
		       condition->period_ns < NS_PER_MS || condition->period_ns > PERIOD_MAX_NS))
		return "the period must be a duration from 1ms to 1h";
	return read_comparison(text, subject, condition);
}

static void
list_subjects(char *problem, size_t size)
{
	size_t length = (size_t)snprintf(
		problem, size, "expected a condition, such as 'frame_time > 50ms', on one of");

	for (size_t i = 0; i < ARRAY_SIZE(subjects) && length < size; i++)
		length += (size_t)snprintf(problem + length, size - length, "%s %s", i ? "," : "",
					   subjects[i].name);
}

int
condition_parse(const char *text, struct condition *out, char *problem, size_t problem_size)
{
	char copy[CONDITION_TEXT_MAX + 1], *rest = copy;
	const struct subject *subject;
	const char *rule;

	if (strlen(text) > CONDITION_TEXT_MAX) {
		snprintf(problem, problem_size, "it is at most %d bytes", CONDITION_TEXT_MAX);
		return -EINVAL;
	}
	memset(out, 0, sizeof(*out));
	text_copy(out->text, sizeof(out->text), text);
	text_copy(copy, sizeof(copy), text);
	subject = take_subject(&rest);
	if (!subject) {
		list_subjects(problem, problem_size);
		return -EINVAL;
	}
	out->kind = subject->kind;
	if (subject->kind == CONDITION_FRAME_LENGTH)
		out->length = (enum frame_length)(subject - subjects);
	rule = read_rest(rest, subject, out);
	if (rule)
		snprintf(problem, problem_size, "%s, as in '%s%s%s'", rule, subject->name,
			 subject->example[0] ? " " : "", subject->example);
	return rule ? -EINVAL : 0;
}
