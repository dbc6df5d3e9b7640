/* A run of the daemon is slow beside a parser's, so each mutation should leave a script that works.
 */
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "tests/fuzz/rig/script.h"

#define OPERAND_MAX_BYTES 4096
#define SHORT_REPEAT 8

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
EXPORT size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
EXPORT size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
					size_t other_size, uint8_t *out, size_t max_size,
					unsigned seed);

struct draft {
	struct step steps[2 * STEPS_MAX];
	size_t count;
	unsigned seed;
};

static size_t
pick(struct draft *draft, size_t n_choices)
{
	return (size_t)rand_r(&draft->seed) % n_choices;
}

/* Some steps in a row, at some place. */
static void
insert_some(struct draft *draft, const uint8_t *data, size_t size)
{
	struct step from[STEPS_MAX];
	size_t count = script_split(data, size, from), first, length;
	struct step *place = &draft->steps[pick(draft, draft->count + 1)];

	if (count == 0)
		return;
	first = pick(draft, count);
	length = 1 + pick(draft, 2) * pick(draft, count - first);
	memmove(place + length, place,
		(size_t)(draft->steps + draft->count - place) * sizeof(*place));
	memcpy(place, from + first, length * sizeof(*place));
	draft->count += length;
}

/* A long repeat costs a hundred runs, so few of an input's mutants keep it. */
static size_t
write_out(struct draft *draft, uint8_t *out, size_t max_size)
{
	bool shortens = pick(draft, 32) != 0;
	uint8_t *bytes = malloc(max_size), *at = bytes;
	size_t size;

	for (const struct step *step = draft->steps; bytes && step < draft->steps + draft->count;
	     step++) {
		size = operand_size(step->operand);
		if (sizeof(STEP_SEPARATOR) + size > max_size - (size_t)(at - bytes))
			break;
		at = mempcpy(at, STEP_SEPARATOR, strlen(STEP_SEPARATOR));
		*at++ = (uint8_t)step->letter;
		at = mempcpy(at, step->operand.at, size);
		if (shortens && step->letter == STEP_REPEAT && size >= 2)
			(at - size)[1] = MIN((at - size)[1], SHORT_REPEAT);
	}
	size = (size_t)(at - bytes);
	if (bytes)
		memcpy(out, bytes, size);
	free(bytes);
	return size;
}

static void
mutate_operand(struct operand *operand, uint8_t room[OPERAND_MAX_BYTES], size_t growth)
{
	size_t size = MIN(operand_size(*operand), OPERAND_MAX_BYTES - growth);

	memcpy(room, operand->at, size);
	*operand = (struct operand){ room,
				     room + LLVMFuzzerMutate(room, size, MAX(size + growth, 1)) };
}

size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	struct draft draft = { .seed = seed };
	size_t choice = pick(&draft, 16);
	uint8_t room[OPERAND_MAX_BYTES];
	struct step *step;

	/* This brings in the dictionary's steps. */
	if (choice < 2)
		size = LLVMFuzzerMutate(data, size, max_size);
	draft.count = script_split(data, size, draft.steps);
	if (draft.count == 0)
		return LLVMFuzzerMutate(data, size, max_size);
	step = &draft.steps[pick(&draft, draft.count)];
	if (choice == 2)
		insert_some(&draft, data, size);
	else if (choice == 3)
		memmove(step, step + 1,
			(size_t)(draft.steps + --draft.count - step) * sizeof(*step));
	else if (choice > 3)
		mutate_operand(&step->operand, room, choice % 2 * 128);
	return write_out(&draft, data, max_size);
}

size_t
LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
			  uint8_t *out, size_t max_size, unsigned seed)
{
	struct draft draft = { .seed = seed };

	/* libFuzzer would do this every other time. */
	if (pick(&draft, 4) != 0)
		return 0;
	draft.count = script_split(data, size, draft.steps);
	insert_some(&draft, other, other_size);
	return write_out(&draft, out, max_size);
}
