#include "daemon/recovery/salvage.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/io.h"
#include "base/text.h"
#include "daemon/clock_watch.h"
#include "daemon/recovery/ring_file.h"
#include "trace/ring/chunk_reader.h"

/* Later than any time that a daemon stores, and a sum of two is still a signed number. */
#define TIME_LIMIT_NS (UINT64_C(1) << 62)

struct found_chunk {
	struct chunk_head head; /* its strings are in `bytes` */
	uint8_t *bytes;
	size_t size;
	uint32_t n_pages, n_events;
	uint64_t n_dropped; /* since the head */
};

struct search {
	struct salvage *salvage;
	struct ring_file file;
	ARRAY_OF(struct found_chunk) found;
	uint64_t n_events_lost;

	uint64_t first_ns, last_ns, latest_possible_ns;
	struct trace_clocks last_clocks; /* from the ring's own notes; zeros if there is none */
	struct chunk_reader reader;
	uint8_t bytes[CHUNK_MAX_BYTES];
};

static void
search_free(struct search *search)
{
	ARRAY_FOR_EACH (chunk, &search->found)
		free(chunk->bytes);
	free(search->found.items);
	ring_file_deinit(&search->file);
	free(search);
}

DEFINE_CLEANUP(struct search *, search_free)

static void
note_time(struct search *search, const struct record *record)
{
	bool is_apps_word = search->reader.head.pid != 0 && (record->type == RECORD_LANE_INSTANT ||
							     record->type == RECORD_LANE_SPAN);
	/* A far end is stamped at its end, and all else at its start. */
	uint64_t end_ns = record->ts_ns + record->duration_ns * (record->type != RECORD_FAR_END);

	if (is_apps_word || end_ns > search->latest_possible_ns)
		return;
	search->first_ns = MIN(search->first_ns, end_ns);
	search->last_ns = MAX(search->last_ns, end_ns);
	if (record->type == RECORD_CLOCKS && record->n_args == 2 &&
	    end_ns >= search->last_clocks.boottime_ns)
		search->last_clocks = (struct trace_clocks){ end_ns, record->args[0].uint_value,
							     record->args[1].uint_value };
}

static bool
has_possible_times(const struct record *record)
{
	uint64_t longest_ns =
		record->type == RECORD_FAR_END ? record->ts_ns : TIME_LIMIT_NS - record->ts_ns;

	return record->ts_ns < TIME_LIMIT_NS && record->duration_ns <= longest_ns &&
	       record->thread_time_ns <= (record_is_on_thread(record->type) ? INT64_MAX : 0);
}

static int
survey_chunk(struct search *search, struct found_chunk *chunk)
{
	struct record record;
	int r = chunk_reader_start(&search->reader, chunk->bytes, chunk->size);

	chunk->head = search->reader.head;
	for (bool is_first = true; r >= 0 && (r = chunk_reader_next(&search->reader, &record)) > 0;
	     is_first = false) {
		if (!has_possible_times(&record))
			return -EBADMSG;
		chunk->n_events += record_is_event(record.type);
		/* The head was written for the first record, after that had been counted. */
		if (!is_first &&
		    (record.type == RECORD_DROPPED || record.type == RECORD_DROPPED_ELSEWHERE))
			chunk->n_dropped += record.id;
		note_time(search, &record);
	}
	return r;
}

static int
find_chunks(struct search *search, const _Atomic bool *is_cancelled)
{
	while (!*is_cancelled) {
		struct found_chunk chunk = { 0 };

		chunk.size = ring_file_next_chunk(&search->file, search->bytes, &chunk.n_pages);
		if (chunk.size == 0)
			return 0;
		if (ARRAY_RESERVE(&search->found, search->found.count + 1) < 0 ||
		    !(chunk.bytes = malloc(chunk.size)))
			return -ENOMEM;
		memcpy(chunk.bytes, search->bytes, chunk.size);
		if (survey_chunk(search, &chunk) == 0) {
			search->found.items[search->found.count++] = chunk;
		} else {
			search->file.n_pages_damaged += chunk.n_pages;
			free(chunk.bytes);
		}
	}
	return -ECANCELED;
}

/* Not by chunk id, which no checksum covers. */
static int
by_producer(const void *a, const void *b)
{
	const struct chunk_head *left = &((const struct found_chunk *)a)->head;
	const struct chunk_head *right = &((const struct found_chunk *)b)->head;

	return COMPARE(left->producer_id, right->producer_id)
		       ?: COMPARE(left->ordinal, right->ordinal);
}

static int
keep_chunk(struct salvage *salvage, struct found_chunk *found)
{
	struct ring_chunk *chunk = malloc(sizeof(*chunk));

	if (!chunk)
		return -ENOMEM;
	*chunk = (struct ring_chunk){ .n_references = 1,
				      .has_left_ring = true,
				      .copy = STEAL(found->bytes),
				      .copy_size = found->size };
	salvage->chunks.chunks[salvage->chunks.count++] = chunk;
	salvage->n_events += found->n_events;
	return 0;
}

/* Events that are missing, for whatever reason, count as overwritten. */
static int
add_feed(struct salvage *salvage, const struct found_chunk *last, uint64_t n_kept)
{
	struct producer_identity identity = { .pid = last->head.pid, .uid = last->head.uid };
	struct feed *feed;

	text_copy(identity.name, sizeof(identity.name), last->head.name);
	feed = feed_new(NULL, last->head.producer_id, &identity);
	if (!feed)
		return -ENOMEM;
	feed->counts = (struct feed_counts){
		.stored = MAX(last->head.n_stored + last->n_events, n_kept),
		.dropped = last->head.n_dropped + last->n_dropped,
		.unmatched = last->head.n_unmatched,
	};
	feed->owner.n_overwritten = feed->counts.stored - n_kept;
	DL_APPEND(salvage->session.feeds, feed);
	return 0;
}

/* A ring gives up a producer's oldest chunks only, so a gap after the first is damage. */
static int
keep_producer(struct search *search, struct found_chunk *first, struct found_chunk *last)
{
	struct salvage *salvage = search->salvage;
	uint64_t n_before = salvage->n_events, n_kept;
	int r = 0;

	for (struct found_chunk *chunk = first; r == 0 && chunk < last; chunk++) {
		const struct chunk_head *next = &chunk[1].head;

		/* One that lacks its last pages must go, or the assembler would see no gap. */
		if (next->ordinal > chunk->head.ordinal + 1 ||
		    next->n_stored == chunk->head.n_stored + chunk->n_events)
			r = keep_chunk(salvage, chunk);
	}
	if (r == 0)
		r = keep_chunk(salvage, last);
	n_kept = salvage->n_events - n_before;
	search->n_events_lost +=
		MAX(last->head.n_stored + last->n_events - first->head.n_stored, n_kept) - n_kept;
	return r < 0 ? r : add_feed(salvage, last, n_kept);
}

static int
keep_chunks(struct search *search)
{
	struct found_chunk *found = search->found.items;
	size_t count = search->found.count;
	int r = 0;

	search->salvage->chunks.chunks = calloc(count + 1, sizeof(struct ring_chunk *));
	if (!search->salvage->chunks.chunks)
		return -ENOMEM;
	ARRAY_SORT(&search->found, by_producer);
	for (size_t first = 0, i = 0; r == 0 && i < count; i++) {
		if (i + 1 < count && found[i + 1].head.producer_id == found[i].head.producer_id)
			continue;
		r = keep_producer(search, &found[first], &found[i]);
		first = i + 1;
	}
	return r;
}

static bool
is_from_another_boot(const struct ring_file_header *header)
{
	char ours[sizeof(header->boot_id)] = "";

	read_text_file(BOOT_ID_PATH, ours, sizeof(ours));
	return ours[0] && header->boot_id[0] && strncmp(ours, header->boot_id, sizeof(ours)) != 0;
}

static struct trace_clocks
clocks_at(struct trace_clocks known, uint64_t boottime_ns)
{
	uint64_t later_ns = boottime_ns - MIN(known.boottime_ns, boottime_ns);
	uint64_t earlier_ns = known.boottime_ns - MIN(known.boottime_ns, boottime_ns);

	return (struct trace_clocks){
		boottime_ns, known.monotonic_ns - MIN(earlier_ns, known.monotonic_ns) + later_ns,
		known.realtime_ns - MIN(earlier_ns, known.realtime_ns) + later_ns
	};
}

static void
set_clocks(struct search *search)
{
	const struct ring_file_header *header = &search->file.header;
	struct session *session = &search->salvage->session;
	uint64_t end_ns = MAX(MAX(search->last_ns, header->started_boottime_ns), 1);

	session->started =
		(struct trace_clocks){ header->started_boottime_ns, header->started_monotonic_ns,
				       header->started_realtime_ns };
	if (!header->started_boottime_ns) {
		struct trace_clocks last_write = { end_ns, end_ns, search->file.modified_ns };

		session->started =
			clocks_at(search->salvage->is_from_another_boot ? last_write : clocks_now(),
				  MIN(search->first_ns, end_ns));
	}
	session->stopped = clocks_at(
		search->last_clocks.boottime_ns ? search->last_clocks : session->started, end_ns);
}

static void
add_damage(struct salvage *salvage, const char *before, uint64_t count, const char *thing,
	   const char *after)
{
	size_t length = strlen(salvage->damage);

	if (count > 0)
		snprintf(salvage->damage + length, sizeof(salvage->damage) - length,
			 "%s%s%" PRIu64 " %s%s %s", length ? ", " : "", before, count, thing,
			 text_plural(count), after);
}

static void
describe_damage(const struct search *search)
{
	struct salvage *salvage = search->salvage;

	if (!search->file.header.version)
		text_copy(salvage->damage, sizeof(salvage->damage), "no sound header");
	add_damage(salvage, "", search->file.n_pages_damaged, "page", "unreadable");
	add_damage(salvage, "", search->file.n_pages_cut, "page", "cut off");
	add_damage(salvage, "at least ", search->n_events_lost, "event", "lost");
}

int
salvage_read(struct salvage *salvage, int fd, const _Atomic bool *is_cancelled,
	     struct problem *problem)
{
	CLEANUP(search_freep) struct search *search = calloc(1, sizeof(*search));
	int r;

	if (!search)
		return problem_set(problem, -ENOMEM, "judderd is out of memory");
	r = ring_file_open(&search->file, fd, problem);
	if (r < 0)
		return r;
	salvage->is_from_another_boot = is_from_another_boot(&search->file.header);
	search->salvage = salvage;
	search->first_ns = UINT64_MAX;
	search->latest_possible_ns = salvage->is_from_another_boot ? INT64_MAX : boottime_ns();
	r = find_chunks(search, is_cancelled);
	if (r == 0)
		r = keep_chunks(search);
	if (r < 0)
		return problem_set(problem, r, "%s", strerror(-r));
	set_clocks(search);
	describe_damage(search);
	if (salvage->n_events == 0 && salvage->damage[0])
		return problem_set(problem, -EBADMSG, "it holds no readable event (%s)",
				   salvage->damage);
	return 0;
}

void
salvage_deinit(struct salvage *salvage)
{
	struct feed *feed, *next;

	chunk_list_release(&salvage->chunks);
	DL_FOREACH_SAFE (salvage->session.feeds, feed, next)
		feed_free(feed);
	*salvage = (struct salvage){ 0 };
}
