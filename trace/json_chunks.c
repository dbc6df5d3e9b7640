#include "trace/json_chunks.h"

#include <string.h>

#include "base/text.h"

/* yajl looks a little past a string that ends with half a surrogate pair. */
#define PADDING 8

int
json_chunks_next(struct json_chunks *chunks, size_t size)
{
	if (ARRAY_RESERVE(&chunks->chunk, size + PADDING) < 0)
		return -ENOMEM;
	for (chunks->chunk.count = 0; chunks->chunk.count < size && !chunks->has_ended;) {
		ssize_t got = chunks->input.read(chunks->input.context,
						 chunks->chunk.items + chunks->chunk.count,
						 size - chunks->chunk.count);

		if (got < 0)
			return (int)got;
		chunks->chunk.count += (size_t)got;
		chunks->has_ended = got == 0;
	}
	memset(chunks->chunk.items + chunks->chunk.count, 0, PADDING);
	if (!chunks->has_begun && memcmp(chunks->chunk.items, UTF8_BOM, strlen(UTF8_BOM)) == 0)
		memset(chunks->chunk.items, ' ', strlen(UTF8_BOM));
	chunks->has_begun = true;
	return 0;
}

void
json_chunks_deinit(struct json_chunks *chunks)
{
	free(chunks->chunk.items);
}
