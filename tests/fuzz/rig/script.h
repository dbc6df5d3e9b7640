/*
 * An input that is a list of steps. Each is "\n@", a letter and its operand, which runs up to the
 * next step, so that a mutation need not mend any length. An unknown letter does nothing.
 *
 * The step `*` has a byte N and a plain varint: it runs the N steps before it that many times more.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STEP_SEPARATOR "\n@"
#define STEP_REPEAT '*'
#define STEPS_MAX 512

struct operand {
	const uint8_t *at, *end;
};

struct step {
	char letter;
	struct operand operand;
};

/* Gives their number. */
size_t script_split(const uint8_t *data, size_t size, struct step steps[STEPS_MAX]);

struct step_kind {
	char letter;
	void (*run)(struct operand operand);
};

/* `kinds` ends with one that has no letter. */
void script_run(const uint8_t *data, size_t size, const struct step_kind *kinds);

static inline size_t
operand_size(struct operand operand)
{
	return (size_t)(operand.end - operand.at);
}

/* These take from its front, and give zeros past its end. */

uint8_t take_byte(struct operand *operand);

/* A byte of enum number_form, and a varint. */
uint64_t take_number(struct operand *operand);

enum number_form {
	NUMBER_PLAIN,
	NUMBER_US_AGO, /* a time on the monotonic clock, as is the next */
	NUMBER_US_AHEAD,
	NUMBER_PLUS_ROUND, /* how many repeats there have been so far */
	NUMBER_TIMES_ROUND,
	NUMBER_INVERTED,
	NUMBER_BELOW_POWER_OF_TWO,
	NUMBER_AS_DOUBLE,
	N_NUMBER_FORMS,
};

struct operand_text {
	char text[256];
	uint16_t length;
};

/* A byte of length, and the text. A '#' at its start stands for a letter that goes by the round. */
struct operand_text take_text(struct operand *operand);
