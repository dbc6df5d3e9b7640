#include "daemon/top/watcher.h"

#include <string.h>

#include "base/clock.h"
#include "daemon/idle.h"
#include "daemon/producers.h"
#include "daemon/top/counters.h"
#include "daemon/top/notes.h"
#include "daemon/top/outputs.h"
#include "daemon/top/surfaces.h"
#include "ipc/categories.h"
#include "ipc/sockets.h"

/* Each is called for every frame. */
#define WATCHERS_MAX 16

struct top_watcher {
	struct live_listener listener;
	struct daemon *daemon;
	uint64_t replied_ns, n_unjudged_before;
	struct top_surfaces surfaces;
	struct top_outputs outputs;
	struct top_counters counters;
};

static struct top_watcher *
watcher_of(struct live_listener *listener)
{
	return CONTAINER_OF(listener, struct top_watcher, listener);
}

static void
take_frame(struct live_listener *listener, const struct heard_surface *surface,
	   const struct heard_frame *heard)
{
	top_surfaces_take_frame(&watcher_of(listener)->surfaces, surface, heard);
}

static void
take_sight(struct live_listener *listener, const struct heard_surface *surface,
	   const struct surface_sight *sight)
{
	top_surfaces_take_sight(&watcher_of(listener)->surfaces, surface, sight);
}

static void
end_surface(struct live_listener *listener, const struct heard_surface *surface)
{
	top_surfaces_end(surface);
}

static void
take_sample(struct live_listener *listener, const struct source_sample *sample)
{
	top_counters_take(&watcher_of(listener)->counters, sample);
}

/* Those that still run repeat their levels. */
static void
end_source(struct live_listener *listener)
{
	top_counters_clear(&watcher_of(listener)->counters);
}

static void
take_vsync(struct live_listener *listener, const struct source_vsync *vsync)
{
	top_outputs_take(&watcher_of(listener)->outputs, vsync);
}

static uint64_t
count_unjudged(const struct daemon *daemon)
{
	struct unjudged_frames unjudged = live_unjudged_frames(daemon);

	return unjudged.lost + unjudged.without_room;
}

static struct top_watcher *
watcher_new(struct daemon *daemon)
{
	struct top_watcher *watcher = calloc(1, sizeof(*watcher));

	if (!watcher)
		return NULL;
	watcher->listener = (struct live_listener){ .take_frame = take_frame,
						    .end_surface = end_surface,
						    .take_sample = take_sample,
						    .take_vsync = take_vsync,
						    .end_source = end_source };
	watcher->daemon = daemon;
	watcher->n_unjudged_before = count_unjudged(daemon);
	live_add_listener(daemon, &watcher->listener);
	daemon->n_top_watchers++;
	idle_reconsider(daemon);
	return watcher;
}

void
top_watcher_free(struct top_watcher *watcher)
{
	if (!watcher)
		return;
	live_remove_listener(watcher->daemon, &watcher->listener);
	watcher->daemon->n_top_watchers--;
	idle_reconsider(watcher->daemon);
	top_surfaces_clear(&watcher->surfaces);
	top_counters_clear(&watcher->counters);
	free(watcher);
}

static void
describe_sessions(const struct daemon *daemon, Control__Top *top)
{
	FOR_EACH_SLOT (slot, daemon->recording) {
		struct session *session = daemon->sessions[slot];

		if (!category_list_matches(session->config.categories, CATEGORY_FRAME))
			continue;
		top->records_frames = true;
		if (!session->is_stream &&
		    (!top->session || strcmp(session->config.name, SESSION_DEFAULT_NAME) == 0))
			top->session = session->config.name;
	}
}

static int
send_top(struct top_watcher *watcher, reply_sender *send, void *data)
{
	Control__Reply reply = CONTROL__REPLY__INIT;
	Control__Top top = CONTROL__TOP__INIT;
	uint64_t now_ns = monotonic_ns();
	struct top_notes notes;
	int r;

	top.period_ns = watcher->replied_ns ? now_ns - watcher->replied_ns : 0;
	top.unjudged_frames = count_unjudged(watcher->daemon) - watcher->n_unjudged_before;
	watcher->replied_ns = now_ns;
	describe_sessions(watcher->daemon, &top);
	live_visit_surfaces(watcher->daemon, &watcher->listener, take_sight);
	top_surfaces_describe(&watcher->surfaces, &top);
	top_outputs_describe(&watcher->outputs, now_ns, &top);
	r = top_counters_describe(&watcher->counters, now_ns, &top);
	top_notes_describe(&notes, watcher->daemon, &top);
	reply.version = PROTOCOL_VERSION;
	reply.top = &top;
	if (r == 0)
		r = send(data, &reply);
	top_surfaces_start_period(&watcher->surfaces);
	return r;
}

int
reply_with_top(struct daemon *daemon, struct top_watcher **watcher, reply_sender *send, void *data,
	       struct problem *problem)
{
	if (!*watcher && daemon->n_top_watchers == WATCHERS_MAX)
		return problem_set(problem, -EBUSY,
				   "judderd serves %d of 'judder top' already; end one",
				   WATCHERS_MAX);
	/* A frame must not look unfinished for having ended since the last drain. */
	producers_collect(daemon);
	if (!*watcher)
		*watcher = watcher_new(daemon);
	if (!*watcher || send_top(*watcher, send, data) < 0)
		return problem_set(problem, -ENOMEM, "judderd is out of memory");
	return 0;
}
