/* What is done with one context. A job holds no pointer, so that a worker can share it. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "producers/bench/catalog.h"
#include "producers/bench/method.h"

enum job_kind {
	JOB_DESCRIBE, /* has no workload */
	JOB_CALIBRATE,
	JOB_SAMPLE,
	JOB_HOLD_LOAD,
};

#define DRIVER_TEXT_BYTES 256
#define JOB_ERROR_BYTES 512

struct driver {
	char renderer[DRIVER_TEXT_BYTES], vendor[DRIVER_TEXT_BYTES], version[DRIVER_TEXT_BYTES];
	char node[64]; /* or "" */
	enum platform platform;
	bool is_software;
	int msaa; /* as granted */
};

struct job {
	enum job_kind kind;
	pid_t runner;
	struct run_settings settings;
	struct workload_id workload;
	unsigned number;        /* of a sample, from 1 */
	char picture[PATH_MAX]; /* where to save what a sample drew, or "" */
	uint64_t loops;         /* given to a sample, and found by the others */

	_Atomic uint64_t progress;
	atomic_bool is_stopped; /* ends a load */

	struct driver driver;
	struct sample sample;
	uint64_t n_frames;
	bool is_done;
	char error[JOB_ERROR_BYTES]; /* which has been logged */
};

/* In this process. It sets `is_done` or `error`. */
void job_run(struct job *job);
