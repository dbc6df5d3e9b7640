/*
 * The event model: what every reader gives and every writer takes.
 *
 * A trace is a header, then tracks and events in any mix. A track is declared before its children
 * and before its first event; declaring it again renames it. Events need not be in time order,
 * but events with equal times keep their order, and the spans of one track nest once sorted.
 *
 * Strings are terminated, valid UTF-8 and never NULL unless a field says so. They, and all other
 * pointers, are only valid during the call that passes them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The same moment on three clocks. Event times are on the first. */
struct trace_clocks {
	uint64_t boottime_ns;
	uint64_t monotonic_ns;
	uint64_t realtime_ns;
};

struct trace_header {
	uint64_t uuid[2];
	const char *system_name, *kernel_release, *kernel_version, *machine; /* as uname() */
	uint32_t n_cpus;
	/* It was first written as Chrome JSON. Conversions keep this, since reports depend on it.
	 */
	bool is_from_json;
};

enum trace_track_kind {
	TRACE_TRACK_PROCESS,
	TRACE_TRACK_THREAD,
	/* Spans and instants that belong to no thread. Overlaps go on siblings of one name. */
	TRACE_TRACK_LANE,
	TRACE_TRACK_COUNTER,
};

struct trace_track {
	uint64_t id;        /* not 0 */
	uint64_t parent_id; /* a thread's process; 0 for a process or a machine-wide track */
	uint64_t ts_ns;     /* when it came into use, which tells two holders of one pid apart */
	enum trace_track_kind kind;
	int32_t pid; /* of the process that it belongs to, however deep; 0 if none */
	int32_t tid; /* threads only */
	const char *name;
	const char *unit; /* counters only: "", "bytes", "ns", "%" or any other word */
};

enum trace_arg_type {
	TRACE_ARG_INT,
	TRACE_ARG_UINT,
	TRACE_ARG_DOUBLE,
	TRACE_ARG_BOOL,
	TRACE_ARG_STRING,
};

struct trace_arg {
	const char *key;
	enum trace_arg_type type;
	union {
		int64_t int_value;
		uint64_t uint_value;
		double double_value;
		bool bool_value;
		const char *string_value;
	};
};

#define TRACE_INT(k, v) ((struct trace_arg){ .key = (k), .type = TRACE_ARG_INT, .int_value = (v) })
#define TRACE_UINT(k, v) \
	((struct trace_arg){ .key = (k), .type = TRACE_ARG_UINT, .uint_value = (v) })
#define TRACE_BOOL(k, v) \
	((struct trace_arg){ .key = (k), .type = TRACE_ARG_BOOL, .bool_value = (v) })
#define TRACE_STRING(k, v) \
	((struct trace_arg){ .key = (k), .type = TRACE_ARG_STRING, .string_value = (v) })

/* An arrow passes through the events that share `id`, in time order. */
struct trace_flow {
	uint64_t id;
	bool ends;
};

enum trace_event_type {
	TRACE_BEGIN,
	TRACE_END, /* of the track's innermost span; category and name are "" */
	TRACE_INSTANT,
	/* Holds from ts_ns on, so an interval value is stamped at its interval's start. */
	TRACE_COUNTER,
};

struct trace_event {
	enum trace_event_type type;
	uint64_t ts_ns;
	uint64_t track_id;
	const char *category; /* may be "" */
	const char *name;     /* "" for counters, which their track names */

	const struct trace_arg *args; /* not on counters */
	size_t n_args;
	const struct trace_flow *flows; /* begins and instants */
	size_t n_flows;

	bool has_thread_time;    /* begins and ends on a thread's track */
	uint64_t thread_time_ns; /* the thread's CPU clock */

	double value; /* counters; finite */
	bool is_gap; /* counters: unknown from here on, and drawn as 0 since viewers have no gaps */

	/*
	 * A begin that needs no end, and whose thread time is the CPU time spent in it. As these
	 * need not nest, perfetto_writer takes none but stages.
	 */
	bool is_whole;
	uint64_t duration_ns;

	/*
	 * Set for a stage: a whole span in CATEGORY_FRAME_GPU, on a lane, without thread time. Only
	 * the name and pid count, which the lane's siblings share and which make them one queue.
	 */
	const struct trace_track *gpu_queue;
};

struct judged_frame;

/* Takes a trace. Each call returns 0 or a negative errno; after an error only `free` is called. */
struct trace_sink {
	int (*header)(struct trace_sink *sink, const struct trace_header *header);
	/* At least once before the first event, and again after each suspend. */
	int (*clocks)(struct trace_sink *sink, const struct trace_clocks *clocks);
	int (*track)(struct trace_sink *sink, const struct trace_track *track);
	int (*event)(struct trace_sink *sink, const struct trace_event *event);
	/* NULL unless it keeps something of each track. This one, no parent, gets no more events.
	 */
	void (*retire_track)(struct trace_sink *sink, uint64_t id);
	/* NULL unless the format has frame timelines. Readers give none. */
	int (*frame)(struct trace_sink *sink, const struct judged_frame *frame);
	/* Passes on what it has buffered, for a reader who is waiting. */
	int (*flush)(struct trace_sink *sink);
	/* Ends the trace and flushes. */
	int (*finish)(struct trace_sink *sink);
	void (*free)(struct trace_sink *sink);
};

/* Where a writer's bytes go. `write` takes them all, or returns a negative errno. */
struct trace_output {
	int (*write)(void *context, const void *data, size_t size);
	void *context;
};
