#include "daemon/feed.h"

#include <string.h>
#include <utlist.h>

#include "base/text.h"

/* A mirror's head has an id, an ordinal and three counts of its own. */
#define HEAD_DIFFERENCE_BYTES (5 * (size_t)VARINT_MAX_BYTES)

#define FOR_EACH_MIRROR(mirror, feed) \
	for (struct feed * (mirror) = (feed)->mirrors; (mirror); (mirror) = (mirror)->next_mirror)

struct feed *
feed_new(struct ring *ring, uint64_t id, const struct producer_identity *identity)
{
	struct feed *feed = calloc(1, sizeof(*feed));

	if (feed) {
		feed->ring = ring;
		feed->owner.uid = identity->uid;
		feed->id = id;
		feed->identity = *identity;
	}
	return feed;
}

static void
pass_on_counts(struct feed *feed)
{
	FOR_EACH_MIRROR (mirror, feed) {
		mirror->counts.stored += feed->counts.stored - feed->mirrored.stored;
		mirror->counts.dropped += feed->counts.dropped - feed->mirrored.dropped;
		mirror->counts.unmatched += feed->counts.unmatched - feed->mirrored.unmatched;
		mirror->counts.frames += feed->counts.frames - feed->mirrored.frames;
	}
	feed->mirrored = feed->counts;
}

static void
commit_page(struct feed *feed)
{
	struct ring_addition addition = ring_commit(&feed->owner, feed->writer->at);

	/* A mirror's chunk may have been closed since the last write. */
	if (addition.after == addition.before)
		return;
	FOR_EACH_MIRROR (mirror, feed) {
		ring_commit_copy(&mirror->owner, addition);
		mirror->owner.open->n_events = feed->owner.open->n_events;
		mirror->owner.open->first_ns = feed->owner.open->first_ns;
	}
}

void
feed_commit(struct feed *feed)
{
	if (feed->owner.open)
		commit_page(feed);
	if (feed->mirrors)
		pass_on_counts(feed);
	feed->thread = NULL;
}

static void
stop_writing(struct feed *feed)
{
	feed->owner.open = NULL;
	feed->n_labels = 0;
	free(STEAL(feed->writer));
	free(STEAL(feed->labels));
}

void
feed_add_mirror(struct feed *feed, struct feed *mirror)
{
	pass_on_counts(feed);
	stop_writing(mirror);
	feed->unsettled_ns = MAX(feed->unsettled_ns, mirror->unsettled_ns);
	mirror->unsettled_ns = 0;
	LL_PREPEND2(feed->mirrors, mirror, next_mirror);
}

void
feed_release_mirrors(struct feed *feed)
{
	FOR_EACH_MIRROR (mirror, feed) {
		mirror->owner.open = NULL;
		mirror->unsettled_ns = feed->unsettled_ns;
		memcpy(mirror->state, feed->state, sizeof(mirror->state));
	}
	feed->mirrors = NULL;
}

void
feed_depart(struct feed *feed)
{
	feed_commit(feed);
	stop_writing(feed);
	ring_depart(feed->ring, &feed->owner);
	feed->n_threads = 0;
}

void
feed_free(struct feed *feed)
{
	free(feed->writer);
	free(feed->labels);
	free(feed);
}

static bool
move_to_new_page(struct feed *feed, struct chunk_writer *writer)
{
	struct ring_page *page = ring_add_page(feed->ring, &feed->owner);

	if (page) {
		writer->at = page->bytes;
		writer->end = page->bytes + sizeof(page->bytes);
	}
	return page != NULL;
}

static bool
add_page(struct feed *feed)
{
	if (ring_chunk_is_full(feed->ring, feed->owner.open))
		return false;
	FOR_EACH_MIRROR (mirror, feed)
		if (ring_chunk_is_full(mirror->ring, mirror->owner.open))
			return false;
	FOR_EACH_MIRROR (mirror, feed)
		if (!ring_add_page(mirror->ring, &mirror->owner))
			return false;
	return move_to_new_page(feed, feed->writer);
}

static bool
begin_chunk(struct feed *feed, struct chunk_writer *writer, const char *state)
{
	if (ring_open_chunk(feed->ring, &feed->owner) < 0 || !move_to_new_page(feed, writer)) {
		feed->owner.open = NULL;
		return false;
	}
	chunk_put_head(writer, &(struct chunk_head){ .producer_id = feed->id,
						     .ordinal = ++feed->ordinal,
						     .pid = feed->identity.pid,
						     .uid = feed->identity.uid,
						     .name = feed->identity.name,
						     .state = state,
						     .n_stored = feed->counts.stored,
						     .n_dropped = feed->counts.dropped,
						     .n_unmatched = feed->counts.unmatched });
	ring_commit(&feed->owner, writer->at);
	return true;
}

static bool
open_chunk(struct feed *feed)
{
	feed->thread = NULL;
	feed->owner.open = NULL;
	if (!feed->writer && !(feed->writer = malloc(sizeof(*feed->writer))))
		return false;
	pass_on_counts(feed);
	FOR_EACH_MIRROR (mirror, feed)
		if (!begin_chunk(mirror, feed->writer, feed->state))
			return false;
	if (!begin_chunk(feed, feed->writer, feed->state))
		return false;
	if (feed->mirrors)
		feed->writer->end -= HEAD_DIFFERENCE_BYTES;
	return true;
}

/* A ring may close a chunk after any commit, and a commit forgets the thread. */
static bool
has_open_chunks(const struct feed *feed)
{
	if (!feed->owner.open || feed->thread)
		return feed->owner.open != NULL;
	FOR_EACH_MIRROR (mirror, feed)
		if (!mirror->owner.open)
			return false;
	return true;
}

void
feed_mark_gap(struct feed *feed)
{
	if (!feed->owner.chunks)
		return;
	feed->ordinal++;
	open_chunk(feed);
	feed_commit(feed);
}

bool
feed_reserve(struct feed *feed, const struct record_thread *thread, size_t bound)
{
	if (thread)
		bound += chunk_thread_bound(thread);
	if (bound > sizeof(((struct ring_page *)NULL)->bytes) ||
	    (!has_open_chunks(feed) && !open_chunk(feed)))
		return false;
	while ((size_t)(feed->writer->end - feed->writer->at) < bound) {
		commit_page(feed);
		if (!add_page(feed) && !open_chunk(feed))
			return false;
	}
	if (thread && thread != feed->thread) {
		chunk_put_thread(feed->writer, thread);
		feed->thread = thread;
	}
	return true;
}

static struct feed_label *
label_slot(struct feed *feed, size_t index)
{
	size_t count = MAX(2 * index, 64);
	struct feed_label *grown;

	if (index < feed->n_labels)
		return &feed->labels[index];
	grown = reallocarray(feed->labels, count, sizeof(*grown));
	if (!grown)
		return NULL;
	memset(grown + feed->n_labels, 0, (count - feed->n_labels) * sizeof(*grown));
	feed->labels = grown;
	feed->n_labels = count;
	return &grown[index];
}

void
feed_put(struct feed *feed, const struct record *record, uint16_t name_id)
{
	struct feed_label *slot = NULL;

	if (name_id && record->ts_ns >= feed->writer->last_ns)
		slot = label_slot(feed, feed_label_index(record->type == RECORD_INSTANT, name_id));
	if (slot && slot->ordinal != (uint32_t)feed->ordinal)
		*slot = (struct feed_label){ (uint32_t)feed->ordinal,
					     chunk_put_label(feed->writer, record) };
	if (slot)
		chunk_put_labelled(feed->writer, slot->label, record->ts_ns);
	else
		chunk_put_record(feed->writer, record);

	if (record->type == RECORD_STATE)
		text_copy(feed->state, sizeof(feed->state), record->name);
	if (record->type == RECORD_ASYNC_BEGIN || record->type == RECORD_ASYNC_END)
		feed->unsettled_ns = MAX(feed->unsettled_ns, record->ts_ns + record->duration_ns);
	/* Its times are the app's word, so one RECORD_DRAINED has to do. */
	if (record_is_stage(record))
		feed->unsettled_ns = MAX(feed->unsettled_ns, 1);
	if (!record_is_event(record->type))
		return;
	if (!feed->owner.open->first_ns)
		feed->owner.open->first_ns =
			record->ts_ns + record->duration_ns * (record->type != RECORD_FAR_END);
	feed->counts.frames += record_is_submitted_frame(record);
	feed_count_events(feed, 1);
}

bool
feed_write(struct feed *feed, const struct record_thread *thread, const struct record *record,
	   uint16_t name_id)
{
	if (!feed_reserve(feed, thread, chunk_record_bound(record))) {
		feed->counts.dropped += record_is_event(record->type);
		return false;
	}
	feed_put(feed, record, name_id);
	return true;
}

void
feed_settle(struct feed *feed, uint64_t drained_ns)
{
	if (!feed->unsettled_ns)
		return;
	feed_write(feed, NULL, &(struct record){ .type = RECORD_DRAINED, .ts_ns = drained_ns }, 0);
	feed_commit(feed);
	if (feed->unsettled_ns <= drained_ns)
		feed->unsettled_ns = 0;
}
