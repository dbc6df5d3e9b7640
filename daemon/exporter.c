#include "daemon/exporter.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "daemon/clock_watch.h"
#include "daemon/doorbell.h"
#include "daemon/export_contents.h"
#include "daemon/heap.h"
#include "daemon/own_work.h"
#include "daemon/store/store.h"
#include "daemon/telemetry/telemetry.h"

#define PIPE_BYTES (256 * 1024)

struct exporter {
	struct exporter_options options;
	struct daemon *daemon;
	bool is_saved;
	struct snapshot_request request;
	struct snapshot_file *file; /* opened and closed off the loop too */
	struct problem why;
	struct export_contents contents;
	struct export_result result;

	struct own_task task;
	uint64_t work_cursor;

	struct chunk_list chunks;
	bool is_last_batch, is_busy;
	int error;
	pthread_t thread;
	int cancel_fd;
	_Atomic bool is_cancelled;
	uint64_t waited_ns;                /* for the reader */
	_Atomic uint64_t stalled_since_ns; /* as if that had been one wait; 0 between waits */
	bool has_given_up_on_reader;
	struct doorbell done;
	uint8_t chunk_bytes[CHUNK_MAX_BYTES];
};

DEFINE_CLEANUP(struct exporter *, exporter_free)

int
export_pipe(int fds[2])
{
	if (pipe2(fds, O_CLOEXEC) < 0)
		return -errno;
	fcntl(fds[1], F_SETFL, O_NONBLOCK);
	fcntl(fds[1], F_SETPIPE_SZ, PIPE_BYTES);
	return 0;
}

static void
wait_for_reader(struct exporter *exporter)
{
	struct pollfd fds[] = { { exporter->options.pipe_fd, POLLOUT, 0 },
				{ exporter->cancel_fd, POLLIN, 0 } };

	exporter->stalled_since_ns = monotonic_ns() - exporter->waited_ns;
	poll(fds, ARRAY_SIZE(fds), -1);
	exporter->waited_ns = monotonic_ns() - exporter->stalled_since_ns;
	exporter->stalled_since_ns = 0;
}

static int
write_output(void *context, const void *data, size_t size)
{
	struct exporter *exporter = context;
	int fd = exporter->options.pipe_fd;

	if (exporter->file)
		return snapshot_file_write(exporter->file, data, size);
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)data + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN)
			wait_for_reader(exporter);
		else if (errno != EINTR)
			return -errno;
		if (exporter->is_cancelled)
			return -ECANCELED;
	}
	exporter->result.bytes += size;
	return 0;
}

static int
write_ending(struct exporter *exporter)
{
	struct export_result *result = &exporter->result;
	int r = export_contents_finish(&exporter->contents, &exporter->options.incident, result);

	if (r == 0 && exporter->file)
		r = snapshot_file_commit(exporter->file, &result->path, &result->bytes);
	return r;
}

static int
write_batch(struct exporter *exporter)
{
	int r = exporter->is_saved
			? snapshot_file_open(&exporter->request, &exporter->why, &exporter->file)
			: 0;

	if (r == 0)
		r = export_contents_begin_batch(&exporter->contents);
	for (size_t i = 0; r == 0 && i < exporter->chunks.count; i++) {
		ssize_t size = ring_chunk_read(exporter->chunks.chunks[i], exporter->chunk_bytes);

		if (size < 0 || exporter->is_cancelled)
			return size < 0 ? (int)size : -ECANCELED;
		r = export_contents_add_chunk(&exporter->contents, exporter->chunk_bytes,
					      (size_t)size);
	}
	if (r < 0)
		return r;
	if (exporter->is_last_batch)
		return write_ending(exporter);
	return export_contents_end_batch(&exporter->contents);
}

static void *
run_batch(void *data)
{
	struct exporter *exporter = data;

	thread_step_back("judderd-export");
	exporter->error = write_batch(exporter);
	snapshot_file_free(STEAL(exporter->file));
	doorbell_ring(&exporter->done);
	return NULL;
}

static void
join_batch(struct exporter *exporter)
{
	pthread_join(exporter->thread, NULL);
	exporter->is_busy = false;
	own_work_end(exporter->daemon, &exporter->task);
	chunk_list_release(&exporter->chunks);
}

static void
tell_store(const struct exporter *exporter)
{
	const struct label *label = &exporter->request.label;
	struct problem why;

	if (exporter->error == 0) {
		telemetry_take_snapshot(exporter->daemon, &exporter->result, &label->incident,
					exporter->options.since_ns,
					exporter->contents.ended.boottime_ns);
		store_saved(exporter->daemon, label, exporter->result.path, exporter->result.bytes);
	} else if (exporter->error != -ECANCELED) {
		store_failed(exporter->daemon, label,
			     exporter_explain(exporter, exporter->error, &why), &why);
	}
}

static void
on_batch_done(void *data)
{
	struct exporter *exporter = data;

	join_batch(exporter);
	if (exporter->is_last_batch || exporter->error)
		closep(&exporter->options.pipe_fd);
	if (exporter->is_saved)
		tell_store(exporter);
	exporter->options.on_done(exporter->options.data, exporter->error);
}

int
exporter_new(const struct session *session, const struct exporter_options *options,
	     struct exporter **out)
{
	CLEANUP(exporter_freep) struct exporter *exporter = calloc(1, sizeof(*exporter));
	int r;

	if (!exporter) {
		closep(&(int){ options->pipe_fd });
		return -ENOMEM;
	}
	exporter->options = *options;
	exporter->daemon = session->daemon;
	/* A stream writes all the time, and so would coincide with everything. */
	if (!session->is_stream)
		own_work_begin(exporter->daemon, &exporter->task, "saving a snapshot");
	exporter->is_saved = options->pipe_fd < 0;
	exporter->result.sources = session->config.sources;
	text_copy(exporter->result.session, sizeof(exporter->result.session), session->config.name);
	exporter->cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (exporter->cancel_fd < 0)
		return -errno;
	r = doorbell_init(&exporter->done, session->daemon->events, on_batch_done, exporter);
	if (r == 0)
		r = export_contents_init(&exporter->contents, session, options->since_ns,
					 (struct trace_output){ write_output, exporter });
	if (r == 0)
		*out = STEAL(exporter);
	return r;
}

void
exporter_cancel(struct exporter *exporter)
{
	exporter->is_cancelled = true;
	eventfd_write(exporter->cancel_fd, 1);
}

uint64_t
exporter_stalled_ns(const struct exporter *exporter)
{
	uint64_t since_ns = exporter->stalled_since_ns;

	return since_ns && !exporter->is_cancelled ? monotonic_ns() - since_ns : 0;
}

void
exporter_give_up_on_reader(struct exporter *exporter)
{
	exporter->has_given_up_on_reader = true;
	exporter_cancel(exporter);
}

bool
exporter_abort(struct exporter *exporter)
{
	if (exporter->is_busy) {
		exporter_cancel(exporter);
		join_batch(exporter);
	}
	return exporter->result.path != NULL;
}

void
exporter_free(struct exporter *exporter)
{
	if (!exporter)
		return;
	exporter_abort(exporter);
	own_work_end(exporter->daemon, &exporter->task);
	chunk_list_release(&exporter->chunks);
	export_contents_deinit(&exporter->contents);
	doorbell_deinit(&exporter->done);
	ledger_deinit(&exporter->result.ledger);
	free(exporter->result.path);
	closep(&exporter->options.pipe_fd);
	closep(&exporter->cancel_fd);
	heap_trim_soon(exporter->daemon);
	free(exporter);
}

bool
exporter_is_busy(const struct exporter *exporter)
{
	return exporter->is_busy;
}

static int
take_own_work(struct exporter *exporter)
{
	int r;

	/* That session was another daemon's. */
	if (exporter->options.incident.kind == INCIDENT_RECOVERED)
		return 0;
	r = own_work_copy_ended(exporter->daemon, &exporter->work_cursor, &exporter->contents.work);
	if (r == 0 && exporter->is_last_batch)
		r = own_work_add_unfinished(exporter->daemon, &exporter->contents.work);
	return r;
}

int
exporter_write(struct exporter *exporter, struct chunk_list chunks)
{
	int r = take_own_work(exporter);

	exporter->chunks = chunks;
	if (r < 0)
		return r;
	r = thread_start(&exporter->thread, run_batch, exporter);
	exporter->is_busy = r == 0;
	return r;
}

int
exporter_finish(struct exporter *exporter, struct chunk_list chunks, const struct session *session)
{
	struct incident *incident = &exporter->options.incident;
	int r = ledger_take(session, &exporter->result.ledger);

	exporter->chunks = chunks;
	exporter->is_last_batch = true;
	exporter->contents.ended = session->stopped.boottime_ns ? session->stopped : clocks_now();
	if (!incident->at_ns || incident->at_ns > exporter->contents.ended.boottime_ns)
		incident->at_ns = exporter->contents.ended.boottime_ns;
	if (r == 0 && exporter->is_saved)
		r = store_prepare(exporter->daemon, exporter->result.session, incident,
				  &exporter->result.ledger, &exporter->request);
	return r < 0 ? r : exporter_write(exporter, chunks);
}

const struct export_result *
exporter_result(const struct exporter *exporter)
{
	return &exporter->result;
}

int
exporter_explain(const struct exporter *exporter, int error, struct problem *problem)
{
	if (exporter && exporter->has_given_up_on_reader)
		return problem_set(problem, error,
				   "the snapshot is cut short: it was not being read, and "
				   "another needed its place");
	if (exporter && exporter->why.text[0])
		return problem_set(problem, error, "%s", exporter->why.text);
	return problem_set(problem, error, "judderd could not write the trace: %s",
			   strerror(-error));
}
