/* What `judder gpu` has learnt, round by round. Any text in it may be a stranger's. */
#pragma once

#include "daemon/sources/gpu_device.h"
#include "daemon/sources/gpu_sample.h"

struct survey_counter {
	char part[48];
	enum gpu_quantity quantity;
	bool is_interval;
	double value; /* NAN if it is unknown */
};

typedef ARRAY_OF(struct survey_counter) survey_counters;

enum survey_power {
	SURVEY_POWER_UNKNOWN,
	SURVEY_AWAKE,
	SURVEY_ASLEEP,
};

struct survey_device {
	struct gpu_device identity;
	char model[128]; /* or "" */
	enum survey_power power;
	survey_counters counters;
};

struct survey_client {
	char driver[40], pdev[40], process[64];
	bool has_id;
	uint64_t id;
	int32_t pid;
	unsigned ordinal; /* tells apart a process's clients that have no id */
	size_t device;    /* its place in the round's devices, once the survey is finished */
	survey_counters counters;
};

struct survey_round {
	uint64_t at_ns;
	ARRAY_OF(struct survey_device) devices;
	ARRAY_OF(struct survey_client) clients; /* by driver, pdev, id and pid, once finished */
};

/* Start from zero. */
struct gpu_survey {
	ARRAY_OF(struct survey_round) rounds;
	bool has_hidden_processes;
	char origin[256]; /* of a capture: the versions that made it, or "" */
};

/* One thing that was learnt. It holds no pointer, so it can come from another process. */
struct survey_fact {
	enum {
		FACT_DEVICE,
		FACT_CLIENT,
		FACT_HIDDEN_PROCESSES
	} subject;
	union {
		struct survey_device device; /* with a counter, only its label is needed */
		struct survey_client client;
	};
	bool has_counter;
	struct survey_counter counter;
};

/* Both return 0 or -ENOMEM. The round must be there. */
int survey_add(struct gpu_survey *survey, size_t round, const struct survey_fact *fact);

/* Sorts, gives every client a device, and keeps a device's counter that was lost as unknown. */
int survey_finish(struct gpu_survey *survey);

void survey_clear(struct gpu_survey *survey);

/* NULL if there is none. */
struct survey_counter *survey_find_counter(const survey_counters *counters, const char *part,
					   enum gpu_quantity quantity);
