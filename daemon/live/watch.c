/* The list of watches, and the way from a record to those that want it. */
#include <stdarg.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/live/live_private.h"

/* A limit of 0, or a value of 0 under a limit, would be infinitely severe. */
#define SEVERITY_MAX 1e6

int
live_start(struct daemon *daemon)
{
	daemon->live = calloc(1, sizeof(*daemon->live));
	if (!daemon->live)
		return -ENOMEM;
	daemon->live->shortest_span_ns = UINT64_MAX;
	return surroundings_feed_start(daemon);
}

void
live_stop(struct daemon *daemon)
{
	if (daemon->live)
		surroundings_feed_stop(daemon->live);
	free(STEAL(daemon->live));
}

bool
live_wants_frames(const struct daemon *daemon)
{
	return daemon->live->listeners ||
	       daemon->live->kinds & (1 << CONDITION_FRAME_LENGTH | 1 << CONDITION_MISSED_FRAMES |
				      1 << CONDITION_FPS | 1 << CONDITION_UNFINISHED_FRAME);
}

bool
live_wants_any_event(const struct daemon *daemon)
{
	return live_watches(daemon->live, CONDITION_SPAN) ||
	       live_watches(daemon->live, CONDITION_COUNTER);
}

bool
live_is_busy(const struct daemon *daemon)
{
	return boottime_ns() < daemon->live->busy_until_ns;
}

bool
live_take_objection_to_beat(struct daemon *daemon)
{
	bool has_objection = daemon->live->holds_off_beat;

	daemon->live->holds_off_beat = false;
	return has_objection;
}

void
live_forget_unwanted_surfaces(struct daemon *daemon)
{
	while (daemon->live->surfaces && !live_wants_frames(daemon))
		live_surface_free(daemon->live->surfaces);
}

static void
sum_up_watches(struct daemon *daemon)
{
	struct live *live = daemon->live;

	live->kinds = 0;
	live->watches_causes = false;
	live->shortest_span_ns = UINT64_MAX;
	for (const struct watch *watch = live->watches; watch; watch = watch->next) {
		const struct condition *when = &watch->config.when;

		live->kinds |= UINT32_C(1) << when->kind;
		live->watches_causes |= watch->config.cause_set != 0;
		if (when->kind == CONDITION_SPAN && when->limit < (double)live->shortest_span_ns)
			live->shortest_span_ns = (uint64_t)when->limit;
	}
	live_forget_unwanted_surfaces(daemon);
}

int
watch_new(struct daemon *daemon, const struct trigger_config *config,
	  void (*on_sighting)(void *data, const struct sighting *sighting), void *data,
	  struct watch **out)
{
	struct watch *watch = malloc(sizeof(*watch));

	if (!watch)
		return -ENOMEM;
	*watch = (struct watch){
		.daemon = daemon, .config = *config, .on_sighting = on_sighting, .data = data
	};
	if (config->when.kind == CONDITION_COUNTER && counter_watch_init(watch) < 0) {
		free(watch);
		return -ENOMEM;
	}
	LL_APPEND(daemon->live->watches, watch);
	sum_up_watches(daemon);
	*out = watch;
	return 0;
}

void
watch_free(struct watch *watch)
{
	struct live_surface *surface;

	if (!watch)
		return;
	DL_FOREACH (watch->daemon->live->surfaces, surface)
		frame_watch_forget(surface, watch);
	counter_watch_deinit(watch);
	LL_DELETE(watch->daemon->live->watches, watch);
	sum_up_watches(watch->daemon);
	free(watch);
}

bool
watch_covers_app(const struct watch *watch, const char *app)
{
	return !watch->config.apps[0] || text_list_matches(watch->config.apps, app);
}

double
watch_severity(const struct watch *watch, double value)
{
	const struct condition *when = &watch->config.when;

	if (when->limit <= 0)
		return 1;
	if (when->is_below)
		return value > 0 ? MIN(when->limit / value, SEVERITY_MAX) : SEVERITY_MAX;
	return MIN(value / when->limit, SEVERITY_MAX);
}

void
watch_report(struct watch *watch, struct sighting sighting, const char *detail_format, ...)
{
	char detail[2 * SHM_NAME_MAX];
	va_list args;

	va_start(args, detail_format);
	vsnprintf(detail, sizeof(detail), detail_format, args);
	va_end(args);
	sighting.detail = detail;
	sighting.app = sighting.app ?: "";
	sighting.surface = sighting.surface ?: "";
	sighting.severity = MAX(sighting.severity, 1);
	/* Times are the app's word. */
	sighting.at_ns = MIN(sighting.at_ns, boottime_ns());
	sighting.since_ns = MIN(sighting.since_ns, sighting.at_ns);
	watch->on_sighting(watch->data, &sighting);
}

void
live_take_record(struct thread_buffer *thread, const struct record *record, uint16_t name_id)
{
	if (record->type == RECORD_LEVEL || record->type == RECORD_INTERVAL)
		app_counters_take(thread->producer, record, name_id);
	else if (record->type == RECORD_STATE)
		app_states_take(thread->producer, record);
	else if (!record_is_on_thread(record->type) && live_wants_frames(thread->producer->daemon))
		frame_records_take(thread, record);
}

static bool
records_frames(const struct producer *producer)
{
	FOR_EACH_SLOT (slot, producer->sessions)
		if (category_list_matches(producer->daemon->sessions[slot]->config.categories,
					  CATEGORY_FRAME))
			return true;
	return false;
}

void
live_forget_unrecorded(struct producer *producer)
{
	while (producer->surfaces && !records_frames(producer))
		live_surface_free(producer->surfaces);
	app_counters_end_unrecorded(producer);
}

void
live_forget_producer(struct producer *producer)
{
	while (producer->surfaces)
		live_surface_free(producer->surfaces);
	app_counters_forget(producer);
	app_states_forget(producer);
}
