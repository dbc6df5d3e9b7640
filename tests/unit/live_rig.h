/* Drives daemon/live/ with one producer's records, on made-up times. */
#pragma once

#include "base/clock.h"
#include "base/text.h"
#include "daemon/live/live_private.h"
#include "daemon/sources/source.h"
#include "tests/unit/unit.h"

#define MS NS_PER_MS
#define REFRESH_NS (10 * MS)

extern struct rig {
	struct config config;
	struct daemon daemon;
	struct producer producer;
	struct thread_buffer thread;
	struct source_host source;
	struct watch *watch;
	uint64_t surface_id, frame, now_ns;
	const char *display_source; /* NULL in an app that calls the library itself */

	size_t n_sightings;
	double severity;
	char detail[256];
} rig;

int set_up(void **state);
int tear_down(void **state);
#define LIVE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

void watch_for(const char *when);
void watch_for_causes(const char *when, uint32_t causes);

void report(enum record_type type, const char *category, const char *name, uint64_t frame,
	    uint64_t from_ns, uint64_t to_ns);
void begin(void);
void submit_after(uint64_t ms);
void cancel(uint64_t frame);
void display(const char *what, uint64_t frame, uint64_t at_ns);
void look_after(uint64_t ms);
/* Each is shown as it is submitted. */
void draw(unsigned count, uint64_t rest_ms, uint64_t work_ms);
