#include "trace/json_flows.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/io.h"

/* A place that a flow passes. */
struct point {
	uint64_t id, ts_ns;
	uint64_t offset; /* of its line, in the temporary file */
	struct json_place place;
	bool ends;
	enum {
		ALONE, /* no arrow leaves or arrives */
		FIRST,
		STEP,
		LAST,
	} role;
};

struct json_flows {
	struct json_lines *lines;
	struct trace_output output;
	struct trace_notes notes;
	const char *directory;
	int fd;
	uint64_t start; /* of the file, in all that `lines` has written */
	struct point *points;
	size_t n_points, capacity;
};

static int
file_failed(const struct json_flows *flows, int error)
{
	trace_note(flows->notes,
		   "flows need a temporary file as large as the output, and the one in %s failed: "
		   "%s; set TMPDIR to another directory",
		   flows->directory, strerror(-error));
	return error;
}

static int
write_file(void *context, const void *data, size_t size)
{
	struct json_flows *flows = context;
	int r = write_all(flows->fd, data, size);

	return r < 0 ? file_failed(flows, r) : 0;
}

static int
open_file(struct json_flows *flows)
{
	const char *directory = getenv("TMPDIR");
	autofree char *path = NULL;

	flows->directory = directory && directory[0] ? directory : "/tmp";
	if (asprintf(&path, "%s/judder-XXXXXX", flows->directory) < 0) {
		path = NULL;
		return -ENOMEM;
	}
	flows->fd = mkostemp(path, O_CLOEXEC);
	if (flows->fd < 0)
		return file_failed(flows, -errno);
	unlink(path);
	return 0;
}

void
json_flows_free(struct json_flows *flows)
{
	if (!flows)
		return;
	closep(&flows->fd);
	free(flows->points);
	free(flows);
}
DEFINE_CLEANUP(struct json_flows *, json_flows_free)

int
json_flows_new(struct json_lines *lines, struct trace_notes notes, struct json_flows **out)
{
	CLEANUP(json_flows_freep) struct json_flows *flows = malloc(sizeof(*flows));
	int r;

	if (!flows)
		return -ENOMEM;
	*flows = (struct json_flows){ lines, lines->output, notes, .fd = -1 };
	r = open_file(flows);
	if (r == 0)
		r = json_lines_flush(lines);
	if (r < 0)
		return r;
	flows->start = lines->flushed;
	lines->output = (struct trace_output){ write_file, flows };
	*out = STEAL(flows);
	return 0;
}

int
json_flows_add(struct json_flows *flows, const struct trace_event *event, struct json_place place)
{
	uint64_t offset = flows->lines->flushed + flows->lines->used - flows->start;

	if (event->n_flows > flows->capacity - flows->n_points) {
		size_t capacity = 2 * flows->capacity + event->n_flows;
		struct point *larger = reallocarray(flows->points, capacity, sizeof(*larger));

		if (!larger)
			return -ENOMEM;
		flows->points = larger;
		flows->capacity = capacity;
	}
	for (size_t i = 0; i < event->n_flows; i++)
		flows->points[flows->n_points++] = (struct point){
			event->flows[i].id,   event->ts_ns, offset, place,
			event->flows[i].ends, ALONE,
		};
	return 0;
}

static int
compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int
by_flow_and_time(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	if (a->id != b->id)
		return compare(a->id, b->id);
	if (a->ts_ns != b->ts_ns)
		return compare(a->ts_ns, b->ts_ns);
	return a->offset != b->offset ? compare(a->offset, b->offset) : compare(a->ends, b->ends);
}

static int
by_offset(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	if (a->offset != b->offset)
		return compare(a->offset, b->offset);
	/* An event may be in one flow twice. */
	return a->id != b->id ? compare(a->id, b->id) : compare(a->role, b->role);
}

/* Numbers the flows afresh, since here an id is not free again once its flow has ended. */
static void
assign_roles(struct point *points, size_t n_points)
{
	uint64_t serial = 0;

	for (size_t first = 0, last; first < n_points; first = last + 1) {
		for (last = first; last + 1 < n_points && !points[last].ends; last++)
			if (points[last + 1].id != points[first].id)
				break;
		if (last == first)
			continue;
		serial++;
		for (size_t i = first; i <= last; i++) {
			points[i].id = serial;
			points[i].role = i == first ? FIRST : points[i].ends ? LAST : STEP;
		}
	}
}

static int
copy_out(struct json_flows *flows, uint64_t *position, uint64_t end)
{
	char data[16 * 1024];

	while (*position < end && flows->lines->error == 0) {
		ssize_t got = pread(flows->fd, data, (size_t)MIN(sizeof(data), end - *position),
				    (off_t)*position);

		if (got <= 0)
			return file_failed(flows, got < 0 ? -errno : -EIO);
		json_lines_raw(flows->lines, data, (size_t)got);
		*position += (uint64_t)got;
	}
	return flows->lines->error;
}

static int
write_point(struct json_lines *lines, const struct point *point)
{
	static const char *const phases[] = { [FIRST] = "s", [STEP] = "t", [LAST] = "f" };

	json_line_open(lines, phases[point->role], point->ts_ns, point->place);
	json_put_string(lines, "cat", "flow");
	json_put_string(lines, "name", "flow");
	json_put_id(lines, "id", point->id);
	/* Without this, the arrow would end at the thread's next span. */
	if (point->ends)
		json_put_string(lines, "bp", "e");
	return json_line_close(lines);
}

int
json_flows_finish(struct json_flows *flows)
{
	int r = json_lines_flush(flows->lines);
	uint64_t position = 0, size = flows->lines->flushed - flows->start;

	flows->lines->output = flows->output;
	qsort(flows->points, flows->n_points, sizeof(*flows->points), by_flow_and_time);
	assign_roles(flows->points, flows->n_points);
	qsort(flows->points, flows->n_points, sizeof(*flows->points), by_offset);
	for (size_t i = 0; r == 0 && i < flows->n_points; i++) {
		if (flows->points[i].role == ALONE)
			continue;
		r = copy_out(flows, &position, flows->points[i].offset);
		if (r == 0)
			r = write_point(flows->lines, &flows->points[i]);
	}
	return r < 0 ? r : copy_out(flows, &position, size);
}
