/*
 * One worker does a whole round. If it sticks in a read it is dismissed: it finishes that read
 * whenever it can, frees itself, and never looks at the round again. A new one does the rest.
 */
#include "daemon/sources/sysfs_reader.h"

#include "base/cleanup.h"
#include "base/thread.h"

#define PATIENCE_NS (5 * NS_PER_MS)
#define THREAD_NAME "sensor-read"

struct sysfs_worker {
	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	const struct gpu_files *files;
	struct sysfs_sensor *const *round;
	size_t count, n_begun, n_finished;
	uint64_t begun_ns;
	bool is_dismissed;
};

static int
start_detached(void *(*run)(void *), void *data)
{
	pthread_t thread;
	int r = thread_start(&thread, run, data);

	if (r == 0)
		pthread_detach(thread);
	return r;
}

static void *
run_worker(void *data)
{
	struct sysfs_worker *worker = data;

	pthread_setname_np(pthread_self(), THREAD_NAME);
	pthread_mutex_lock(&worker->lock);
	while (!worker->is_dismissed) {
		struct sysfs_sensor *sensor;

		if (worker->n_begun == worker->count) {
			pthread_cond_signal(&worker->changed);
			pthread_cond_wait(&worker->changed, &worker->lock);
			continue;
		}
		sensor = worker->round[worker->n_begun++];
		sysfs_sensor_begin(sensor, worker->files);
		worker->begun_ns = monotonic_ns();
		pthread_mutex_unlock(&worker->lock);
		sysfs_sensor_read(sensor);
		pthread_mutex_lock(&worker->lock);
		worker->n_finished++;
	}
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_destroy(&worker->changed);
	pthread_mutex_destroy(&worker->lock);
	free(worker);
	return NULL;
}

static struct sysfs_worker *
hire_worker(void)
{
	autofree struct sysfs_worker *worker = malloc(sizeof(*worker));

	if (!worker)
		return NULL;
	*worker = (struct sysfs_worker){ .lock = PTHREAD_MUTEX_INITIALIZER,
					 .changed = PTHREAD_COND_INITIALIZER };
	return start_detached(run_worker, worker) < 0 ? NULL : STEAL(worker);
}

/* With the lock held. False if a read has outlasted our patience. */
static bool
await_round(struct sysfs_worker *worker)
{
	while (worker->n_finished < worker->count) {
		uint64_t now_ns = monotonic_ns();
		bool is_reading = worker->n_begun > worker->n_finished;
		uint64_t limit_ns = (is_reading ? worker->begun_ns : now_ns) + PATIENCE_NS;
		struct timespec limit = timespec_from_ns(limit_ns);

		if (now_ns >= limit_ns)
			return false;
		pthread_cond_clockwait(&worker->changed, &worker->lock, CLOCK_MONOTONIC, &limit);
	}
	return true;
}

void
sysfs_reader_read(struct sysfs_reader *reader, const struct gpu_files *files,
		  struct sysfs_sensor *const *sensors, size_t count)
{
	for (size_t n_begun = 0; n_begun < count;) {
		struct sysfs_worker *worker = reader->worker ?: hire_worker();

		if (!worker)
			return;
		pthread_mutex_lock(&worker->lock);
		worker->files = files;
		worker->round = sensors + n_begun;
		worker->count = count - n_begun;
		worker->n_begun = worker->n_finished = 0;
		pthread_cond_signal(&worker->changed);
		worker->is_dismissed = !await_round(worker);
		reader->worker = worker->is_dismissed ? NULL : worker;
		n_begun += worker->n_begun;
		pthread_mutex_unlock(&worker->lock);
	}
}

void
sysfs_reader_clear(struct sysfs_reader *reader)
{
	struct sysfs_worker *worker = STEAL(reader->worker);

	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->is_dismissed = true;
	pthread_cond_signal(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

static void *
run_aside(void *sensor)
{
	pthread_setname_np(pthread_self(), THREAD_NAME);
	sysfs_sensor_read(sensor);
	return NULL;
}

void
sysfs_read_aside(const struct gpu_files *files, struct sysfs_sensor *sensor)
{
	sysfs_sensor_begin(sensor, files);
	if (start_detached(run_aside, sensor) < 0)
		sensor->state = SENSOR_UNUSED;
}
