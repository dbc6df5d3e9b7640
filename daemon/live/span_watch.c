/* The condition on a span's length. */
#include "base/text.h"
#include "base/units.h"
#include "daemon/live/live_private.h"

uint64_t
live_shortest_span_ns(const struct thread_buffer *thread)
{
	return thread->live.awaits_swap ? 0 : thread->producer->daemon->live->shortest_span_ns;
}

static bool
covers(const struct watch *watch, const struct producer *producer, uint32_t slot, const char *name)
{
	const char *pattern = watch->config.when.pattern;

	/* Each session that records a span passes it on, for itself and for its mirrors. */
	FOR_EACH_SLOT (own, UINT32_C(1) << slot | producer->sharing.mirrors_of[slot])
		if (strcasecmp(watch->config.session,
			       producer->daemon->sessions[own]->config.name) == 0)
			return text_matches(pattern, name) &&
			       watch_covers_app(watch, producer->identity.name);
	return false;
}

void
live_take_span(struct thread_buffer *thread, uint32_t slot, const struct span *span,
	       uint64_t end_ns)
{
	const struct producer *producer = thread->producer;
	const struct live *live = producer->daemon->live;
	uint64_t length_ns = end_ns - span->begin_ns;

	if (thread->live.awaits_swap)
		frame_records_take_span(thread, slot, span, end_ns);
	if (length_ns < live->shortest_span_ns)
		return;
	length_ns -= (uint64_t)live_slept_ns(live, (int64_t)span->begin_ns, (int64_t)end_ns);
	for (struct watch *watch = live->watches; watch; watch = watch->next)
		if (watch->config.when.kind == CONDITION_SPAN &&
		    condition_is_met(&watch->config.when, (double)length_ns) &&
		    covers(watch, producer, slot, span->name))
			watch_report(watch,
				     (struct sighting){
					     .since_ns = span->begin_ns,
					     .at_ns = end_ns,
					     .severity = watch_severity(watch, (double)length_ns),
					     .producer = producer,
					     .pid = producer->identity.pid,
					     .app = producer->identity.name },
				     "span %s took %s", span->name,
				     format_duration(length_ns).text);
}
