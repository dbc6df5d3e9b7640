#include "tests/unit/live_rig.h"

#include <event2/event.h>
#include <math.h>

#include "daemon/producers.h"

struct rig rig;

/* The rig's producer has no buffers. */
void
producers_collect(struct daemon *daemon)
{
}

static void
on_sighting(void *data, const struct sighting *sighting)
{
	assert_true(sighting->since_ns <= sighting->at_ns && sighting->at_ns <= boottime_ns());
	assert_true(sighting->severity >= 1 && isfinite(sighting->severity));
	rig.n_sightings++;
	rig.severity = sighting->severity;
	text_copy(rig.detail, sizeof(rig.detail), sighting->detail);
}

int
set_up(void **state)
{
	memset(&rig, 0, sizeof(rig));
	rig.daemon.config = &rig.config;
	rig.daemon.events = event_base_new();
	timebase_init(&rig.daemon.timebase, clock_reading_now());
	rig.producer = (struct producer){ .daemon = &rig.daemon, .identity = { 7, 1000, "nav" } };
	rig.thread.producer = &rig.producer;
	rig.now_ns = MS;
	return live_start(&rig.daemon);
}

int
tear_down(void **state)
{
	live_forget_producer(&rig.producer);
	watch_free(rig.watch);
	live_stop(&rig.daemon);
	event_base_free(rig.daemon.events);
	return 0;
}

void
watch_for_causes(const char *when, uint32_t causes)
{
	struct trigger_config config = trigger_config_default("");
	char problem[512];

	config.cause_set = causes;
	watch_free(rig.watch);
	assert_int_equal(condition_parse(when, &config.when, problem, sizeof(problem)), 0);
	assert_int_equal(watch_new(&rig.daemon, &config, on_sighting, NULL, &rig.watch), 0);
	rig.n_sightings = 0;
}

void
watch_for(const char *when)
{
	watch_for_causes(when, 0);
}

void
report(enum record_type type, const char *category, const char *name, uint64_t frame,
       uint64_t from_ns, uint64_t to_ns)
{
	const struct trace_arg args[] = {
		TRACE_STRING("surface", "map"), TRACE_UINT("surface_id", rig.surface_id),
		TRACE_UINT("frame", frame), TRACE_UINT("refresh_ns", REFRESH_NS),
		TRACE_STRING("display_source", rig.display_source ?: "")
	};

	live_take_record(&rig.thread,
			 &(struct record){ .type = type,
					   .ts_ns = from_ns,
					   .duration_ns = to_ns - from_ns,
					   .category = category,
					   .name = name,
					   .args = args,
					   .n_args = ARRAY_SIZE(args) - !rig.display_source },
			 0);
}

void
begin(void)
{
	report(RECORD_ASYNC_BEGIN, "frame", "frame", ++rig.frame, rig.now_ns, rig.now_ns);
}

void
submit_after(uint64_t ms)
{
	report(RECORD_ASYNC_END, "frame", "frame", rig.frame, rig.now_ns, rig.now_ns + ms * MS);
	rig.now_ns += ms * MS;
}

void
display(const char *what, uint64_t frame, uint64_t at_ns)
{
	report(RECORD_LANE_INSTANT, "frame", what, frame, at_ns, at_ns);
}

void
look_after(uint64_t ms)
{
	rig.now_ns += ms * MS;
	live_look(&rig.producer, rig.now_ns);
}

void
draw(unsigned count, uint64_t rest_ms, uint64_t work_ms)
{
	while (count-- > 0) {
		rig.now_ns += rest_ms * MS;
		begin();
		submit_after(work_ms);
		display("presented", rig.frame, rig.now_ns);
		look_after(0);
	}
}

void
cancel(uint64_t frame)
{
	const struct trace_arg args[] = { TRACE_STRING("surface", "map"),
					  TRACE_UINT("surface_id", rig.surface_id),
					  TRACE_UINT("frame", frame),
					  TRACE_BOOL("cancelled", true) };

	live_take_record(&rig.thread,
			 &(struct record){ .type = RECORD_ASYNC_END,
					   .ts_ns = rig.now_ns,
					   .category = "frame",
					   .name = "frame",
					   .args = args,
					   .n_args = ARRAY_SIZE(args) },
			 0);
}
