#include "tests/fuzz/rig/script.h"

#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/varint.h"

/* Enough to fill the frame engine's windows. */
#define REPEATED_STEPS_MAX 4096

static uint64_t n_rounds;

uint8_t
take_byte(struct operand *operand)
{
	return operand->at < operand->end ? *operand->at++ : 0;
}

static uint64_t
take_varint(struct operand *operand)
{
	uint64_t value = 0;

	if (!varint_get(&operand->at, operand->end, &value))
		operand->at = operand->end;
	return value;
}

uint64_t
take_number(struct operand *operand)
{
	enum number_form form = take_byte(operand) % N_NUMBER_FORMS;
	uint64_t value = take_varint(operand);

	switch (form) {
	case NUMBER_US_AGO:
		return monotonic_ns() - value * NS_PER_US;
	case NUMBER_US_AHEAD:
		return monotonic_ns() + value * NS_PER_US;
	case NUMBER_PLUS_ROUND:
		return value + n_rounds;
	case NUMBER_TIMES_ROUND:
		return value * n_rounds;
	case NUMBER_INVERTED:
		return ~value;
	case NUMBER_BELOW_POWER_OF_TWO:
		return (UINT64_C(1) << value % 64) - value / 64;
	case NUMBER_AS_DOUBLE:
		memcpy(&value, &(double){ (double)value }, sizeof(value));
		return value;
	default:
		return value;
	}
}

struct operand_text
take_text(struct operand *operand)
{
	struct operand_text out = { .length = take_byte(operand) };

	out.length = (uint16_t)MIN(out.length, operand_size(*operand));
	memcpy(out.text, operand->at, out.length);
	operand->at += out.length;
	if (out.text[0] == '#')
		out.text[0] = (char)('!' + n_rounds % ('~' - '!'));
	return out;
}

size_t
script_split(const uint8_t *data, size_t size, struct step steps[STEPS_MAX])
{
	const size_t length = strlen(STEP_SEPARATOR);
	const uint8_t *at = memmem(data, size, STEP_SEPARATOR, length), *end = data + size;
	size_t count = 0;

	while (at && at + length < end && count < STEPS_MAX) {
		const uint8_t *operand = at + length + 1;

		at = memmem(operand, (size_t)(end - operand), STEP_SEPARATOR, length);
		steps[count++] = (struct step){ (char)operand[-1], { operand, at ? at : end } };
	}
	return count;
}

static void
run_step(const struct step *step, const struct step_kind *kind)
{
	for (; kind->letter; kind++)
		if (kind->letter == step->letter)
			kind->run(step->operand);
}

void
script_run(const uint8_t *data, size_t size, const struct step_kind *kinds)
{
	struct step steps[STEPS_MAX];
	size_t count = script_split(data, size, steps), budget = REPEATED_STEPS_MAX;

	n_rounds = 0;
	for (size_t i = 0; i < count; i++) {
		struct operand operand = steps[i].operand;
		size_t length = take_byte(&operand);
		uint64_t times = steps[i].letter == STEP_REPEAT ? take_varint(&operand) : 0;

		run_step(&steps[i], kinds);
		for (length = MIN(length, i); times > 0 && length > 0 && length <= budget;
		     times--) {
			budget -= length;
			n_rounds++;
			for (size_t j = i - length; j < i; j++)
				run_step(&steps[j], kinds);
		}
	}
}
