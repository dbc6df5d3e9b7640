#include "daemon/feed.h"

#include <string.h>

#include "base/text.h"

struct feed *
feed_new(struct ring *ring, uint64_t id, const struct producer_identity *identity)
{
	struct feed *feed = calloc(1, sizeof(*feed));

	if (feed) {
		feed->ring = ring;
		feed->id = id;
		feed->identity = *identity;
	}
	return feed;
}

void
feed_commit(struct feed *feed)
{
	if (feed->owner.open)
		ring_commit(&feed->owner, feed->writer->at);
	feed->thread = NULL;
}

void
feed_depart(struct feed *feed)
{
	feed_commit(feed);
	feed->owner.open = NULL;
	feed->owner.has_departed = true;
	feed->n_threads = 0;
	feed->n_labels = 0;
	free(STEAL(feed->writer));
	free(STEAL(feed->labels));
}

void
feed_free(struct feed *feed)
{
	free(feed->writer);
	free(feed->labels);
	free(feed);
}

static bool
add_page(struct feed *feed)
{
	struct ring_page *page = ring_add_page(feed->ring, &feed->owner);

	if (page) {
		feed->writer->at = page->bytes;
		feed->writer->end = page->bytes + sizeof(page->bytes);
	}
	return page != NULL;
}

static bool
open_chunk(struct feed *feed)
{
	feed->thread = NULL;
	if (!feed->writer && !(feed->writer = malloc(sizeof(*feed->writer))))
		return false;
	if (ring_open_chunk(feed->ring, &feed->owner) < 0 || !add_page(feed)) {
		feed->owner.open = NULL;
		return false;
	}
	chunk_put_head(feed->writer, &(struct chunk_head){ .producer_id = feed->id,
							   .ordinal = ++feed->ordinal,
							   .pid = feed->identity.pid,
							   .uid = feed->identity.uid,
							   .name = feed->identity.name,
							   .state = feed->state,
							   .n_stored = feed->counts.stored,
							   .n_dropped = feed->counts.dropped,
							   .n_unmatched = feed->counts.unmatched });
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
	    (!feed->owner.open && !open_chunk(feed)))
		return false;
	while ((size_t)(feed->writer->end - feed->writer->at) < bound) {
		ring_commit(&feed->owner, feed->writer->at);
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
