/* News of the machine: its suspends, each output's refresh, and the sources' samples. */
#include "base/clock.h"
#include "base/text.h"
#include "daemon/live/live_private.h"
#include "daemon/sources/source.h"

/* An output whose last vsync is this much older than another's is off. */
#define OUTPUT_OFF_NS (10 * NS_PER_S)

void
live_note_suspend(struct daemon *daemon, uint64_t from_ns, uint64_t length_ns)
{
	struct live *live = daemon->live;

	live->suspends[live->n_suspends++ % LIVE_SUSPENDS] =
		(struct live_suspend){ (int64_t)from_ns, (int64_t)(from_ns + length_ns) };
}

int64_t
live_slept_ns(const struct live *live, int64_t from_ns, int64_t to_ns)
{
	int64_t slept_ns = 0;

	for (size_t i = 0; i < MIN(live->n_suspends, LIVE_SUSPENDS); i++) {
		const struct live_suspend *suspend = &live->suspends[i];

		slept_ns += MAX(MIN(to_ns, suspend->to_ns) - MAX(from_ns, suspend->from_ns), 0);
	}
	return slept_ns;
}

void
live_take_vsync(struct daemon *daemon, const struct source_vsync *vsync)
{
	struct live_output *outputs = daemon->live->outputs, *output = outputs, *oldest = outputs;

	for (; output < outputs + LIVE_OUTPUTS && strcmp(output->name, vsync->output) != 0;
	     output++)
		if (output->seen_ns < oldest->seen_ns)
			oldest = output;
	if (output == outputs + LIVE_OUTPUTS) {
		output = oldest;
		text_copy(output->name, sizeof(output->name), vsync->output);
	}
	output->refresh = (struct output_refresh){ (int64_t)vsync->refresh_ns, vsync->is_variable };
	output->seen_ns = vsync->at_ns;
	for (struct live_listener *listener = daemon->live->listeners; listener;
	     listener = listener->next)
		if (listener->take_vsync)
			listener->take_vsync(listener, vsync);
}

void
live_take_sample(struct daemon *daemon, const struct source_host *source,
		 const struct source_sample *sample)
{
	counter_watches_take(daemon->live, (struct counter_origin){ .source = source }, sample);
	surroundings_feed_take(daemon->live->feed, sample);
	for (struct live_listener *listener = daemon->live->listeners; listener;
	     listener = listener->next)
		if (listener->take_sample)
			listener->take_sample(listener, sample);
}

void
live_forget_source(struct daemon *daemon, const struct source_host *source)
{
	counter_watches_forget(daemon->live, (struct counter_origin){ .source = source });
	/* The other sources give theirs again at their next reading. */
	surroundings_feed_end_levels(daemon->live->feed);
	for (struct live_listener *listener = daemon->live->listeners; listener;
	     listener = listener->next)
		if (listener->end_source)
			listener->end_source(listener);
}

static struct output_refresh
refresh_of_only_output(const struct live *live)
{
	const struct live_output *newest = live->outputs, *end = live->outputs + LIVE_OUTPUTS;

	for (const struct live_output *output = newest; output < end; output++)
		if (output->seen_ns > newest->seen_ns)
			newest = output;
	for (const struct live_output *output = live->outputs; output < end; output++)
		if (output != newest && output->seen_ns &&
		    newest->seen_ns - output->seen_ns < OUTPUT_OFF_NS)
			return (struct output_refresh){ 0 };
	return newest->refresh;
}

struct output_refresh
live_refresh_of(const struct live *live, const char *output)
{
	if (!output[0])
		return refresh_of_only_output(live);
	for (size_t i = 0; i < LIVE_OUTPUTS; i++)
		if (strcmp(live->outputs[i].name, output) == 0)
			return live->outputs[i].refresh;
	return (struct output_refresh){ 0 };
}
