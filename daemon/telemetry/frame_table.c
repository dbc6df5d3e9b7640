#include "daemon/telemetry/frame_table.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* A user may hold this many times what is still free, and so three quarters of an empty table. */
#define USER_SHARE 3
#define FRAMES_BETWEEN_ASKS 64

/* The table holds one reference to it, and the slot of each surface that counts into it another. */
struct row {
	struct frame_totals totals;
	enum frame_timing timing;
	size_t n_references;
	uint64_t released_ns;
	bool is_dropped;
	char texts[];
};

/* What a search compares, side by side. */
struct entry {
	uint32_t hash, app_hash, uid;
	struct row *row;
};

struct frame_table {
	ARRAY_OF(struct entry) entries; /* the oldest first */
	size_t max_entries;
	struct row *overflow[TIMING_PRESENTED + 1];
	struct saved_snapshot latest;
};

struct frame_table *
frame_table_new(void)
{
	return calloc(1, sizeof(struct frame_table));
}

static void
release(struct row *row, uint64_t now_ns)
{
	if (!row)
		return;
	row->released_ns = now_ns;
	if (--row->n_references == 0)
		free(row);
}

static void
drop(struct row *row)
{
	row->is_dropped = true;
	release(row, 0);
}

void
frame_table_clear(struct frame_table *table)
{
	while (table->entries.count > 0)
		drop(table->entries.items[--table->entries.count].row);
	for (size_t i = 0; i < ARRAY_SIZE(table->overflow); i++)
		if (table->overflow[i])
			drop(STEAL(table->overflow[i]));
}

void
frame_table_free(struct frame_table *table)
{
	if (!table)
		return;
	frame_table_clear(table);
	free(table->entries.items);
	free(table);
}

void
frame_table_set_cap(struct frame_table *table, size_t max_series)
{
	table->max_entries = max_series / frame_totals_series();
	while (table->entries.count > table->max_entries)
		drop(table->entries.items[--table->entries.count].row);
}

static struct row *
row_new(const char *const labels[N_FRAME_LABELS], enum frame_timing timing)
{
	size_t size = sizeof(struct row);
	struct row *row;
	char *text;

	for (size_t i = 0; i < N_FRAME_LABELS; i++)
		size += strlen(labels[i]) + 1;
	row = calloc(1, size);
	if (!row)
		return NULL;
	text = row->texts;
	for (size_t i = 0; i < N_FRAME_LABELS; i++) {
		row->totals.labels[i] = text;
		text = stpcpy(text, labels[i]) + 1;
	}
	row->totals.created_ns = boottime_ns();
	row->timing = timing;
	row->n_references = 1;
	return row;
}

static struct row *
overflow_row(struct frame_table *table, enum frame_timing timing)
{
	const char *labels[] = { "", "", "", report_timing_name(timing), "true" };

	if (!table->overflow[timing])
		table->overflow[timing] = row_new(labels, timing);
	return table->overflow[timing];
}

static bool
has_labels(const struct row *row, const char *const labels[N_FRAME_LABELS])
{
	for (size_t i = 0; i < N_FRAME_LABELS; i++)
		if (strcmp(row->totals.labels[i], labels[i]) != 0)
			return false;
	return true;
}

/* Each share is measured against what is free, so some is left for whoever comes next. */
static bool
has_room_for(const struct frame_table *table, const struct entry *wanted)
{
	size_t n_free = table->max_entries - table->entries.count, of_user = 0, of_app = 0;

	ARRAY_FOR_EACH (entry, &table->entries) {
		of_user += entry->uid == wanted->uid;
		of_app += entry->uid == wanted->uid && entry->app_hash == wanted->app_hash;
	}
	return of_app < n_free && of_user < USER_SHARE * n_free;
}

static bool
drop_abandoned(struct frame_table *table)
{
	size_t kept = 0, before = table->entries.count;
	uint64_t now_ns = boottime_ns();

	ARRAY_FOR_EACH (entry, &table->entries) {
		if (entry->row->n_references == 1 &&
		    now_ns - entry->row->released_ns >= FRAME_TABLE_KEEPS_NS)
			drop(entry->row);
		else
			table->entries.items[kept++] = *entry;
	}
	table->entries.count = kept;
	return kept < before;
}

static uint32_t
hash_of(const char *text)
{
	return text_hash(text, strlen(text));
}

/* NULL if memory is short. */
static struct row *
row_for(struct frame_table *table, const struct heard_surface *surface,
	const struct heard_frame *heard)
{
	enum frame_timing timing = heard->frame->timing;
	const char *labels[] = { surface->app, surface->name, heard->state,
				 report_timing_name(timing), "" };
	struct entry wanted = { .app_hash = hash_of(surface->app), .uid = surface->uid };

	wanted.hash = (wanted.app_hash * 31 + hash_of(surface->name)) * 31 + hash_of(heard->state);
	ARRAY_FOR_EACH (entry, &table->entries)
		if (entry->hash == wanted.hash && has_labels(entry->row, labels))
			return entry->row;
	if (has_room_for(table, &wanted) || (drop_abandoned(table) && has_room_for(table, &wanted)))
		wanted.row = row_new(labels, timing);
	if (wanted.row && ARRAY_APPEND(&table->entries, wanted) == 0)
		return wanted.row;
	free(wanted.row);
	if (!table->overflow[timing])
		log_warning(
			"the telemetry has no room for surface '%s' of %s, and counts such frames "
			"together; use fewer names of surfaces and states, or raise max_series",
			surface->name, surface->app);
	return overflow_row(table, timing);
}

/* A higher cap, or time, may have made room for a surface that is in the overflow. */
static bool
asks_again(const struct frame_table *table, const struct row *row, const struct frame *frame)
{
	return row == table->overflow[row->timing] && frame->number % FRAMES_BETWEEN_ASKS == 0;
}

void
frame_table_take_frame(struct frame_table *table, const struct heard_surface *surface,
		       const struct heard_frame *heard)
{
	struct row *row = *surface->slot;

	if (!row || heard->has_new_state || row->timing != heard->frame->timing ||
	    row->is_dropped || asks_again(table, row, heard->frame)) {
		frame_table_end_surface(surface, boottime_ns());
		row = *surface->slot = row_for(table, surface, heard);
		if (!row)
			return;
		row->n_references++;
	}
	frame_totals_add(&row->totals, heard, surface->pid, &table->latest);
}

void
frame_table_end_surface(const struct heard_surface *surface, uint64_t now_ns)
{
	release(STEAL(*surface->slot), now_ns);
}

void
frame_table_take_snapshot(struct frame_table *table, const struct saved_snapshot *snapshot,
			  const struct ledger *ledger)
{
	table->latest = *snapshot;
	ARRAY_FOR_EACH (entry, &table->entries)
		frame_totals_take_snapshot(&entry->row->totals, snapshot, ledger);
	for (size_t i = 0; i < ARRAY_SIZE(table->overflow); i++)
		if (table->overflow[i])
			frame_totals_take_snapshot(&table->overflow[i]->totals, snapshot, ledger);
}

struct frame_table_use
frame_table_use(const struct frame_table *table)
{
	struct frame_table_use use = { .n_series = table->entries.count * frame_totals_series() };

	for (size_t i = 0; i < ARRAY_SIZE(table->overflow); i++) {
		const struct row *row = table->overflow[i];

		if (row)
			use.n_overflow_frames += row->totals.counters[COUNTER_DRAWN] +
						 row->totals.counters[COUNTER_DROPPED];
	}
	return use;
}

int
frame_table_describe(const struct frame_table *table, Control__Telemetry *telemetry)
{
	Control__Family **families = frame_totals_add_families(telemetry);
	int r = families ? 0 : -ENOMEM;

	for (size_t i = 0; r == 0 && i < table->entries.count; i++)
		r = frame_totals_describe(&table->entries.items[i].row->totals, families);
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(table->overflow); i++)
		if (table->overflow[i])
			r = frame_totals_describe(&table->overflow[i]->totals, families);
	return r;
}
