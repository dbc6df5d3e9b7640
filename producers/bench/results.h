/* What a run found, and its two forms. docs/reference/bench.md has the fields. */
#pragma once

#include <stdio.h>

#include "producers/bench/job.h"

/* Of samples, in the form that JSON takes. */
typedef ARRAY_OF(double) index_list;

struct result {
	const struct workload_id *workload;
	uint64_t loops;
	ARRAY_OF(double) cpu_ms, gpu_ms; /* the second is empty if both were timed together */
	index_list throttled, late;
	bool knows_throttling;
	char error[JOB_ERROR_BYTES]; /* if there is one, the samples do not count */
};

typedef ARRAY_OF(struct result) result_list;

/* Text is printed as it comes. */
void results_print_header(const struct settings *settings, const struct driver *driver, FILE *out);
void results_print_columns(const struct settings *settings, FILE *out);

/* These give 0 or -ENOMEM. */
int results_print_row(const struct settings *settings, const struct result *result, FILE *out);
int results_write_json(const struct settings *settings, const struct driver *driver,
		       const result_list *results, FILE *out);
