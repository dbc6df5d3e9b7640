#include "producers/bench/throttle_watch.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "daemon/sources/gpu_device.h"
#include "daemon/sources/gpu_sample.h"

#define PERIOD_NS (50 * NS_PER_MS)
/* A machine that has told nothing yet may have a sleeping GPU, or none. */
#define SILENT_PERIOD_NS (250 * NS_PER_MS)
#define PATIENCE_NS NS_PER_S
/* The others read clients, which is slow and tells nothing of this. */
#define DEVICE_SOURCES "sysfs,nvml"
#define MAX_PROBES 4

struct episode {
	uint64_t from_ns, to_ns;
};

struct throttle_watch {
	pthread_t thread;
	struct gpu_files files;
	char node[64], label[GPU_LABEL_SIZE];
	bool has_reading, reads_throttled; /* in the round at hand */

	pthread_mutex_t lock;
	pthread_cond_t has_changed;
	bool is_stopping, is_urged, is_known, is_throttled;
	uint64_t read_ns; /* when the last round began */
	/* Each runs from the reading before it to the one after. */
	ARRAY_OF(struct episode) episodes;
};

static void
take_sample(void *context, const struct gpu_sample *sample)
{
	struct throttle_watch *watch = context;

	if (sample->quantity != GPU_THROTTLED || sample->kind == SOURCE_GAP || !sample->device ||
	    (watch->label[0] && strcmp(watch->label, sample->device) != 0))
		return;
	watch->has_reading = true;
	watch->reads_throttled |= sample->value > 0;
}

static void
find_label(struct throttle_watch *watch)
{
	struct gpu_devices devices = { 0 };
	const struct gpu_device *device;
	struct stat node;

	if (stat(watch->node, &node) == 0 && gpu_devices_update(&devices, &watch->files) >= 0 &&
	    (device = gpu_device_with_node(&devices, node.st_rdev)))
		text_copy(watch->label, sizeof(watch->label), device->label);
	gpu_devices_clear(&devices);
}

static void
note_round(struct throttle_watch *watch, uint64_t began_ns)
{
	if (watch->reads_throttled && !watch->is_throttled)
		watch->is_throttled =
			ARRAY_APPEND(&watch->episodes, (struct episode){ watch->read_ns, 0 }) == 0;
	if (watch->is_throttled)
		watch->episodes.items[watch->episodes.count - 1].to_ns = monotonic_ns();
	watch->is_throttled &= watch->reads_throttled;
	watch->is_known |= watch->has_reading;
	watch->read_ns = began_ns;
	pthread_cond_broadcast(&watch->has_changed);
}

static bool
wait_until(struct throttle_watch *watch, uint64_t deadline_ns)
{
	struct timespec deadline = timespec_from_ns(deadline_ns);

	return pthread_cond_clockwait(&watch->has_changed, &watch->lock, CLOCK_MONOTONIC,
				      &deadline) == 0;
}

/* False once it is to stop. */
static bool
end_round(struct throttle_watch *watch, uint64_t began_ns)
{
	uint64_t next_ns = monotonic_ns() + (watch->has_reading ? PERIOD_NS : SILENT_PERIOD_NS);
	bool goes_on;

	pthread_mutex_lock(&watch->lock);
	note_round(watch, began_ns);
	while (!watch->is_stopping && !watch->is_urged && wait_until(watch, next_ns))
		continue;
	watch->is_urged = false;
	goes_on = !watch->is_stopping;
	pthread_mutex_unlock(&watch->lock);
	return goes_on;
}

static void *
read_rounds(void *context)
{
	struct throttle_watch *watch = context;
	struct gpu_output output = { .sample = take_sample, .context = watch };
	const struct gpu_probe *probes[MAX_PROBES];
	void *states[MAX_PROBES];
	size_t count = 0;
	uint64_t began_ns;

	find_label(watch);
	for (const struct source_type *const *type = source_types; *type; type++)
		if ((*type)->probe && text_list_matches(DEVICE_SOURCES, (*type)->name) &&
		    (*type)->probe->open(&watch->files, output, &states[count]) == 0)
			probes[count++] = (*type)->probe;
	do {
		began_ns = monotonic_ns();
		watch->has_reading = watch->reads_throttled = false;
		for (size_t i = 0; i < count; i++)
			probes[i]->read(states[i]);
	} while (end_round(watch, began_ns));
	while (count-- > 0)
		probes[count]->close(states[count]);
	return NULL;
}

struct throttle_watch *
throttle_watch_start(const char *node)
{
	struct throttle_watch *watch = malloc(sizeof(*watch));
	int r = -ENOMEM;

	if (watch) {
		*watch = (struct throttle_watch){ .files = gpu_files_from_environment(),
						  .lock = PTHREAD_MUTEX_INITIALIZER,
						  .has_changed = PTHREAD_COND_INITIALIZER };
		text_copy(watch->node, sizeof(watch->node), node);
		r = thread_start(&watch->thread, read_rounds, watch);
	}
	if (r == 0)
		return watch;
	log_warning("cannot watch for throttling: %s", strerror(-r));
	free(watch);
	return NULL;
}

void
throttle_watch_stop(struct throttle_watch *watch)
{
	struct timespec deadline = timespec_from_ns(clock_ns(CLOCK_REALTIME) + PATIENCE_NS);

	if (!watch)
		return;
	pthread_mutex_lock(&watch->lock);
	watch->is_stopping = true;
	pthread_cond_broadcast(&watch->has_changed);
	pthread_mutex_unlock(&watch->lock);
	/* A thread that is stuck in a driver may yet come back to it. */
	if (pthread_timedjoin_np(watch->thread, NULL, &deadline) != 0)
		return;
	free(watch->episodes.items);
	free(watch);
}

bool
throttle_watch_catch_up(struct throttle_watch *watch)
{
	uint64_t now_ns = monotonic_ns();
	bool is_known;

	if (!watch)
		return false;
	pthread_mutex_lock(&watch->lock);
	watch->is_urged = true;
	pthread_cond_broadcast(&watch->has_changed);
	while (watch->read_ns < now_ns && wait_until(watch, now_ns + PATIENCE_NS))
		continue;
	is_known = watch->is_known;
	pthread_mutex_unlock(&watch->lock);
	return is_known;
}

bool
throttle_watch_saw(struct throttle_watch *watch, uint64_t from_ns, uint64_t to_ns)
{
	bool has_overlap = false;

	if (!watch)
		return false;
	pthread_mutex_lock(&watch->lock);
	ARRAY_FOR_EACH (episode, &watch->episodes)
		has_overlap |= episode->from_ns <= to_ns && episode->to_ns >= from_ns;
	pthread_mutex_unlock(&watch->lock);
	return has_overlap;
}
