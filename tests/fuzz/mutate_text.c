/* Changes text a number or a line at a time. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "tests/fuzz/mutate.h"

struct text {
	uint8_t *data;
	size_t size, max_size;
};

static void
replace(struct text *text, size_t start, size_t end, const void *with, size_t length)
{
	if (text->size - (end - start) + length > text->max_size)
		return;
	memmove(text->data + start + length, text->data + end, text->size - end);
	memmove(text->data + start, with, length);
	text->size += length - (end - start);
}

static void
change_number(struct text *text, unsigned *seed)
{
	static const char *const odd[] = { "1e308", "-1e308", "1e-320", "1e999", "1e-9", "-0.0",
					   "1e18",  "9e12",   "1e160",  "0.5",   "nan",  "null" };
	size_t start = pick(seed, text->size), end;
	uint64_t edge = pick_edge(seed);
	char number[32];

	while (start < text->size && !isdigit(text->data[start]))
		start++;
	while (start > 0 && isdigit(text->data[start - 1]))
		start--;
	for (end = start; end < text->size && strchr("0123456789.", text->data[end] ?: ' ');)
		end++;
	switch (pick(seed, 5)) {
	case 0:
		snprintf(number, sizeof(number), "%s", odd[pick(seed, ARRAY_SIZE(odd))]);
		break;
	case 1:
		snprintf(number, sizeof(number), "%" PRIu64, edge);
		break;
	case 2: /* as microseconds or milliseconds of that many nanoseconds */
		snprintf(number, sizeof(number), "%" PRId64,
			 (int64_t)edge / (pick(seed, 2) ? 1000 : 1000000));
		break;
	default:
		snprintf(number, sizeof(number), "%" PRId64, (int64_t)edge);
	}
	replace(text, start, end, number, strlen(number));
}

static void
repeat_or_drop_line(struct text *text, unsigned *seed)
{
	size_t start = pick(seed, text->size), end = start;

	while (start > 0 && text->data[start - 1] != '\n')
		start--;
	while (end < text->size && text->data[end++] != '\n')
		;
	if (pick(seed, 2))
		replace(text, start, end, "", 0);
	else
		replace(text, end, end, text->data + start, end - start);
}

size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	struct text text = { data, size, max_size };
	size_t choice = pick(&seed, 8);

	if (size == 0 || choice < 3)
		return LLVMFuzzerMutate(data, size, max_size);
	(choice < 7 ? change_number : repeat_or_drop_line)(&text, &seed);
	return text.size ? text.size : LLVMFuzzerMutate(data, 0, max_size);
}
