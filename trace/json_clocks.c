#include "trace/json_clocks.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

static const char *const keys[] = { "boottime_ns", "monotonic_ns", "realtime_ns" };

void
json_clocks_add(struct json_clocks *list, const struct trace_clocks *clocks)
{
	if (!clocks->boottime_ns && !clocks->monotonic_ns && !clocks->realtime_ns)
		return;
	list->count = MIN(list->count + 1, ARRAY_SIZE(list->items));
	list->items[list->count - 1] = *clocks;
}

void
json_clocks_write(const struct json_clocks *list, struct json_lines *lines)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct trace_clocks *clocks = &list->items[i];
		char line[192];

		snprintf(line, sizeof(line),
			 "%s\n{\"%s\":%" PRIu64 ",\"%s\":%" PRIu64 ",\"%s\":%" PRIu64 "}%s",
			 i == 0 ? ",\"" JSON_CLOCKS_KEY "\":[" : ",", keys[0], clocks->boottime_ns,
			 keys[1], clocks->monotonic_ns, keys[2], clocks->realtime_ns,
			 i + 1 == list->count ? "\n]" : "");
		json_lines_raw(lines, line, strlen(line));
	}
}

uint64_t *
json_clock_named(struct trace_clocks *clocks, const char *key, size_t length)
{
	uint64_t *readings[] = { &clocks->boottime_ns, &clocks->monotonic_ns,
				 &clocks->realtime_ns };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (length == strlen(keys[i]) && memcmp(key, keys[i], length) == 0)
			return readings[i];
	return NULL;
}
