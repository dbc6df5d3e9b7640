#include "base/macros.h"
#include "trace/ring/assembly.h"

int
assembler_new(struct trace_sink *sink, uint64_t since_ns, struct assembler **out)
{
	struct assembler *assembler = calloc(1, sizeof(*assembler));

	if (!assembler)
		return -ENOMEM;
	assembler->sink = sink;
	assembler->since_ns = since_ns;
	assembler->first_ns = UINT64_MAX;
	*out = assembler;
	return 0;
}

static struct assembled_producer *
find_producer(struct assembler *assembler, const struct chunk_head *head)
{
	struct assembled_producer *producer;

	HASH_FIND(hh, assembler->producers, &head->producer_id, sizeof(uint64_t), producer);
	if (!producer && (producer = assembly_allocate(assembler, sizeof(*producer), NULL))) {
		producer->id = head->producer_id;
		producer->pid = head->pid;
		ASSEMBLY_ADD(assembler, assembler->producers, producer, &producer->id,
			     sizeof(producer->id));
	}
	if (!producer)
		return NULL;
	assembly_set_text(assembler, &producer->name, head->name);
	if (!producer->state)
		producer->is_state_shown = head->state[0] == '\0';
	else if (strcmp(producer->state, head->state) != 0)
		producer->is_state_shown = false;
	assembly_set_text(assembler, &producer->state, head->state);
	return assembler->error ? NULL : producer;
}

static void
show_state(struct assembler *assembler, struct assembled_producer *producer, uint64_t ts_ns)
{
	lanes_add_instant(assembler, producer,
			  &(struct record){ .ts_ns = ts_ns,
					    .category = CATEGORY_STATE,
					    .name = producer->state,
					    .lane = "state" });
	producer->is_state_shown = true;
}

/* Counts the record, and says whether it is to be shown. */
static bool
keep(struct assembler *assembler, struct assembled_producer *producer, const struct record *record)
{
	bool is_kept = record->ts_ns + record->duration_ns >= assembler->since_ns;

	*(is_kept ? &producer->tally.kept : &producer->tally.trimmed) += 1;
	return is_kept;
}

static uint64_t
notes_track_id(struct assembler *assembler, uint64_t ts_ns)
{
	if (!assembler->notes_track_id)
		assembler->notes_track_id =
			declare_track(assembler, (struct trace_track){ .kind = TRACE_TRACK_LANE,
								       .ts_ns = ts_ns,
								       .name = "judder" });
	return assembler->notes_track_id;
}

static void
add_suspend(struct assembler *assembler, struct assembled_producer *producer,
	    const struct record *record)
{
	struct record begin = { .ts_ns = record->ts_ns,
				.category = CATEGORY_JUDDER,
				.name = "suspend" };
	struct record end = { .ts_ns = record->ts_ns + record->duration_ns };

	if (end.ts_ns < assembler->since_ns)
		return;
	emit_record(assembler, producer, &begin, TRACE_BEGIN,
		    notes_track_id(assembler, begin.ts_ns));
	emit_record(assembler, producer, &end, TRACE_END, assembler->notes_track_id);
}

static void
add_clocks(struct assembler *assembler, const struct record *record)
{
	if (record->n_args == 2 && assembler->error == 0)
		assembler->error = assembler->sink->clocks(
			assembler->sink,
			&(struct trace_clocks){ record->ts_ns, record->args[0].uint_value,
						record->args[1].uint_value });
}

static void
add_dropped_elsewhere(struct assembler *assembler, struct assembled_producer *producer,
		      const struct record *record)
{
	struct trace_arg count;
	struct record mark = dropped_mark(record, &count);

	async_add(assembler, producer, record);
	if (record->ts_ns >= assembler->since_ns)
		lanes_add_instant(assembler, producer, &mark);
}

static void
add_without_thread(struct assembler *assembler, struct assembled_producer *producer,
		   const struct record *record)
{
	switch (record->type) {
	case RECORD_ASYNC_BEGIN:
	case RECORD_ASYNC_END:
		async_add(assembler, producer, record);
		break;
	case RECORD_LANE_INSTANT:
		if (!keep(assembler, producer, record))
			break;
		lanes_add_instant(assembler, producer, record);
		producer->tally.vsyncs += producer->pid == 0 && strcmp(record->name, "vsync") == 0;
		break;
	case RECORD_LANE_SPAN:
		if (!keep(assembler, producer, record))
			break;
		if (record_is_stage(record))
			async_add(assembler, producer, record);
		else
			unfinished_add_span(assembler, producer, record);
		break;
	case RECORD_LEVEL:
	case RECORD_INTERVAL:
		counters_add(assembler, producer, record);
		break;
	case RECORD_STATE:
		assembly_set_text(assembler, &producer->state, record->name);
		producer->is_state_shown = record->name[0] == '\0';
		if (keep(assembler, producer, record))
			show_state(assembler, producer, record->ts_ns);
		break;
	case RECORD_DROPPED_ELSEWHERE:
		add_dropped_elsewhere(assembler, producer, record);
		break;
	case RECORD_DRAINED:
		async_settle(assembler, producer, record->ts_ns);
		break;
	case RECORD_CLOCKS:
		add_clocks(assembler, record);
		break;
	default:
		add_suspend(assembler, producer, record);
	}
}

/* Chunks are missing here, and with them perhaps the ends of spans that are open. */
static void
bridge_gap(struct assembler *assembler, struct assembled_producer *producer)
{
	threads_cut(assembler, producer);
	async_settle(assembler, producer, UINT64_MAX);
	async_add(assembler, producer,
		  &(struct record){ .type = RECORD_DROPPED,
				    .ts_ns = producer->last_ns,
				    .category = "",
				    .name = "" });
	async_settle(assembler, producer, UINT64_MAX);
}

int
assembler_add_chunk(struct assembler *assembler, const uint8_t *bytes, size_t size)
{
	struct chunk_reader *reader = &assembler->reader;
	struct assembled_producer *producer;
	struct thread_track *thread = NULL;
	struct record record;
	int r = chunk_reader_start(reader, bytes, size);

	if (r < 0)
		return r;
	assembler->n_chunks++;
	producer = find_producer(assembler, &reader->head);
	if (!producer)
		return assembler->error;
	if (producer->next_ordinal && reader->head.ordinal != producer->next_ordinal)
		bridge_gap(assembler, producer);
	producer->next_ordinal = reader->head.ordinal + 1;

	while (assembler->error == 0 && (r = chunk_reader_next(reader, &record)) > 0) {
		/* A label that was set before the trace starts still holds in it. */
		if (UNLIKELY(!producer->is_state_shown) && record.ts_ns >= assembler->since_ns)
			show_state(assembler, producer, record.ts_ns);

		if (!record_is_on_thread(record.type)) {
			add_without_thread(assembler, producer, &record);
			continue;
		}
		if (UNLIKELY(record.type == RECORD_DROPPED))
			async_add(assembler, producer, &record);
		if (reader->thread_changed)
			thread = threads_find(assembler, producer, &reader->thread);
		reader->thread_changed = false;
		if (thread)
			threads_add(assembler, producer, thread, &record);
	}
	producer->last_ns = reader->last_ns;
	return assembler->error ? assembler->error : r;
}

static void
end_producer(struct assembler *assembler, struct assembled_producer *producer, struct tally *out)
{
	async_end_all(assembler, producer);
	unfinished_show_all(assembler, producer);
	counters_end_all(assembler, producer);
	*out = producer->tally;
	threads_free(producer);
	lanes_free(producer);
	free(producer->name);
	free(producer->state);
	free(producer);
}

int
assembler_end_producer(struct assembler *assembler, uint64_t producer_id, struct tally *out)
{
	struct assembled_producer *producer;

	*out = (struct tally){ 0 };
	HASH_FIND(hh, assembler->producers, &producer_id, sizeof(producer_id), producer);
	if (producer) {
		HASH_DELETE(hh, assembler->producers, producer);
		end_producer(assembler, producer, out);
	}
	return assembler->error;
}

int
assembler_add_note(struct assembler *assembler, uint64_t ts_ns, const char *name,
		   const struct trace_arg *args, size_t n_args)
{
	emit(assembler, &(struct trace_event){ .type = TRACE_INSTANT,
					       .ts_ns = ts_ns,
					       .track_id = notes_track_id(assembler, ts_ns),
					       .category = CATEGORY_JUDDER,
					       .name = name,
					       .args = args,
					       .n_args = n_args });
	return assembler->error;
}

int
assembler_add_work(struct assembler *assembler, const char *name, uint64_t begin_ns,
		   uint64_t end_ns, bool is_unfinished)
{
	uint64_t first_ns = assembler->first_ns;

	lanes_add_span(assembler, &assembler->judder,
		       &(struct record){ .ts_ns = begin_ns,
					 .category = CATEGORY_JUDDER_WORK,
					 .name = name,
					 .lane = "judder's work",
					 .args = &TRACE_BOOL(ARG_UNFINISHED, true),
					 .n_args = is_unfinished },
		       &(struct record){ .ts_ns = end_ns });
	assembler->first_ns = first_ns;
	return assembler->error;
}

uint64_t
assembler_first_ns(const struct assembler *assembler)
{
	return assembler->first_ns;
}

void
assembler_free(struct assembler *assembler)
{
	struct tally unused;

	if (!assembler)
		return;
	assembler->error = -ECANCELED;
	for (struct assembled_producer *producer = ASSEMBLY_TAKE_ALL(assembler->producers), *next;
	     producer; producer = next) {
		next = producer->hh.next;
		end_producer(assembler, producer, &unused);
	}
	lanes_free(&assembler->judder);
	tracks_free(assembler);
	free(assembler);
}
