#include "daemon/sources/fdinfo_tracker.h"

#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/clock.h"
#include "base/macros.h"

/* Work done while a client went unread for longer than this has no place in time: it is a gap. */
#define MAX_UNREAD_NS (2 * NS_PER_S)

enum measure {
	MEASURE_NONE,
	MEASURE_TIME,
	MEASURE_TOTAL_CYCLES,
	MEASURE_PEAK_CYCLES,
};

struct engine {
	char name[FDINFO_NAME_SIZE];
	enum measure measure;
	uint64_t busy; /* the highest seen: the kernel lets it step back for a while */
	uint64_t total_cycles;
	uint64_t read_ns;
};

struct fdinfo_client {
	struct fdinfo_key key;
	UT_hash_handle hh;

	struct fdinfo_holder holder;
	unsigned ordinal; /* among the process's clients of this GPU, from 1; 0 until credited */
	struct engine engines[FDINFO_MAX_ENGINES];
	size_t n_engines;
	struct fdinfo_region regions[FDINFO_MAX_REGIONS]; /* those with a level in force */
	size_t n_regions;
	uint64_t read_ns;    /* 0 before the first reading */
	uint64_t missing_ns; /* since when its descriptor is no longer this client's, or 0 */
	bool went_unread;

	struct {
		bool open, read;
		struct fdinfo_holder holder;
		struct fdinfo info;
		uint64_t at_ns;
	} round;
};

void
fdinfo_tracker_clear(struct fdinfo_tracker *tracker)
{
	struct fdinfo_client *client = tracker->clients, *next;

	HASH_CLEAR(hh, tracker->clients);
	for (; client; client = next) {
		next = client->hh.next;
		free(client);
	}
}

size_t
fdinfo_tracker_count(const struct fdinfo_tracker *tracker)
{
	return HASH_COUNT(tracker->clients);
}

void
fdinfo_tracker_visit(struct fdinfo_tracker *tracker,
		     void (*visit)(void *context, const struct fdinfo_holder *holder),
		     void *context)
{
	for (struct fdinfo_client *client = tracker->clients; client; client = client->hh.next)
		visit(context, &client->holder);
}

static bool
same_descriptor(const struct fdinfo_holder *a, const struct fdinfo_holder *b)
{
	return a->pid == b->pid && a->fd == b->fd;
}

/* These open a device for the compositor, or keep a copy of its descriptor. */
static bool
is_broker(const struct fdinfo_holder *holder)
{
	static const char *const names[] = {
		"systemd", "systemd-logind", "elogind", "elogind-daemon", "seatd", "weston-launch",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp(holder->process, names[i]) == 0)
			return true;
	}
	return false;
}

/* Prefers a real user, then the one credited so far, then a parent to its forks. */
static bool
is_better_holder(const struct fdinfo_client *client, const struct fdinfo_holder *candidate)
{
	const struct fdinfo_holder *best = &client->round.holder;

	if (is_broker(candidate) != is_broker(best))
		return is_broker(best);
	if ((candidate->pid == client->holder.pid) != (best->pid == client->holder.pid))
		return candidate->pid == client->holder.pid;
	return candidate->pid != best->pid ? candidate->pid < best->pid : candidate->fd < best->fd;
}

static struct fdinfo_client *
add_client(struct fdinfo_tracker *tracker, const struct fdinfo_key *key)
{
	struct fdinfo_client *client;

	if (fdinfo_tracker_count(tracker) == FDINFO_MAX_CLIENTS)
		return NULL;
	client = calloc(1, sizeof(*client));
	if (!client)
		return NULL;
	client->key = *key;
	HASH_ADD(hh, tracker->clients, key, sizeof(client->key), client);
	if (client->hh.tbl)
		return client;
	free(client);
	return NULL;
}

void
fdinfo_tracker_offer(struct fdinfo_tracker *tracker, const struct fdinfo_holder *holder,
		     const struct fdinfo *info, uint64_t at_ns, bool searching)
{
	struct fdinfo_key key = info->key;
	struct fdinfo_client *client;

	/* Without an id, nothing tells that two descriptors are one client. */
	if (!info->has_client_id)
		key.client_id =
			UINT64_C(1) << 63 | (uint64_t)holder->pid << 32 | (uint32_t)holder->fd;
	HASH_FIND(hh, tracker->clients, &key, sizeof(key), client);
	if (!client && searching)
		client = add_client(tracker, &key);
	if (!client || (!searching && !same_descriptor(holder, &client->holder)))
		return;
	if (client->round.open && !is_better_holder(client, holder))
		return;
	client->round.open = client->round.read = true;
	client->round.holder = *holder;
	client->round.info = *info;
	client->round.at_ns = at_ns;
}

void
fdinfo_tracker_offer_unread(struct fdinfo_tracker *tracker, const struct fdinfo_holder *holder)
{
	for (struct fdinfo_client *client = tracker->clients; client; client = client->hh.next) {
		if (!client->round.open && same_descriptor(holder, &client->holder)) {
			client->round.open = true;
			client->round.holder = *holder;
		}
	}
}

static struct gpu_client
describe(const struct fdinfo_client *client)
{
	bool has_id = client->round.info.has_client_id;

	return (struct gpu_client){ .driver = client->key.driver,
				    .pdev = client->key.pdev,
				    .has_id = has_id,
				    .id = has_id ? client->key.client_id : 0,
				    .pid = client->holder.pid,
				    .process = client->holder.process,
				    .ordinal = client->ordinal };
}

static void
put_sample(const struct fdinfo_tracker *tracker, const struct fdinfo_client *client,
	   const char *part, struct gpu_sample sample)
{
	struct gpu_client described = describe(client);

	sample.client = &described;
	sample.part = part;
	sample.quantity = sample.kind == SOURCE_INTERVAL ? GPU_BUSY : GPU_RESIDENT;
	tracker->output.sample(tracker->output.context, &sample);
}

static enum measure
choose_measure(const struct fdinfo_engine *reading)
{
	if (!reading->capacity.known || reading->capacity.value == 0)
		return MEASURE_NONE;
	if (reading->busy_ns.known)
		return MEASURE_TIME;
	if (reading->cycles.known && reading->total_cycles.known)
		return MEASURE_TOTAL_CYCLES;
	if (reading->cycles.known && reading->max_hz.known)
		return MEASURE_PEAK_CYCLES;
	return MEASURE_NONE;
}

/* What the engine's counter would have gained had it been busy throughout; 0 or less if unknown. */
static double
full_load(const struct engine *engine, const struct fdinfo_engine *reading, uint64_t at_ns)
{
	double elapsed_ns = (double)(at_ns - engine->read_ns), one_engine = elapsed_ns;

	if (engine->measure == MEASURE_TOTAL_CYCLES)
		one_engine = (double)(int64_t)(reading->total_cycles.value - engine->total_cycles);
	else if (engine->measure == MEASURE_PEAK_CYCLES)
		one_engine = (double)reading->max_hz.value * elapsed_ns / (double)NS_PER_S;
	return one_engine * (double)reading->capacity.value;
}

static struct engine *
find_engine(struct fdinfo_client *client, const char *name)
{
	struct engine *engine = client->engines, *end = client->engines + client->n_engines;

	while (engine < end && strcmp(engine->name, name) != 0)
		engine++;
	if (engine < end)
		return engine;
	if (client->n_engines == FDINFO_MAX_ENGINES)
		return NULL;
	client->n_engines++;
	memcpy(engine->name, name, sizeof(engine->name));
	/* amdgpu leaves an engine out until it has been used. */
	if (client->read_ns && strcmp(client->key.driver, "amdgpu") == 0) {
		engine->measure = MEASURE_TIME;
		engine->read_ns = client->read_ns;
	}
	return engine;
}

static void
update_engine(const struct fdinfo_tracker *tracker, struct fdinfo_client *client,
	      const struct fdinfo_engine *reading, uint64_t at_ns)
{
	struct engine *engine = find_engine(client, reading->name);
	enum measure measure = choose_measure(reading);
	uint64_t busy = measure == MEASURE_TIME ? reading->busy_ns.value : reading->cycles.value;

	if (!engine)
		return;
	if (measure == MEASURE_NONE) {
		engine->read_ns = 0;
		return;
	}
	if (measure == engine->measure) {
		bool unbroken = engine->read_ns == client->read_ns && at_ns > engine->read_ns &&
				(!client->went_unread || at_ns - engine->read_ns <= MAX_UNREAD_NS);
		double full = full_load(engine, reading, at_ns);

		busy = MAX(busy, engine->busy);
		/* amdgpu adds up overlapping jobs, and others credit a long job at its end. */
		if (unbroken && full > 0)
			put_sample(tracker, client, engine->name,
				   (struct gpu_sample){
					   .kind = SOURCE_INTERVAL,
					   .value = MIN(100 * (double)(busy - engine->busy) / full,
							100),
					   .since_ns = engine->read_ns,
					   .at_ns = at_ns,
				   });
	}
	engine->measure = measure;
	engine->busy = busy;
	engine->total_cycles = reading->total_cycles.value;
	engine->read_ns = at_ns;
}

static bool
has_region(const struct fdinfo *info, const char *name)
{
	for (size_t i = 0; i < info->n_regions; i++) {
		if (strcmp(info->regions[i].name, name) == 0)
			return true;
	}
	return false;
}

/* Ends the client's levels, except those in `kept`, which may be NULL. */
static void
end_levels(const struct fdinfo_tracker *tracker, struct fdinfo_client *client,
	   const struct fdinfo *kept, uint64_t at_ns)
{
	for (size_t i = 0; i < client->n_regions; i++) {
		if (!kept || !has_region(kept, client->regions[i].name))
			put_sample(tracker, client, client->regions[i].name,
				   (struct gpu_sample){ .kind = SOURCE_GAP, .at_ns = at_ns });
	}
	client->n_regions = 0;
}

static void
take_reading(const struct fdinfo_tracker *tracker, struct fdinfo_client *client)
{
	const struct fdinfo *info = &client->round.info;
	uint64_t at_ns = client->round.at_ns;

	for (size_t i = 0; i < info->n_engines; i++)
		update_engine(tracker, client, &info->engines[i], at_ns);

	/* Unchanged levels are repeated, for sessions that start later and rings that wrap. */
	end_levels(tracker, client, info, at_ns);
	for (size_t i = 0; i < info->n_regions; i++) {
		client->regions[client->n_regions++] = info->regions[i];
		put_sample(tracker, client, info->regions[i].name,
			   (struct gpu_sample){
				   .kind = SOURCE_LEVEL,
				   .value = (double)info->regions[i].resident_bytes,
				   .at_ns = at_ns,
			   });
	}
	client->read_ns = at_ns;
}

static unsigned
first_free_ordinal(const struct fdinfo_tracker *tracker, const struct fdinfo_client *client)
{
	bool taken[FDINFO_MAX_CLIENTS + 1] = { false };
	unsigned ordinal = 1;

	for (const struct fdinfo_client *other = tracker->clients; other; other = other->hh.next) {
		if (other->holder.pid == client->holder.pid &&
		    strcmp(other->key.driver, client->key.driver) == 0 &&
		    strcmp(other->key.pdev, client->key.pdev) == 0)
			taken[other->ordinal] = true;
	}
	while (taken[ordinal])
		ordinal++;
	return ordinal;
}

/* After a search: frees the counters of a client that is gone, or is now another process's. */
static void
release_counters(struct fdinfo_tracker *tracker, struct fdinfo_client *client, uint64_t now_ns)
{
	if (client->round.open && client->round.holder.pid == client->holder.pid)
		return;
	end_levels(tracker, client, NULL, client->missing_ns ? client->missing_ns : now_ns);
	client->ordinal = 0;
	if (!client->round.open) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it cannot follow uthash */
		HASH_DEL(tracker->clients, client);
		free(client);
	}
}

void
fdinfo_tracker_end_round(struct fdinfo_tracker *tracker, uint64_t now_ns, bool searching)
{
	struct fdinfo_client *client, *next;

	HASH_ITER (hh, tracker->clients, client, next) {
		if (searching)
			release_counters(tracker, client, now_ns);
	}
	HASH_ITER (hh, tracker->clients, client, next) {
		if (client->round.open) {
			client->holder = client->round.holder;
			client->missing_ns = 0;
		} else if (!client->missing_ns) {
			/* It may live on in another descriptor, which the next search will tell. */
			client->missing_ns = now_ns;
		}
		if (!client->ordinal)
			client->ordinal = first_free_ordinal(tracker, client);
		if (client->round.open && tracker->output.client) {
			struct gpu_client described = describe(client);

			tracker->output.client(tracker->output.context, &described);
		}
		if (client->round.read)
			take_reading(tracker, client);
		client->went_unread = !client->round.read;
		client->round.open = client->round.read = false;
	}
}
