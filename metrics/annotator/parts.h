/* What the files of metrics/annotator/ share. */
#pragma once

#include "base/clock.h"
#include "metrics/annotator/annotator.h"
#include "metrics/recorded_owner.h"
#include "trace/judged_frame.h"
#include "trace/timeline_builder.h"

struct known_track {
	struct id_entry entry;
	struct trace_track model; /* owns its name and unit */
	struct known_track *parent;
	uint64_t round;  /* the last whose timeline has it */
	bool is_retired; /* and is kept only while a round needs it */

	/* A thread that is busy and draws nothing is muted, until a frame names it. */
	uint64_t n_events; /* in that round */
	bool has_drawn, is_muted;
	struct known_track *next_muted; /* of a process, the first */

	bool has_lost_events; /* a process */
};

/* What outlasts a round. */
struct known_surface {
	struct id_entry entry;
	uint64_t round; /* the last that has events of it */
	uint64_t first_token, lane_id, overrun_end_ns;
	bool is_presented, has_ignored_events;
	uint64_t first_unwritten, first_carried; /* frames */
	bool is_resting;                         /* all its frames are written */
};

struct annotator {
	struct trace_sink sink, *next;
	const char *continuous;
	void (*foresee)(void *context, struct surroundings *surroundings);
	void *foresee_context;
	const char **arg_names;
	struct id_entry *tracks, *surfaces, *pids;
	struct known_track *last_track;

	uint64_t round;
	struct timeline_builder *builder;
	struct trace_sink *gatherer;
	ARRAY_OF(struct known_track *) gathered_tracks; /* as the timeline numbers them */
	size_t n_gathered, n_carried;

	/* About when the latest chunk was opened. All that was written before then has come. */
	int64_t now_ns;
	bool has_chunk_time;
};

struct round {
	struct annotator *annotator;
	bool is_last;
	struct timeline *timeline;
	struct known_track **tracks; /* by the timeline's index */
	struct labelled trace;
	struct machine machine;
	struct surface_index index;
};

/* annotator.c */
int annotator_gather(struct annotator *annotator, struct known_track *track,
		     const struct trace_event *event);

/* verdicts.c */
int verdicts_write(struct round *round);
/* NULL before verdicts_write(). */
struct known_surface *verdicts_surface(const struct round *round,
				       const struct indexed_surface *surface);

/* settling.c */

/* How many events each surface may carry over. */
size_t settling_share(const struct round *round);
/* The first frame from `first` on that has no more than `max_events` in it and after it. */
uint64_t settling_fit(const struct indexed_surface *surface, uint64_t first, size_t max_events);
/* `out_end` is the frame after the newest that has ended. */
uint64_t settling_first_unsettled(const struct round *round, const struct indexed_surface *surface,
				  uint64_t *out_end);

/* slices.c: `overrun_end_ns` is the surface's, and starts from 0 */
void slices_place(const struct frame *frame, uint64_t *overrun_end_ns, struct judged_frame *out);

/* carry.c: into the annotator's new timeline */
int carry_over(struct round *round);
