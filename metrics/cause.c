#include "metrics/cause.h"

#include <math.h>
#include <string.h>

struct term {
	const char *name, *meaning;
};

static const struct term causes[N_CAUSES] = {
	[CAUSE_UNKNOWN] = { "unknown", "the data does not say" },
	[CAUSE_APP_CPU] = { "app_cpu", "the render thread running" },
	[CAUSE_APP_BLOCKED] = { "app_blocked", "the render thread asleep" },
	[CAUSE_CPU_CONTENTION] = { "cpu_contention", "the render thread waiting for a core" },
	[CAUSE_GPU] = { "gpu", "the app's own GPU work" },
	[CAUSE_GPU_CONTENTION] = { "gpu_contention", "another client's GPU work" },
	[CAUSE_GPU_THROTTLED] = { "gpu_throttled", "a GPU clock held down by heat or power" },
	[CAUSE_COMPOSITOR] = { "compositor", "the wait for the compositor or the X server" },
};

static const struct term lacks[N_LACKS] = {
	[LACK_CPU_TIME] = { "cpu_time", "the render thread's CPU time" },
	[LACK_RUN_QUEUE] = { "run_queue", "the render thread's wait for a core" },
	[LACK_SWAP] = { "swap", "a span around the swap" },
	[LACK_GPU_TIME] = { "gpu_time", "GPU times" },
	[LACK_GPU_CLIENTS] = { "gpu_clients", "what had the GPU meanwhile" },
	[LACK_THROTTLING] = { "throttling", "whether the GPU was throttled" },
	[LACK_DISPLAY_TIME] = { "display_time", "times on screen" },
	[LACK_DEADLINE] = { "deadline", "the compositor's deadline" },
	[LACK_EARLIER_FRAMES] = { "earlier_frames", "frames in time to compare it with" },
};

/* The first for a name that none has. */
static int
term_named(const struct term *terms, int count, const char *name)
{
	while (--count > 0 && strcmp(terms[count].name, name) != 0)
		;
	return count;
}

const char *
cause_name(enum cause cause)
{
	return causes[cause].name;
}

enum cause
cause_named(const char *name)
{
	return (enum cause)term_named(causes, N_CAUSES, name);
}

const char *
cause_meaning(enum cause cause)
{
	return causes[cause].meaning;
}

const char *
lack_name(enum lack lack)
{
	return lacks[lack].name;
}

enum lack
lack_named(const char *name)
{
	return (enum lack)term_named(lacks, N_LACKS, name);
}

const char *
lack_meaning(enum lack lack)
{
	return lacks[lack].meaning;
}

#define FIELD(key, member)                             \
	{                                              \
		key, offsetof(struct evidence, member) \
	}
#define USUAL_FIELD(key, member)                                                        \
	{                                                                               \
		key, offsetof(struct evidence, member) + offsetof(struct figure, usual) \
	}
#define FIGURE(member, unit) \
	FIELD(#member "_" unit, member), USUAL_FIELD("usual_" #member "_" unit, member)

const struct evidence_field evidence_numbers[] = {
	FIELD("late_by_ms", late_by),
	FIELD("refresh_ms", refresh),
	FIGURE(frame_time, "ms"),
	FIGURE(cpu_time, "ms"),
	FIGURE(cpu_outside, "ms"),
	FIGURE(run_queue, "ms"),
	FIGURE(blocked, "ms"),
	FIGURE(asleep_before, "ms"),
	FIGURE(swap_wait, "ms"),
	FIGURE(gpu_time, "ms"),
	FIGURE(gpu_wait, "ms"),
	FIGURE(display_wait, "ms"),
	FIGURE(grown, "ms"),
	FIGURE(gpu_clock, "mhz"),
	FIELD("gpu_temperature_c", gpu_temperature),
	FIELD("other_pid", other_pid),
	FIGURE(other_busy, "percent"),
	{ NULL, 0 },
};

const struct evidence_field evidence_names[] = {
	FIELD("span", span),
	FIELD("gpu_pass", gpu_pass),
	FIELD("throttled", throttled),
	FIELD("other_client", other_client),
	FIELD("judder_work", judder_work),
	{ NULL, 0 },
};

double
evidence_number(const struct evidence *evidence, const struct evidence_field *field)
{
	return *(const double *)(const void *)((const char *)evidence + field->offset);
}

const char *
evidence_name(const struct evidence *evidence, const struct evidence_field *field)
{
	return *(const char *const *)(const void *)((const char *)evidence + field->offset);
}

void
evidence_set_number(struct evidence *evidence, const struct evidence_field *field, double number)
{
	*(double *)(void *)((char *)evidence + field->offset) = number;
}

void
evidence_set_name(struct evidence *evidence, const struct evidence_field *field, const char *name)
{
	*(const char **)(void *)((char *)evidence + field->offset) = name;
}

void
evidence_init(struct evidence *evidence)
{
	*evidence = (struct evidence){ 0 };
	for (const struct evidence_field *field = evidence_numbers; field->key; field++)
		evidence_set_number(evidence, field, NAN);
}
