/*
 * The queues of other writers' render stages. Each is a set of sibling lanes, here called rows, in
 * the process of its graphics context. As in Perfetto, no two stages of a row overlap.
 */
#include <utlist.h>

#include "base/cleanup.h"
#include "trace/perfetto_reader_private.h"

/* The first rows are tried in order, so that passes lie below what holds them; the rest in turn. */
#define N_ORDERED_ROWS 32

struct context {
	struct id_entry entry;
	int32_t pid;
};

int
queue_read_context(struct reader *reader, struct sequence *sequence, struct wire_message message)
{
	struct wire_field field;
	uint64_t id = 0;
	int32_t pid = 0;
	void *context;
	int r;

	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(ENTRY_ID))
			id = field.value;
		else if (field.tag == VARINT_FIELD(ENTRY_PID))
			pid = (int32_t)field.value;
	}
	if (reader->broken || id_map_find(sequence->gpu_contexts, id))
		return 0;
	r = reader_add_entry(reader, &sequence->gpu_contexts, id, sizeof(struct context), &context);
	if (r < 0)
		return r;
	((struct context *)context)->pid = pid;
	sequence->interned_size += sizeof(struct context);
	return 0;
}

static int
read_old_item(struct reader *reader, enum string_table table, uint64_t index,
	      struct wire_message message)
{
	struct wire_field field;
	const char *name = "";

	while (wire_next(&message, &field))
		if (field.tag == BYTES_FIELD(OLD_ITEM_NAME))
			name = reader_text(reader, &field);
	return sequence_add_string(reader, &reader->old_gpu_lists, table, index, name);
}

int
queue_read_old_lists(struct reader *reader, struct wire_message message)
{
	uint64_t n_queues = 0, n_labels = 0;
	struct wire_field field;
	int r = 0;

	while (r == 0 && wire_next(&message, &field)) {
		if (field.tag == BYTES_FIELD(OLD_LISTS_CONTEXT))
			r = queue_read_context(reader, &reader->old_gpu_lists,
					       wire_enter(&message, &field));
		else if (field.tag == BYTES_FIELD(OLD_LISTS_QUEUE))
			r = read_old_item(reader, STRINGS_GPU_LABELS, n_queues++,
					  wire_enter(&message, &field));
		else if (field.tag == BYTES_FIELD(OLD_LISTS_LABEL))
			r = read_old_item(reader, STRINGS_NAMES, n_labels++,
					  wire_enter(&message, &field));
	}
	return r;
}

/* NULL if the trace does not say. */
static int
find_process(const struct draft *draft, uint64_t context_id, struct track **out)
{
	const struct context *context = id_map_find(draft->sequence->gpu_contexts, context_id);

	if (!context)
		context = id_map_find(draft->reader->old_gpu_lists.gpu_contexts, context_id);
	*out = NULL;
	if (!context || !context->pid)
		return 0;
	return track_of_process(draft->reader, context->pid, draft->event.ts_ns, out);
}

static int
make_row(const struct draft *draft, uint64_t uuid, const struct track *process, const char *name,
	 struct track **out)
{
	struct trace_track model = { .kind = TRACE_TRACK_LANE,
				     .ts_ns = draft->event.ts_ns,
				     .name = name };

	return track_make(draft->reader, uuid, process, model, out);
}

static int
find_first_row(const struct draft *draft, const struct gpu_queue *queue,
	       const struct track *process, struct track **out)
{
	uint64_t uuid = id_mix(id_mix(MADE_GPU_QUEUE, process ? process->model.id : 0),
			       (uint32_t)queue->gpu_id);
	autofree char *name = NULL;

	uuid = id_mix_text(uuid, queue->name);
	if (queue->gpu_id != 0 && asprintf(&name, "%s (GPU %d)", queue->name, queue->gpu_id) < 0) {
		name = NULL;
		return -ENOMEM;
	}
	return make_row(draft, uuid, process, name ? name : queue->name, out);
}

static int
get_row(const struct draft *draft, const struct track *first, const struct track *process,
	uint64_t index, struct track **out)
{
	return make_row(draft, id_mix(first->entry.id, index), process, first->name, out);
}

/* Tries only the one that has waited longest, which keeps the work linear. */
static int
take_spare_row(const struct draft *draft, struct track *first, const struct track *process,
	       struct track **out)
{
	struct track *row = first->spare_rows;
	int r;

	if (row) {
		DL_DELETE(first->spare_rows, row);
		DL_APPEND(first->spare_rows, row);
		*out = row;
		if (row->busy_until_ns <= draft->event.ts_ns)
			return 0;
	}
	r = get_row(draft, first, process, N_ORDERED_ROWS + first->n_spare_rows++, out);
	/* Two queues share a row if their uuids collide. */
	if (r == 0 && !(*out)->prev)
		DL_APPEND(first->spare_rows, *out);
	return r;
}

int
queue_take_row(struct draft *draft, const struct gpu_queue *queue, struct track **out)
{
	const struct trace_event *event = &draft->event;
	struct track *process, *first;
	int r = find_process(draft, queue->context, &process);

	if (r == 0)
		r = find_first_row(draft, queue, process, out);
	if (r != 0 || !event->is_whole)
		return r;
	first = *out;
	for (unsigned i = 1; r == 0 && i <= N_ORDERED_ROWS && (*out)->busy_until_ns > event->ts_ns;
	     i++)
		r = i < N_ORDERED_ROWS ? get_row(draft, first, process, i, out)
				       : take_spare_row(draft, first, process, out);
	if (r == 0)
		(*out)->busy_until_ns = event->ts_ns + event->duration_ns;
	return r;
}
