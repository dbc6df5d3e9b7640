/* A trigger's `when`. judder.conf(5) has the grammar. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CONDITION_TEXT_MAX 255
#define CONDITION_THROTTLED_COUNTER "GPU throttled"

enum condition_kind {
	CONDITION_NONE,
	CONDITION_FRAME_LENGTH,     /* frame_time > 50ms, and each frame's other lengths */
	CONDITION_MISSED_FRAMES,    /* missed_frames >= 5 in 2s */
	CONDITION_FPS,              /* fps < 24 for 3s */
	CONDITION_UNFINISHED_FRAME, /* unfinished_frame > 2s */
	CONDITION_SPAN,             /* span "decode" > 20ms */
	CONDITION_COUNTER,          /* counter "GPU temperature*" > 90 for 10s; throttled for 5s */
	CONDITION_PRODUCER_DIED,    /* producer_died */
};

enum frame_length {
	LENGTH_FRAME_TIME,
	LENGTH_CPU_TIME,
	LENGTH_GPU_TIME,
	LENGTH_UNACCOUNTED,
	LENGTH_SUBMIT_TO_GPU_FINISH,
	LENGTH_DISPLAY_LATENCY,
	LENGTH_TARGET_TO_DISPLAY,
	LENGTH_SUBMIT_TO_LATCH,
	LENGTH_LATCH_TO_DISPLAY,
};

struct condition {
	enum condition_kind kind;
	enum frame_length length;
	char pattern[CONDITION_TEXT_MAX + 1]; /* of a span's or a counter's name */
	bool is_below, includes_limit;
	double limit;       /* a length's is in ns */
	uint64_t period_ns; /* after "in" or "for" */
	char text[CONDITION_TEXT_MAX + 1];
};

/* Returns 0, or -EINVAL with the rule that the text breaks. */
int condition_parse(const char *text, struct condition *out, char *problem, size_t problem_size);

const char *frame_length_name(enum frame_length length);

static inline bool
condition_is_met(const struct condition *condition, double value)
{
	if (value == condition->limit)
		return condition->includes_limit;
	return condition->is_below ? value < condition->limit : value > condition->limit;
}

/* An unfinished frame has no cause yet. */
static inline bool
condition_can_have_causes(const struct condition *condition)
{
	return condition->kind >= CONDITION_FRAME_LENGTH && condition->kind <= CONDITION_FPS;
}

static inline bool
condition_is_about_frames(const struct condition *condition)
{
	return condition->kind >= CONDITION_FRAME_LENGTH &&
	       condition->kind <= CONDITION_UNFINISHED_FRAME;
}
