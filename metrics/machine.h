/* What a trace says of the machine around the apps: suspends, vsyncs, GPUs, lost events. */
#pragma once

#include "metrics/labels.h"
#include "metrics/surroundings.h"

struct vsync {
	int64_t ts_ns, refresh_ns;
	int64_t sequence; /* the kernel's count, which jumps at a modeset */
	int64_t number;   /* of refreshes before it, recorded or not */
	bool is_variable; /* refresh_ns is then only the shortest period */
};

struct display_output {
	const char *name;
	ARRAY_OF(struct vsync) vsyncs;
};

struct suspend {
	int64_t start_ns, end_ns;
	int64_t earlier_ns; /* the length of all before it */
};

struct app_state {
	uint32_t process;
	const struct timeline_event *event;
};

/* Further ones are left out. */
#define MACHINE_MAX_OUTPUTS 64

struct machine {
	ARRAY_OF(struct suspend) suspends;
	struct display_output outputs[MACHINE_MAX_OUTPUTS];
	size_t n_outputs;
	bool *has_lost_events; /* by the index of a process's track */
	uint64_t n_lost_events;
	ARRAY_OF(const struct timeline_event *) incidents;
	ARRAY_OF(struct app_state) states; /* by process and time */
	struct surroundings *surroundings;
	bool is_snapshot;
	const char *continuous; /* the recording daemon's list, or NULL */
};

/* Of zeroed memory. */
int machine_init(struct machine *machine, const struct labelled *trace);
void machine_deinit(struct machine *machine);

/* How long it was suspended between two times. */
int64_t machine_slept_ns(const struct machine *machine, int64_t from_ns, int64_t to_ns);

/* What a process last gave to judder_set_state(); NULL if nothing, or "". */
const char *machine_app_state(const struct machine *machine, const struct labelled *trace,
			      uint32_t process, int64_t at_ns);

/* A number for an output's name, or 0 for NULL. */
uint32_t machine_output_number(const struct machine *machine, const char *name);

/* For 0 it is the only output. NULL if the trace has no vsyncs of it. */
const struct display_output *machine_output(const struct machine *machine, uint32_t number);

/* The one to tell how it refreshed at a time. An output at rest has none for long stretches. */
const struct vsync *output_nearest_vsync(const struct display_output *output, int64_t at_ns);

/* How many times it has refreshed before a time, as far as its vsyncs show. */
int64_t output_refreshes_before(const struct display_output *output, int64_t at_ns);
