#include "daemon/telemetry/telemetry.h"

#include <string.h>

#include "base/clock.h"
#include "daemon/producers.h"
#include "daemon/telemetry/frame_table.h"
#include "daemon/telemetry/gpu_totals.h"
#include "daemon/telemetry/incident_totals.h"
#include "daemon/telemetry/own_cost.h"
#include "ipc/categories.h"
#include "ipc/sockets.h"

struct telemetry {
	struct daemon *daemon;
	uint64_t started_ns, started_wall_s;
	struct telemetry_config config; /* under which the totals were counted */

	struct live_listener listener;
	struct frame_table *frames; /* NULL while it is switched off */
	struct gpu_totals gpus;
	struct incident_totals incidents;
};

static struct telemetry *
telemetry_of(struct live_listener *listener)
{
	return CONTAINER_OF(listener, struct telemetry, listener);
}

static void
take_frame(struct live_listener *listener, const struct heard_surface *surface,
	   const struct heard_frame *heard)
{
	frame_table_take_frame(telemetry_of(listener)->frames, surface, heard);
}

static void
end_surface(struct live_listener *listener, const struct heard_surface *surface)
{
	frame_table_end_surface(surface, boottime_ns());
}

/* A source samples at the shortest period among its own sessions, which is at most this. */
static uint64_t
longest_period_ns(const struct daemon *daemon)
{
	uint64_t longest_ns = 0;

	FOR_EACH_SLOT (slot, daemon->recording) {
		const struct session_config *config = &daemon->sessions[slot]->config;

		if (config->sources)
			longest_ns = MAX(longest_ns,
					 MAX(config->sample_period_ns, config->idle_period_ns));
	}
	return longest_ns;
}

static void
take_sample(struct live_listener *listener, const struct source_sample *sample)
{
	struct telemetry *telemetry = telemetry_of(listener);

	telemetry->gpus.period_ns = longest_period_ns(telemetry->daemon);
	gpu_totals_take_sample(&telemetry->gpus, sample);
}

static void
end_source(struct live_listener *listener)
{
	gpu_totals_end_levels(&telemetry_of(listener)->gpus);
}

static void
switch_off(struct telemetry *telemetry)
{
	if (telemetry->frames)
		live_remove_listener(telemetry->daemon, &telemetry->listener);
	frame_table_free(STEAL(telemetry->frames));
	free(telemetry->gpus.series.items);
	free(telemetry->incidents.series.items);
	telemetry->gpus = (struct gpu_totals){ 0 };
	telemetry->incidents = (struct incident_totals){ 0 };
}

static int
switch_on(struct telemetry *telemetry, const struct config *config)
{
	if (!telemetry->frames) {
		telemetry->frames = frame_table_new();
		if (!telemetry->frames)
			return -ENOMEM;
		live_add_listener(telemetry->daemon, &telemetry->listener);
	}
	/* Or a release would inherit its predecessor's traces, and after a rollback its misses. */
	if (!telemetry_config_has_same_labels(&telemetry->config, &config->telemetry)) {
		frame_table_clear(telemetry->frames);
		gpu_totals_restart(&telemetry->gpus);
		incident_totals_restart(&telemetry->incidents);
	}
	telemetry->config = config->telemetry;
	frame_table_set_cap(telemetry->frames, config->telemetry.max_series);
	return incident_totals_configure(&telemetry->incidents, config);
}

void
telemetry_configure(struct daemon *daemon)
{
	if (!daemon->config->telemetry.is_enabled)
		switch_off(daemon->telemetry);
	else if (switch_on(daemon->telemetry, daemon->config) < 0)
		log_error("cannot set up the telemetry: out of memory");
}

int
telemetry_start(struct daemon *daemon)
{
	daemon->telemetry = malloc(sizeof(*daemon->telemetry));
	if (!daemon->telemetry)
		return -ENOMEM;
	*daemon->telemetry = (struct telemetry){
		.daemon = daemon,
		.started_ns = boottime_ns(),
		.listener = { .take_frame = take_frame,
			      .end_surface = end_surface,
			      .take_sample = take_sample,
			      .end_source = end_source },
	};
	telemetry_configure(daemon);
	return 0;
}

void
telemetry_stop(struct daemon *daemon)
{
	if (daemon->telemetry)
		switch_off(daemon->telemetry);
	free(STEAL(daemon->telemetry));
}

void
telemetry_take_snapshot(struct daemon *daemon, const struct export_result *result,
			const struct incident *incident, uint64_t since_ns, uint64_t until_ns)
{
	struct saved_snapshot snapshot = { .since_ns = (int64_t)since_ns,
					   .until_ns = (int64_t)until_ns };
	struct telemetry *telemetry = daemon->telemetry;
	const char *name = basename(result->path);

	if (!telemetry || !telemetry->frames)
		return;
	if (strlen(name) < sizeof(snapshot.name))
		memcpy(snapshot.name, name, strlen(name));
	incident_totals_add(&telemetry->incidents, incident, &snapshot);
	/* A recovered one has an earlier daemon's frames. */
	if (incident->kind != INCIDENT_RECOVERED && ledger_total(&result->ledger).frames > 0)
		frame_table_take_snapshot(telemetry->frames, &snapshot, &result->ledger);
}

Control__TelemetryState *
telemetry_describe_state(const struct daemon *daemon, struct telemetry_state_message *message)
{
	const struct telemetry_config *config = &daemon->config->telemetry;
	Control__TelemetryState *state = &message->state;

	if (!daemon->telemetry)
		return NULL;
	control__telemetry_state__init(state);
	state->enabled = config->is_enabled;
	state->max_series = config->max_series;
	if (daemon->telemetry->frames) {
		struct frame_table_use use = frame_table_use(daemon->telemetry->frames);

		state->series = (uint32_t)use.n_series;
		state->overflow_frames = use.n_overflow_frames;
	}
	FOR_EACH_SLOT (slot, daemon->recording)
		state->records_frames |= category_list_matches(
			daemon->sessions[slot]->config.categories, CATEGORY_FRAME);
	state->labels = message->pointers;
	for (; state->n_labels < config->n_labels; state->n_labels++) {
		Control__Label *label = &message->labels[state->n_labels];

		control__label__init(label);
		label->name = (char *)config->labels[state->n_labels].name;
		label->value = (char *)config->labels[state->n_labels].value;
		state->labels[state->n_labels] = label;
	}
	return state;
}

/* It follows a wall clock that is set after the boot, but not the jitter of reading two clocks. */
static uint64_t
started_wall_s(struct telemetry *telemetry, const Control__Telemetry *message)
{
	uint64_t uptime_ns = message->taken_ns - telemetry->started_ns;
	uint64_t seconds = (MAX(message->taken_wall_ns, uptime_ns) - uptime_ns) / NS_PER_S;

	if (llabs((int64_t)(seconds - telemetry->started_wall_s)) > 1)
		telemetry->started_wall_s = seconds;
	return telemetry->started_wall_s;
}

static int
describe(struct telemetry *telemetry, Control__Telemetry *message)
{
	const struct telemetry_config *config = &telemetry->daemon->config->telemetry;
	int r = frame_table_describe(telemetry->frames, message);

	message->started_ns = telemetry->started_ns;
	for (size_t i = 0; r == 0 && i < config->n_labels; i++)
		r = telemetry_add_label(message, config->labels[i].name, config->labels[i].value);
	if (r == 0)
		r = gpu_totals_describe(&telemetry->gpus, monotonic_ns(), message);
	if (r == 0)
		r = incident_totals_describe(&telemetry->incidents, message);
	if (r == 0)
		r = own_cost_describe(telemetry->daemon, started_wall_s(telemetry, message),
				      message);
	return r;
}

int
reply_with_telemetry(struct daemon *daemon, reply_sender *send, void *data, struct problem *problem)
{
	CLEANUP(telemetry_message_freep) Control__Telemetry *message = NULL;
	Control__Reply reply = CONTROL__REPLY__INIT;

	if (!daemon->telemetry)
		return problem_set(problem, -EOPNOTSUPP, "a private judderd keeps no telemetry");
	if (!daemon->config->telemetry.is_enabled)
		return problem_set(problem, -EOPNOTSUPP,
				   "telemetry is off; set 'enabled = yes' under [telemetry] in the "
				   "config, and reload judderd");
	/* First, so that no series is created after the time of the message that holds it. */
	producers_collect(daemon);
	message = daemon->telemetry->frames ? telemetry_message_new() : NULL;
	if (!message || describe(daemon->telemetry, message) < 0)
		return problem_set(problem, -ENOMEM, "judderd is out of memory");
	reply.version = PROTOCOL_VERSION;
	reply.telemetry = message;
	return send(data, &reply);
}
