#include "tests/fuzz/rig/read_back.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/frame_events.h"
#include "base/io.h"
#include "tests/fuzz/fuzz.h"
#include "trace/perfetto_reader.h"

struct reading {
	struct trace_sink sink;
	int fd, copy_fd;
	bool has_ending;
};

static ssize_t
read_more(void *context, void *data, size_t size)
{
	struct reading *reading = context;
	ssize_t got = read(reading->fd, data, size);

	REQUIRE(got >= 0);
	REQUIRE(reading->copy_fd < 0 || write_all(reading->copy_fd, data, (size_t)got) == 0);
	return got;
}

static int
take_header(struct trace_sink *sink, const struct trace_header *header)
{
	return 0;
}

static int
take_clocks(struct trace_sink *sink, const struct trace_clocks *clocks)
{
	return 0;
}

static int
take_track(struct trace_sink *sink, const struct trace_track *track)
{
	return 0;
}

static int
take_event(struct trace_sink *sink, const struct trace_event *event)
{
	CONTAINER_OF(sink, struct reading, sink)->has_ending |=
		strcmp(event->category, CATEGORY_JUDDER) == 0 &&
		strcmp(event->name, "snapshot") == 0;
	return 0;
}

static int
flush(struct trace_sink *sink)
{
	return 0;
}

static void
refuse_note(void *context, const char *text)
{
	fuzz_fail(__FILE__, __LINE__, text);
}

void
read_back(int fd)
{
	const char *copy = getenv("FUZZ_KEEP_TRACE");
	autoclose int copy_fd =
		copy ? open(copy, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
	struct reading reading = { .sink = { .header = take_header,
					     .clocks = take_clocks,
					     .track = take_track,
					     .event = take_event,
					     .flush = flush },
				   .fd = fd,
				   .copy_fd = copy_fd };

	REQUIRE(lseek(fd, 0, SEEK_SET) == 0 && (!copy || copy_fd >= 0));
	REQUIRE(perfetto_read((struct trace_input){ read_more, &reading }, &reading.sink,
			      (struct trace_notes){ refuse_note, NULL }) == 0);
	REQUIRE(reading.has_ending);
}
