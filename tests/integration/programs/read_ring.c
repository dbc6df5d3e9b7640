/* Writes a ring file as a trace on stdout, from nothing but what trace/ring/format.h says. */
#include <string.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/io.h"
#include "trace/perfetto_writer.h"
#include "trace/ring/assembler.h"
#include "trace/ring/format.h"

#define PRODUCERS_MAX 64

static int
by_place(const void *a, const void *b)
{
	const struct ring_page *left = a, *right = b;

	if (left->chunk_id != right->chunk_id)
		return left->chunk_id < right->chunk_id ? -1 : 1;
	return (int)left->index - (int)right->index;
}

static int
write_stdout(void *unused, const void *data, size_t size)
{
	return write_all(STDOUT_FILENO, data, size);
}

static void
check(bool condition)
{
	if (!condition)
		abort();
}

static void
add_chunks(struct assembler *assembler, const struct ring_page *pages, size_t count)
{
	static uint8_t chunk[CHUNK_MAX_BYTES];

	for (size_t first = 0, next; first < count; first = next) {
		size_t size = 0;
		bool is_sound = pages[first].chunk_id != 0;

		for (next = first; next < count && pages[next].chunk_id == pages[first].chunk_id;
		     next++) {
			uint32_t used = (uint32_t)pages[next].commit;

			is_sound = is_sound && pages[next].index == next - first &&
				   used <= sizeof(pages->bytes) &&
				   crc32(0, pages[next].bytes, used) == pages[next].commit >> 32;
			if (is_sound)
				memcpy(chunk + size, pages[next].bytes, used);
			size += is_sound ? used : 0;
		}
		check(size == 0 || assembler_add_chunk(assembler, chunk, size) == 0);
	}
}

int
main(int argc, char **argv)
{
	CLEANUP(assembler_freep) struct assembler *assembler = NULL;
	autofclose FILE *file = fopen(argv[argc - 1], "rb");
	autofree struct ring_page *pages = NULL;
	struct ring_file_header header;
	struct trace_sink *sink;
	struct tally tally;

	check(file && fread(&header, sizeof(header), 1, file) == 1);
	check(memcmp(header.magic, RING_MAGIC, 8) == 0 && header.version == RING_VERSION);
	pages = calloc(header.n_pages, header.page_bytes);
	check(pages && fseek(file, header.page_bytes, SEEK_SET) == 0);
	check(fread(pages, header.page_bytes, header.n_pages, file) == header.n_pages);
	qsort(pages, header.n_pages, sizeof(*pages), by_place);

	check(perfetto_writer_new((struct trace_output){ write_stdout, NULL }, &sink) == 0);
	check(sink->clocks(sink, &(struct trace_clocks){ boottime_ns(), monotonic_ns(), 1 }) == 0);
	check(assembler_new(sink, 0, &assembler) == 0);
	add_chunks(assembler, pages, header.n_pages);
	for (uint64_t id = 1; id < PRODUCERS_MAX; id++)
		check(assembler_end_producer(assembler, id, &tally) == 0);
	check(sink->finish(sink) == 0);
	sink->free(sink);
	return 0;
}
