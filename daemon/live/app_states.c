/* An app's latest states, since a frame is judged some time after it began. */
#include "daemon/live/live_private.h"

#define STATES_MAX 64

struct app_states {
	size_t count;
	uint64_t n_ever;
	struct app_state items[STATES_MAX]; /* by time; the first also stands for all before it */
};

static void
add_state(struct app_states *states, int64_t since_ns, const char *label)
{
	char *copy = strdup(label);
	size_t at;

	if (!copy)
		return;
	if (states->count == STATES_MAX) {
		free(states->items[0].label);
		memmove(states->items, states->items + 1, --states->count * sizeof(*states->items));
	}
	/* Threads are drained one after another, and not in the order of their events. */
	for (at = states->count++; at > 0 && states->items[at - 1].since_ns > since_ns; at--)
		states->items[at] = states->items[at - 1];
	states->items[at] = (struct app_state){ since_ns, states->n_ever++, copy };
}

void
app_states_take(struct producer *producer, const struct record *record)
{
	if (!producer->states) {
		producer->states = calloc(1, sizeof(*producer->states));
		if (!producer->states)
			return;
		add_state(producer->states, INT64_MIN, producer->state);
	}
	add_state(producer->states, (int64_t)MIN(record->ts_ns, INT64_MAX), record->name);
}

struct app_state
app_state_at(struct producer *producer, int64_t at_ns)
{
	const struct app_states *states = producer->states;
	size_t at = states ? states->count : 0;

	if (at == 0)
		return (struct app_state){ .label = producer->state };
	while (at > 1 && states->items[at - 1].since_ns > at_ns)
		at--;
	return states->items[at - 1];
}

void
app_states_forget(struct producer *producer)
{
	for (size_t i = 0; producer->states && i < producer->states->count; i++)
		free(producer->states->items[i].label);
	free(STEAL(producer->states));
}
