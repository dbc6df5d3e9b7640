#include "daemon/sources/fdinfo_tracker.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Work done while a client went unread for longer than this has no place in time: it is a gap. */
#define MAX_UNREAD_NS (2 * NS_PER_S)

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

struct fdinfo_client *
fdinfo_tracker_get(struct fdinfo_tracker *tracker, const struct fdinfo_key *key)
{
	struct fdinfo_client *client;

	HASH_FIND(hh, tracker->clients, key, sizeof(*key), client);
	if (client || HASH_COUNT(tracker->clients) == FDINFO_MAX_CLIENTS)
		return client;
	client = calloc(1, sizeof(*client));
	if (!client)
		return NULL;
	client->key = *key;
	client->driver = fdinfo_driver_named(key->driver);
	HASH_ADD(hh, tracker->clients, key, sizeof(client->key), client);
	if (client->hh.tbl)
		return client;
	free(client);
	return NULL;
}

void
fdinfo_tracker_drop_unheld(struct fdinfo_tracker *tracker)
{
	struct fdinfo_client *client, *next;

	HASH_ITER (hh, tracker->clients, client, next) {
		if (client->pid)
			continue;
		/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash */
		HASH_DEL(tracker->clients, client);
		free(client);
	}
}

static struct gpu_client
describe(const struct fdinfo_client *client)
{
	bool has_id = client->reading.has_client_id;

	return (struct gpu_client){ .driver = client->key.driver,
				    .pdev = client->key.pdev,
				    .has_id = has_id,
				    .id = has_id ? client->key.client_id : 0,
				    .pid = client->pid,
				    .process = client->process,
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

static void
put_intervals(const struct fdinfo_tracker *tracker, const struct fdinfo_client *client,
	      const struct fdinfo_meter *meter, const struct fdinfo_intervals *intervals)
{
	ARRAY_FOR_EACH (interval, intervals)
		put_sample(tracker, client, meter->name,
			   (struct gpu_sample){ .kind = SOURCE_INTERVAL,
						.value = interval->percent,
						.since_ns = interval->since_ns,
						.at_ns = interval->at_ns });
}

static void
settle_meter(const struct fdinfo_tracker *tracker, const struct fdinfo_client *client,
	     struct fdinfo_meter *meter)
{
	struct fdinfo_intervals intervals = { 0 };

	fdinfo_meter_settle(meter, &intervals);
	put_intervals(tracker, client, meter, &intervals);
}

static struct fdinfo_meter *
find_meter(struct fdinfo_client *client, const char *name)
{
	struct fdinfo_meter *meter = client->meters, *end = client->meters + client->n_meters;

	while (meter < end && strcmp(meter->name, name) != 0)
		meter++;
	if (meter < end)
		return meter;
	if (client->n_meters == FDINFO_MAX_ENGINES)
		return NULL;
	client->n_meters++;
	memcpy(meter->name, name, sizeof(meter->name));
	/* It was at zero, unless the last reading lacked memory too: then that one was cut short.
	 */
	if (client->driver->omits_unused_engines && client->n_levels) {
		meter->measure = FDINFO_MEASURE_TIME;
		meter->read_ns = meter->settled_ns = client->taken_ns;
	}
	return meter;
}

/* Whether the time since the meter's last reading can be told as an interval. */
static bool
is_unbroken(const struct fdinfo_client *client, const struct fdinfo_meter *meter)
{
	if (meter->read_ns != client->taken_ns)
		return false;
	/* The GPU's own clock stops while it sleeps. */
	return !client->went_unread || (client->reading_ns - meter->read_ns <= MAX_UNREAD_NS &&
					meter->measure != FDINFO_MEASURE_TOTAL_CYCLES);
}

static bool
take_engine(const struct fdinfo_tracker *tracker, struct fdinfo_client *client,
	    const struct fdinfo_engine *reading)
{
	struct fdinfo_meter *meter = find_meter(client, reading->name);
	struct fdinfo_intervals intervals = { 0 };
	bool has_worked;

	if (!meter)
		return false;
	if (!is_unbroken(client, meter)) {
		settle_meter(tracker, client, meter);
		meter->read_ns = 0;
	}
	has_worked =
		fdinfo_meter_take(meter, client->driver, reading, client->reading_ns, &intervals);
	put_intervals(tracker, client, meter, &intervals);
	return has_worked;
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
	for (size_t i = 0; i < client->n_levels; i++) {
		if (!kept || !has_region(kept, client->levels[i].name))
			put_sample(tracker, client, client->levels[i].name,
				   (struct gpu_sample){ .kind = SOURCE_GAP, .at_ns = at_ns });
	}
	client->n_levels = 0;
}

static void
end_counters(const struct fdinfo_tracker *tracker, struct fdinfo_client *client, uint64_t now_ns)
{
	for (size_t i = 0; i < client->n_meters; i++)
		settle_meter(tracker, client, &client->meters[i]);
	end_levels(tracker, client, NULL, now_ns);
}

static bool
take_reading(const struct fdinfo_tracker *tracker, struct fdinfo_client *client)
{
	const struct fdinfo *info = &client->reading;
	bool has_worked = false;

	for (size_t i = 0; i < info->n_engines; i++)
		has_worked |= take_engine(tracker, client, &info->engines[i]);

	/* Unchanged levels are repeated, for sessions that start later and rings that wrap. */
	end_levels(tracker, client, info, client->reading_ns);
	for (size_t i = 0; i < info->n_regions; i++) {
		client->levels[client->n_levels++] = info->regions[i];
		put_sample(tracker, client, info->regions[i].name,
			   (struct gpu_sample){ .kind = SOURCE_LEVEL,
						.value = (double)info->regions[i].resident_bytes,
						.at_ns = client->reading_ns });
	}
	client->taken_ns = client->reading_ns;
	client->went_unread = false;
	return has_worked;
}

void
fdinfo_tracker_credit(struct fdinfo_tracker *tracker, struct fdinfo_client *client, int32_t pid,
		      const char *process, uint64_t now_ns)
{
	if (pid != client->pid) {
		end_counters(tracker, client, now_ns);
		client->ordinal = 0;
		client->pid = pid;
	}
	text_copy(client->process, sizeof(client->process), process);
}

static unsigned
first_free_ordinal(const struct fdinfo_tracker *tracker, const struct fdinfo_client *client)
{
	bool taken[FDINFO_MAX_CLIENTS + 1] = { false };
	unsigned ordinal = 1;

	FDINFO_FOR_EACH_CLIENT (other, tracker) {
		if (other->pid == client->pid &&
		    strcmp(other->key.driver, client->key.driver) == 0 &&
		    strcmp(other->key.pdev, client->key.pdev) == 0)
			taken[other->ordinal] = true;
	}
	while (taken[ordinal])
		ordinal++;
	return ordinal;
}

bool
fdinfo_tracker_report(struct fdinfo_tracker *tracker, struct fdinfo_client *client, uint64_t now_ns)
{
	if (!client->pid) {
		client->went_unread = true;
		return false;
	}
	if (!client->ordinal)
		client->ordinal = first_free_ordinal(tracker, client);
	if (tracker->output.client) {
		struct gpu_client described = describe(client);

		tracker->output.client(tracker->output.context, &described);
	}
	if (client->in_round == FDINFO_UNREAD) {
		end_counters(tracker, client, now_ns);
		client->went_unread = true;
	}
	return client->in_round == FDINFO_READ && take_reading(tracker, client);
}
