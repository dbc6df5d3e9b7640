/*
 * Turns what is reported about one surface's frames into a verdict for each, in bounded memory.
 *
 * Facts about the newest FRAME_WINDOW frames may come in any order, and the results do not depend
 * on that order. A frame that leaves the window is complete, and is judged once FRAME_WINDOW more
 * are, since its verdict can depend on what became of them. A live owner cannot wait for that, and
 * hurries the engine.
 */
#pragma once

#include "base/cleanup.h"
#include "base/frame_events.h"
#include "metrics/frame.h"
#include "metrics/surroundings.h"

/* With more, a frame has no GPU times; or none for its further names. */
#define FRAME_MAX_GPU_INTERVALS 4096
#define FRAME_MAX_CPU_PASSES 1024

/* Spans and frames are timed by different clocks, which agree to this. */
#define FRAME_CLOCK_ERROR_NS 2000
/* A swap that starts later than this after a submit is some other frame's. */
#define FRAME_LATEST_SWAP_NS 100000000
/* How long a hurried engine waits for a fate or a successor that could change a verdict. */
#define FRAME_PATIENCE_NS INT64_C(80000000)
/* How long it waits to explain a frame: for the GPU's counters, and for GPU times that are due. */
#define FRAME_SETTLE_NS INT64_C(300000000)
#define FRAME_GPU_WAIT_NS INT64_C(1000000000)

enum frame_fact_type {
	FACT_BEGIN,
	FACT_LEAD,
	FACT_SUBMIT,
	FACT_CANCEL,
	FACT_SWAP_END, /* the call that submitted it returned */
	FACT_LATCHED,
	FACT_PRESENTED,
	FACT_DROPPED,
	FACT_GPU_INTERVAL,
	FACT_GPU_FINISHED,
	FACT_CPU_PASS,     /* once for each name */
	FACT_THREAD_TIMES, /* those that are known */
};

struct frame_fact {
	enum frame_fact_type type;
	uint64_t frame; /* from 1 */
	int64_t at_ns;
	union {
		int64_t target_ns; /* a begin's; may be unknown */
		struct {
			int64_t cpu_ns;    /* a CPU pass's, or a submit's, which may be unknown */
			int64_t length_ns; /* a CPU pass's */
		};
		struct thread_times thread_times;
		int64_t lead_ns;
		int64_t end_ns;     /* a GPU interval's */
		int64_t refresh_ns; /* of a presented frame; 0 if unknown */
	};
	uint32_t name; /* a GPU interval's or CPU pass's, or a begin's output */
	bool has_variable_refresh;
};

struct output_refresh {
	int64_t period_ns; /* 0 if unknown */
	bool is_variable;
};

/* The engine's user, who knows the machine around the surface. */
struct frame_owner {
	/*
	 * Each frame that was submitted or has a fate, with ticks rising: first as soon as it has a
	 * verdict, and then once it has settled, with evidence if it was late or dropped. Both are
	 * valid during the call. Either function may be NULL.
	 */
	void (*take)(struct frame_owner *owner, const struct frame *frame);
	void (*take_explained)(struct frame_owner *owner, const struct frame *frame,
			       const struct evidence *evidence);
	/* If hurried: each frame with news, also one that has been taken. It has no verdict. */
	void (*take_change)(struct frame_owner *owner, const struct frame *frame);
	bool (*was_suspended)(struct frame_owner *owner, int64_t from_ns, int64_t to_ns);
	struct output_refresh (*refresh_at)(struct frame_owner *owner, uint32_t output,
					    int64_t at_ns);
	/* Of a pass, lasting as long as the engine. Without this, evidence names none. */
	const char *(*name_text)(struct frame_owner *owner, uint32_t name);

	const struct surroundings *surroundings; /* may be NULL */
	int32_t pid;                             /* by which those know the app */
	size_t max_gpu_intervals;                /* 0 for FRAME_MAX_GPU_INTERVALS */
	bool is_continuous;                      /* it never rests */
	bool has_lost_events;    /* so a frame with no fate may well have been shown */
	bool has_ignored_events; /* the same, for having come too late */
	/* The engine sets this at the first presented frame; who knows sooner may. */
	bool is_presented;
};

struct frame_engine_counts {
	uint64_t too_late;  /* facts about frames that had left the window */
	uint64_t too_many;  /* facts past a limit above */
	uint64_t lost_gaps; /* that are neither frame time nor idle, since frames are missing */
	uint64_t backward_ticks; /* drawn frames with no gap, being too far out of order */
};

struct frame_engine;

struct frame_engine *frame_engine_new(struct frame_owner *owner);
void frame_engine_free(struct frame_engine *engine);
DEFINE_CLEANUP(struct frame_engine *, frame_engine_free)

/* These give 0 or -ENOMEM, after which the engine can only be freed. */
int frame_engine_add(struct frame_engine *engine, const struct frame_fact *fact);
/* Judges every frame that it still holds. */
int frame_engine_finish(struct frame_engine *engine);

/*
 * Judges the frames whose verdicts are plain by now; they have only GPU passes. These are the
 * verdicts that waiting would give, as long as each fate is reported once, and within
 * FRAME_PATIENCE_NS.
 */
void frame_engine_hurry(struct frame_engine *engine, int64_t now_ns);

/* Whether frames have a verdict and have yet to settle. */
bool frame_engine_is_settling(const struct frame_engine *engine);
/* Explains them to another owner from what is known so far. They go on settling. */
void frame_engine_foresee(const struct frame_engine *engine, struct frame_owner *owner);

/* The oldest frame above `after` that has begun and not ended, with no later one submitted. */
const struct frame *frame_engine_unfinished(struct frame_engine *engine, uint64_t after);

const struct frame_engine_counts *frame_engine_counts(const struct frame_engine *engine);
