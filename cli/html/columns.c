#include "cli/html/columns.h"

#include <math.h>

#include "base/macros.h"
#include "base/varint.h"

/* So that the code of any difference is exact as a JavaScript number. */
#define MOST_STEPS 0x1p50

size_t
columns_size(const struct page *page)
{
	return (size_t)MAX(ftello(page->columns.stream), 0);
}

struct column
column_begin(struct page *page, double step)
{
	return (struct column){ .page = page, .step = step, .start = columns_size(page) };
}

void
column_add(struct column *column, size_t row, double value)
{
	uint8_t bytes[3 * VARINT_MAX_BYTES], *end = bytes;
	int64_t steps;

	if (!isfinite(value))
		return;
	steps = llround(MIN(MAX(value / column->step, -MOST_STEPS), MOST_STEPS));
	if (row > column->next_row)
		end = varint_put(varint_put(end, 0), row - column->next_row);
	end = varint_put(end, zigzag_encode(steps - column->last) + 1);
	for (const uint8_t *byte = bytes; byte < end; byte++)
		putc_unlocked(*byte, column->page->columns.stream);
	column->last = steps;
	column->next_row = row + 1;
}

void
column_end(const struct column *column, const char *key)
{
	struct json_document *json = column->page->json;

	json_begin_object(json, key);
	json_add_count(json, "at", column->start);
	json_add_count(json, "size", columns_size(column->page) - column->start);
	json_add_number(json, "step", column->step);
	json_end_object(json);
}
