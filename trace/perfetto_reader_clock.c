/*
 * Puts every time on one timeline: BOOTTIME, or the primary clock of a trace whose first snapshot
 * lacks that. A snapshot links its clocks to the timeline through one that is linked already.
 */
#include "base/clock.h"
#include "trace/perfetto_reader_private.h"

/* Clocks drift and are not read at quite the same time; a larger change is a suspend or a step. */
#define JUMP_NS NS_PER_MS

#define MAX_READINGS 32

struct reading {
	uint64_t clock_id, ns, unit_ns;
	bool is_incremental;
};

struct snapshot {
	struct reading readings[MAX_READINGS];
	size_t n_readings;
	uint64_t primary_id;
};

/* Mesa's drivers stamp render stages with the GPU's own clock. */
struct custom_clock {
	struct id_entry entry;
	struct clock_link link;
};

static bool
is_local(uint64_t id)
{
	return id >= CLOCK_ID_FIRST_LOCAL && id < CLOCK_ID_FIRST_CUSTOM;
}

static NOINLINE struct clock_link *
custom_link_of(struct reader *reader, uint64_t id)
{
	struct custom_clock *custom = id_map_find(reader->custom_clocks, id);

	return custom ? &custom->link : NULL;
}

static int
add_custom_clock(struct reader *reader, uint64_t id)
{
	void *added;

	if (id < CLOCK_ID_FIRST_CUSTOM || custom_link_of(reader, id))
		return 0;
	return reader_add_entry(reader, &reader->custom_clocks, id, sizeof(struct custom_clock),
				&added);
}

static struct clock_link *
link_of(struct reader *reader, struct sequence *sequence, uint64_t id)
{
	if (id < CLOCK_ID_FIRST_LOCAL)
		return &reader->clocks[id];
	if (!is_local(id))
		return custom_link_of(reader, id);
	id -= CLOCK_ID_FIRST_LOCAL;
	return id < N_LOCAL_CLOCKS ? &sequence->clocks[id] : NULL;
}

struct clock_link *
clocks_find(struct reader *reader, struct sequence *sequence, uint64_t id)
{
	struct clock_link *clock;

	if (id == 0)
		id = sequence->defaults.clock_id;
	clock = link_of(reader, sequence, id ? id : reader->default_clock_id);
	return clock && clock->unit_ns ? clock : NULL;
}

uint64_t
clock_convert(struct clock_link *clock, uint64_t reading)
{
	uint64_t ns = reading * clock->unit_ns + clock->offset_ns;

	if (clock->is_incremental)
		clock->offset_ns = ns;
	return ns;
}

static struct reading
read_reading(struct wire_message message)
{
	struct reading reading = { .unit_ns = 1 };
	struct wire_field field;

	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(READING_CLOCK_ID))
			reading.clock_id = field.value;
		else if (field.tag == VARINT_FIELD(READING_TIMESTAMP))
			reading.ns = field.value;
		else if (field.tag == VARINT_FIELD(READING_IS_INCREMENTAL))
			reading.is_incremental = field.value != 0;
		else if (field.tag == VARINT_FIELD(READING_UNIT_NS) && field.value)
			reading.unit_ns = field.value;
	}
	reading.ns *= reading.unit_ns;
	return reading;
}

static const struct reading *
reading_of(const struct snapshot *snapshot, uint64_t clock_id)
{
	for (size_t i = 0; i < snapshot->n_readings; i++)
		if (snapshot->readings[i].clock_id == clock_id)
			return &snapshot->readings[i];
	return NULL;
}

/* The reading that says where on the timeline the snapshot is. */
static const struct reading *
find_anchor(struct reader *reader, const struct snapshot *snapshot)
{
	const struct reading *anchor = reading_of(snapshot, CLOCK_ID_BOOTTIME);

	if (anchor && reader->clocks[CLOCK_ID_BOOTTIME].unit_ns)
		return anchor;
	for (size_t i = 0; i < snapshot->n_readings; i++) {
		anchor = &snapshot->readings[i];
		if (anchor->clock_id < CLOCK_ID_FIRST_LOCAL &&
		    reader->clocks[anchor->clock_id].unit_ns)
			return anchor;
	}
	return NULL;
}

static void
set_primary(struct reader *reader, const struct snapshot *snapshot)
{
	uint64_t id = snapshot->primary_id;

	if (id == 0 || id >= CLOCK_ID_FIRST_LOCAL)
		return;
	reader->default_clock_id = id;
	if (!reader->has_sent_clocks && !reader->has_unsent_clocks && id != CLOCK_ID_BOOTTIME &&
	    !reading_of(snapshot, CLOCK_ID_BOOTTIME)) {
		reader->clocks[id].unit_ns = 1;
		reader->clocks[CLOCK_ID_BOOTTIME].unit_ns = 0;
	}
}

static void
relink(struct clock_link *clock, const struct reading *reading, uint64_t now_ns, bool is_unsure)
{
	uint64_t offset_ns = reading->is_incremental ? now_ns : now_ns - reading->ns;
	bool has_jumped = clock->unit_ns && offset_ns - clock->offset_ns + JUMP_NS > 2 * JUMP_NS;

	/* A sequence's own snapshots are in order with its events; the machine's need not be. */
	if (!is_local(reading->clock_id))
		is_unsure |= clock->has_moved || has_jumped;
	*clock = (struct clock_link){ reading->unit_ns, offset_ns, reading->is_incremental,
				      is_unsure };
}

static int
pass_on(struct reader *reader, const struct snapshot *snapshot, uint64_t now_ns)
{
	const struct reading *monotonic = reading_of(snapshot, CLOCK_ID_MONOTONIC);
	const struct reading *realtime = reading_of(snapshot, CLOCK_ID_REALTIME);
	int r;

	if (!monotonic || !realtime)
		return 0;
	r = reader->has_unsent_clocks ? reader_start(reader) : 0;
	if (r < 0)
		return r;
	reader->snapshot = (struct trace_clocks){ now_ns, monotonic->ns, realtime->ns };
	reader->has_unsent_clocks = true;
	return reader->has_started ? reader_start(reader) : 0;
}

int
clocks_read_snapshot(struct reader *reader, struct sequence *sequence, struct wire_message message)
{
	struct snapshot snapshot = { 0 };
	const struct reading *anchor;
	struct clock_link base;
	struct wire_field field;

	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(SNAPSHOT_PRIMARY_CLOCK))
			snapshot.primary_id = field.value;
		else if (field.tag == BYTES_FIELD(SNAPSHOT_CLOCK) &&
			 snapshot.n_readings < MAX_READINGS)
			snapshot.readings[snapshot.n_readings++] =
				read_reading(wire_enter(&message, &field));
	}
	if (reader->broken)
		return 0;
	set_primary(reader, &snapshot);
	anchor = find_anchor(reader, &snapshot);
	if (!anchor)
		return 0;
	base = reader->clocks[anchor->clock_id];
	for (size_t i = 0; i < snapshot.n_readings; i++) {
		int r = add_custom_clock(reader, snapshot.readings[i].clock_id);
		struct clock_link *clock = link_of(reader, sequence, snapshot.readings[i].clock_id);

		if (r < 0)
			return r;
		if (clock)
			relink(clock, &snapshot.readings[i], anchor->ns + base.offset_ns,
			       base.has_moved);
	}
	return pass_on(reader, &snapshot, anchor->ns + base.offset_ns);
}
