/*
 * The kernel's own events about GPU jobs, fence waits and vblanks.
 *
 * While events flow they are read in batches. After a quiet second the next event wakes us, so that
 * neither a burst overflows the buffer nor a short-lived process is gone before we ask its name.
 */
#include <inttypes.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/cleanup.h"
#include "base/frame_events.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/sources/polled_source.h"
#include "daemon/sources/source_types.h"
#include "daemon/sources/tracefs_instance.h"
#include "daemon/sources/tracefs_reader.h"
#include "daemon/sources/tracefs_spans.h"

#define LONGEST_BATCH_NS (100 * NS_PER_MS)
#define SHORTEST_BATCH_NS (LONGEST_BATCH_NS / 16)
#define QUIET_NS NS_PER_S
#define LOOK_PERIOD_NS NS_PER_S

#define EVENT_LIST_SIZE 160
#define OTHER_NAMESPACE "none is credited to a process, since this is not the first pid namespace"

_Static_assert(KERNEL_OVERDUE_NS + LONGEST_BATCH_NS < QUIET_NS, "a hang shows before we rest");

struct tracefs {
	struct gpu_files files;
	int wake_set;
	struct finding obstacle;
	int error;
	uint64_t next_look_ns, back_off_ns, n_lost;
	bool has_swept;

	/* While there is an instance. */
	struct kernel_instance *instance;
	struct kernel_reader *reader;
	struct kernel_consumer consumer;
	struct kernel_formats formats;
	struct kernel_spans spans;
	char events[EVENT_LIST_SIZE];
	uint64_t batch_ns, last_event_ns;
	bool is_listening;
};

/* Most kernels have the events of fences and vblanks, whether or not anything could fire them. */
static struct finding
find_obstacle(const struct gpu_files *files)
{
	CLEANUP(gpu_paths_clear) struct gpu_paths nodes = { 0 };

	gpu_files_find(files, "/sys/class", "{drm/card,drm/renderD,accel/accel}*[0-9]", &nodes);
	if (nodes.found.count == 0)
		return (struct finding){ FINDING_ABSENT, "", "this machine has no GPU", NULL };
	return kernel_tracing_access(files);
}

/* Like the last, but it goes on to list the events, and only reads. */
static struct finding
find_events(const struct gpu_files *files, char events[EVENT_LIST_SIZE])
{
	struct finding finding = find_obstacle(files);
	struct kernel_formats formats = { 0 };
	struct tracefs_instance *top;

	if (finding.state == FINDING_WORKS)
		finding = tracefs_library_load();
	if (finding.state != FINDING_WORKS)
		return finding;
	top = kernel_tracing_top(files);
	if (top)
		kernel_formats_update(&formats, top, false);
	libtracefs.tracefs_instance_free(top);
	kernel_formats_describe(&formats, events, EVENT_LIST_SIZE);
	if (!events[0])
		return (struct finding){ FINDING_ABSENT, "", "this kernel has no GPU events",
					 NULL };
	finding.detail = events;
	return finding;
}

static void
on_record(struct kernel_consumer *consumer, const void *bytes, size_t size, uint64_t at_ns)
{
	struct tracefs *source = CONTAINER_OF(consumer, struct tracefs, consumer);
	struct kernel_event event;

	if (!kernel_event_decode(&source->formats, bytes, size, &event))
		return;
	event.at_ns = at_ns;
	kernel_spans_add(&source->spans, &event);
}

static void
on_hole(struct kernel_consumer *consumer, uint64_t since_ns)
{
	kernel_spans_cut(&CONTAINER_OF(consumer, struct tracefs, consumer)->spans, since_ns);
}

static void
mark_loss(struct tracefs *source, const struct kernel_batch *batch)
{
	struct source_span mark = {
		.process = "",
		.category = CATEGORY_JUDDER,
		.lane = "kernel events",
		.name = "events dropped",
		.is_instant = true,
		.start_ns = batch->lost_since_ns,
		.args = { TRACE_UINT("count", batch->n_lost),
			  TRACE_UINT("gap_ns", MAX(batch->lost_until_ns, batch->lost_since_ns) -
						       batch->lost_since_ns) },
		.n_args = 2,
	};

	source->spans.host->span(source->spans.host, &mark);
	source->n_lost += batch->n_lost;
}

static void
read_batch(struct tracefs *source, uint64_t now_ns)
{
	struct kernel_batch batch = kernel_reader_drain(source->reader, now_ns, &source->consumer);
	const size_t buffer_bytes = KERNEL_BUFFER_KIB * 1024;

	if (batch.has_loss)
		mark_loss(source, &batch);
	kernel_spans_show_overdue(&source->spans, now_ns);
	if (batch.most_bytes > 0)
		source->last_event_ns = now_ns;
	/* What woke us may be the start of a flood. */
	if (batch.most_bytes > 0 && source->is_listening)
		source->batch_ns = SHORTEST_BATCH_NS;
	else if (batch.most_bytes > buffer_bytes / 4)
		source->batch_ns = MAX(source->batch_ns / 4, SHORTEST_BATCH_NS);
	else if (batch.most_bytes < buffer_bytes / 16)
		source->batch_ns = MIN(source->batch_ns * 2, LONGEST_BATCH_NS);
}

static void
stop_recording(struct tracefs *source)
{
	kernel_spans_clear(&source->spans);
	if (source->reader)
		kernel_reader_free(STEAL(source->reader));
	if (source->instance)
		kernel_instance_free(STEAL(source->instance));
	source->formats = (struct kernel_formats){ 0 };
	source->is_listening = false;
}

static void
follow_modules(struct tracefs *source, uint64_t now_ns)
{
	if (kernel_formats_update(&source->formats, source->instance->files, true))
		kernel_spans_cut(&source->spans, now_ns);
	kernel_formats_describe(&source->formats, source->events, sizeof(source->events));
}

static int
start_recording(struct tracefs *source)
{
	int r = kernel_instance_new(&source->files, &source->instance);

	if (r == 0)
		r = kernel_reader_new(source->instance->files, &source->reader);
	if (r < 0)
		stop_recording(source);
	source->batch_ns = LONGEST_BATCH_NS;
	return r;
}

static void
look(struct tracefs *source, uint64_t now_ns)
{
	if (!source->has_swept)
		kernel_instances_sweep(&source->files);
	source->has_swept = true;
	source->obstacle = source->instance ? find_obstacle(&source->files)
					    : find_events(&source->files, source->events);
	if (source->obstacle.state != FINDING_WORKS) {
		kernel_spans_cut(&source->spans, now_ns);
		stop_recording(source);
	} else if (!source->instance) {
		source->error = start_recording(source);
	}
	if (source->instance) {
		follow_modules(source, now_ns);
		source->back_off_ns = 0;
	} else {
		source->back_off_ns = polled_source_back_off(source->back_off_ns);
	}
	source->next_look_ns = source_next_tick(now_ns, MAX(source->back_off_ns, LOOK_PERIOD_NS));
}

static uint64_t
tracefs_poll(void *state)
{
	struct tracefs *source = state;
	uint64_t now_ns = monotonic_ns(), next_ns;
	bool is_quiet;

	if (source->reader)
		read_batch(source, now_ns);
	if (now_ns >= source->next_look_ns)
		look(source, now_ns);
	is_quiet = now_ns - source->last_event_ns >= QUIET_NS;
	if (source->reader && is_quiet != source->is_listening) {
		kernel_reader_listen(source->reader, source->wake_set, is_quiet);
		source->is_listening = is_quiet;
	}
	next_ns = source->next_look_ns;
	source->spans.host->skips_beat = source->reader && !is_quiet;
	if (source->reader && !is_quiet)
		next_ns = MIN(next_ns, source_next_tick(now_ns, source->batch_ns));
	now_ns = monotonic_ns();
	return MAX(next_ns, now_ns) - now_ns;
}

static int
tracefs_open(void *state, struct source_host *host)
{
	struct tracefs *source = state;

	source->files = gpu_files_from_environment();
	source->consumer = (struct kernel_consumer){ .record = on_record, .hole = on_hole };
	source->spans.host = host;
	source->spans.owners.files = kernel_ids_are_ours(&source->files) ? &source->files : NULL;
	source->obstacle = find_obstacle(&source->files);
	source->wake_set = epoll_create1(EPOLL_CLOEXEC);
	return source->wake_set < 0 ? -errno : 0;
}

static int
tracefs_wake_set(void *state)
{
	return ((struct tracefs *)state)->wake_set;
}

static void
tracefs_status(void *state, struct source_status *status)
{
	const struct tracefs *source = state;
	const struct finding *obstacle = &source->obstacle;
	char *text = status->detail, lost[64] = "";
	const size_t size = sizeof(status->detail);

	status->available = obstacle->state == FINDING_WORKS && source->error == 0;
	status->is_absent = obstacle->state == FINDING_ABSENT;
	if (source->n_lost)
		snprintf(lost, sizeof(lost), "; %" PRIu64 " event%s lost to a full buffer",
			 source->n_lost, text_plural(source->n_lost));
	if (obstacle->state != FINDING_WORKS)
		snprintf(text, size, "%s%s%s", obstacle->detail, obstacle->fix ? ": " : "",
			 obstacle->fix ?: "");
	else if (source->error)
		snprintf(text, size, "cannot make an instance in " TRACEFS_DIRECTORY ": %s",
			 strerror(-source->error));
	else if (!source->instance)
		snprintf(text, size, "starting");
	else
		snprintf(text, size, "%s%s%s", source->events, lost,
			 source->spans.owners.files ? "" : "; " OTHER_NAMESPACE);
}

static void
tracefs_close(void *state)
{
	struct tracefs *source = state;

	stop_recording(source);
	closep(&source->wake_set);
}

static int
tracefs_start(struct source_host *host, void **state)
{
	static const struct polled_source_type type = {
		.thread_name = "tracefs",
		.state_size = sizeof(struct tracefs),
		.open = tracefs_open,
		.wake_set = tracefs_wake_set,
		.poll = tracefs_poll,
		.status = tracefs_status,
		.close = tracefs_close,
	};

	return polled_source_start(&type, host, state);
}

static void
tracefs_examine(struct examination *examination)
{
	char events[EVENT_LIST_SIZE];
	struct finding finding = find_events(examination->files, events);

	examination->found(examination, &finding);
	if (finding.state == FINDING_WORKS && !kernel_ids_are_ours(examination->files))
		examination->found(examination,
				   &(struct finding){ FINDING_FIXABLE, "events", OTHER_NAMESPACE,
						      "run judderd outside the container" });
}

const struct source_type tracefs_source = {
	.name = "tracefs",
	.start = tracefs_start,
	POLLED_SOURCE_CALLS,
	.examine = tracefs_examine,
};
