/* What the files of daemon/live/ share. */
#pragma once

#include "daemon/live/listener.h"
#include "daemon/live/live.h"
#include "daemon/live/watch.h"
#include "daemon/thread_buffer.h"
#include "metrics/frame_engine.h"

#define LIVE_SUSPENDS 16
#define LIVE_OUTPUTS 16
#define LIVE_NAME_BYTES 128
/* 25 fps on 60 Hz repeats after so many frames. */
#define LIVE_PATTERN_GAPS 5

struct watch {
	struct daemon *daemon;
	struct trigger_config config;
	void (*on_sighting)(void *data, const struct sighting *sighting);
	void *data;
	struct episode *episodes; /* of counters that are past the limit */
	struct event *deadline;   /* for those, and to learn the apps' levels at the start */
	bool knows_levels;
	struct watch *next;
};

struct pass_names {
	ARRAY_OF(char *) texts;
	size_t last;
};

struct live_miss {
	int64_t at_ns;
	uint32_t cause; /* its bit; 0 until the frame has settled */
};

struct miss_history {
	ARRAY_OF(struct live_miss) drops; /* since the last frame that was shown */
	int64_t gaps_ns[LIVE_PATTERN_GAPS];
	size_t n_gaps; /* ever */
};

struct live_surface {
	struct frame_owner owner;
	struct frame_engine *engine;
	struct producer *producer;
	uint64_t id;
	char name[LIVE_NAME_BYTES], output[LIVE_NAME_BYTES];
	struct tally *tallies; /* one for each watch that has looked at it */
	struct lineage *lineage;
	/* The one of its name that began after its last submit, as on a resize. */
	struct live_surface *successor;
	int64_t first_ns, last_submit_ns;
	uint64_t last_judged, last_heard; /* frames */

	ARRAY_OF(struct frame_fact) facts; /* since the last look */
	uint64_t newest;
	bool needs_sorting, expects_presented;
	bool is_captured; /* the shim and the layer name a display source only once it has answered
			   */
	int64_t first_submit_ns;
	uint64_t active_ns, lost_ns; /* the last look with news; the last loss */
	int64_t latest_edge_ns;      /* of the begins and submits, which the library times itself */

	uint64_t doubtful_until; /* the end of a frame up to this one may never be reported */
	struct open_frame {
		uint64_t number;
		int64_t begin_ns;
	} last_submitted;
	struct miss_history history, settled_history;
	struct pass_names passes;

	struct live_surface *prev, *next;  /* all, the least recently active first */
	struct live_surface *next_sibling; /* of its producer */
};

struct live {
	struct watch *watches;
	struct live_listener *listeners;
	struct unjudged_frames unjudged;
	uint32_t kinds; /* a bit for each condition_kind that is watched */
	bool watches_causes, holds_off_beat;
	uint64_t shortest_span_ns;
	uint64_t looked_ns, busy_until_ns;
	struct live_surface *surfaces;
	struct live_surface *oldest_of_full_user; /* or NULL if that is not known */
	struct app_levels *app_levels;
	struct surroundings *surroundings;
	struct surroundings_feed *feed;

	struct live_suspend {
		int64_t from_ns, to_ns;
	} suspends[LIVE_SUSPENDS];
	size_t n_suspends; /* ever */

	struct live_output {
		char name[LIVE_NAME_BYTES];
		struct output_refresh refresh;
		uint64_t seen_ns;
	} outputs[LIVE_OUTPUTS];
};

static inline bool
live_watches(const struct live *live, enum condition_kind kind)
{
	return live->kinds >> kind & 1;
}

/* watch.c */
void live_forget_unwanted_surfaces(struct daemon *daemon);
bool watch_covers_app(const struct watch *watch, const char *app);
double watch_severity(const struct watch *watch, double value);
void watch_report(struct watch *watch, struct sighting sighting, const char *detail_format, ...)
	PRINTF_LIKE(3, 4);

/* machine.c */
int64_t live_slept_ns(const struct live *live, int64_t from_ns, int64_t to_ns);
struct output_refresh live_refresh_of(const struct live *live, const char *output);

/* surroundings_feed.c */
int surroundings_feed_start(struct daemon *daemon);
void surroundings_feed_stop(struct live *live);
void surroundings_feed_take(struct surroundings_feed *feed, const struct source_sample *sample);
void surroundings_feed_end_levels(struct surroundings_feed *feed);

/* surface.c. The first gives NULL if there is no room. */
struct live_surface *live_surface_get(struct producer *producer, uint64_t id, const char *name,
				      int64_t at_ns);
struct live_surface *live_surface_find(const struct producer *producer, uint64_t id);
void live_surface_add(struct live_surface *surface, const struct frame_fact *fact);
void live_surface_free(struct live_surface *surface); /* after judging its last frames */

/* listeners.c */
void listeners_take_frame(struct live_surface *surface, const struct frame *frame,
			  const struct evidence *evidence);
void listeners_continue_surface(struct live_surface *later, struct live_surface *earlier);
void listeners_release_surface(struct live_surface *surface);

struct app_state {
	int64_t since_ns;
	uint64_t serial; /* in its producer */
	char *label;
};

/* app_states.c. The first comes while the producer still has its previous state. */
void app_states_take(struct producer *producer, const struct record *record);
struct app_state app_state_at(struct producer *producer, int64_t at_ns);
void app_states_forget(struct producer *producer);

/* frame_records.c */
void frame_records_take(struct thread_buffer *thread, const struct record *record);
void frame_records_take_span(struct thread_buffer *thread, uint32_t slot, const struct span *span,
			     uint64_t end_ns);
bool frame_records_is_in_swap(const struct live_surface *surface);

/* misses.c. Passes on each miss that this verdict makes certain. */
void misses_find(struct live_surface *surface, struct miss_history *history,
		 const struct frame *frame, uint32_t cause,
		 void (*take)(struct live_surface *surface, struct live_miss miss));

/* pass_names.c. The number 0 stands for all that find no room, and has no text. */
uint32_t pass_names_number(struct pass_names *names, const char *text);
const char *pass_names_text(const struct pass_names *names, uint32_t number);
void pass_names_deinit(struct pass_names *names);

/* frame_watch.c */
void frame_watch_take_verdict(struct live_surface *surface, const struct frame *frame);
void frame_watch_take_settled(struct live_surface *surface, const struct frame *frame,
			      const struct evidence *evidence);
void frame_watch_take_change(struct live_surface *surface, const struct frame *frame);
struct unfinished_frame {
	struct open_frame frame; /* all 0 if there is none */
	bool is_submitted;
	int64_t age_ns;
};
struct unfinished_frame frame_watch_unfinished(const struct live_surface *surface, int64_t now_ns);
void frame_watch_check_unfinished(struct live_surface *surface, int64_t now_ns);
void frame_watch_forget(struct live_surface *surface, const struct watch *watch); /* NULL: all */

/* One of the two. */
struct counter_origin {
	const struct producer *producer;
	const struct source_host *source;
};

/* counter_watch.c */
int counter_watch_init(struct watch *watch);
void counter_watch_deinit(struct watch *watch);
void counter_watch_take(struct watch *watch, struct counter_origin origin,
			const struct source_sample *sample);
void counter_watches_take(struct live *live, struct counter_origin origin,
			  const struct source_sample *sample);
void counter_watches_forget(struct live *live, struct counter_origin origin);

/* app_counters.c */
void app_counters_take(struct producer *producer, const struct record *record, uint16_t name_id);
void app_counters_repeat_levels(struct watch *watch, uint64_t now_ns);
void app_counters_end_unrecorded(struct producer *producer);
void app_counters_forget(struct producer *producer);
