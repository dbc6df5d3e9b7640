#include "daemon/triggers/blame.h"

#include <inttypes.h>
#include <stdio.h>
#include <utlist.h>

#include "base/text.h"
#include "daemon/live/listener.h"
#include "metrics/cause.h"

#define LOG_MAX 128
#define NAMES_MAX 5
/* Times are the app's word, and a sum of such costs must not wrap. */
#define COST_MAX UINT32_MAX

struct miss {
	int32_t pid;
	char surface[INCIDENT_NAME_BYTES];
	uint64_t frame, cost;
	int64_t from_ns, to_ns;
	struct evidence evidence; /* whose names are below, so that it can be copied */
	char names[NAMES_MAX][INCIDENT_NAME_BYTES];
};

struct miss_log {
	struct live_listener listener;
	struct daemon *daemon;
	struct blame *blames;
	uint64_t n_misses; /* ever */
	struct miss misses[LOG_MAX];
};

struct blame {
	struct live_listener foreseer;
	struct miss_log *log;
	struct blame_scope scope;
	uint64_t costs[N_CAUSES];
	struct miss worst[N_CAUSES];
	struct blame *prev, *next;
};

static void
describe_miss(struct miss *miss, const struct heard_surface *surface,
	      const struct heard_frame *heard)
{
	const struct frame *frame = heard->frame;

	miss->pid = surface->pid;
	text_copy(miss->surface, sizeof(miss->surface), surface->name);
	miss->frame = frame->number;
	miss->cost = MIN(MAX(frame->missed_refreshes, 1), COST_MAX);
	miss->to_ns = frame->outcome == FRAME_DROPPED ? frame->dropped_ns : frame->tick_ns;
	miss->from_ns = is_known(frame->begin_ns) ? frame->begin_ns : miss->to_ns - 1;
	if (is_known(frame->frame_time_ns))
		miss->from_ns = miss->to_ns - frame->frame_time_ns;
	miss->evidence = *heard->evidence;
	for (size_t i = 0; i < NAMES_MAX && evidence_names[i].key; i++)
		text_copy(miss->names[i], sizeof(miss->names[i]),
			  evidence_name(heard->evidence, &evidence_names[i]) ?: "");
}

static struct evidence_line
evidence_line_of(const struct miss *miss)
{
	struct evidence evidence = miss->evidence;

	for (size_t i = 0; evidence_names[i].key; i++)
		evidence_set_name(&evidence, &evidence_names[i],
				  i < NAMES_MAX && miss->names[i][0] ? miss->names[i] : NULL);
	return evidence_describe(&evidence);
}

static bool
is_in_scope(const struct blame_scope *scope, const struct miss *miss)
{
	return (!scope->pid || scope->pid == miss->pid) &&
	       (!scope->surface[0] || strcmp(scope->surface, miss->surface) == 0) &&
	       (!scope->causes || scope->causes >> miss->evidence.cause & 1) &&
	       miss->to_ns > (int64_t)scope->since_ns && miss->from_ns < (int64_t)scope->until_ns;
}

static void
weigh(struct blame *blame, const struct miss *miss)
{
	enum cause cause = miss->evidence.cause;

	if (!is_in_scope(&blame->scope, miss))
		return;
	if (blame->costs[cause] == 0 || miss->cost > blame->worst[cause].cost)
		blame->worst[cause] = *miss;
	blame->costs[cause] += miss->cost;
}

static void
on_settled(struct live_listener *listener, const struct heard_surface *surface,
	   const struct heard_frame *heard)
{
	struct miss_log *log = CONTAINER_OF(listener, struct miss_log, listener);
	struct blame *blame;
	struct miss *miss;

	if (!heard->evidence)
		return;
	miss = &log->misses[log->n_misses++ % LOG_MAX];
	describe_miss(miss, surface, heard);
	DL_FOREACH (log->blames, blame)
		weigh(blame, miss);
}

static void
on_foreseen(struct live_listener *listener, const struct heard_surface *surface,
	    const struct heard_frame *heard)
{
	struct miss miss;

	if (!heard->evidence)
		return;
	describe_miss(&miss, surface, heard);
	weigh(CONTAINER_OF(listener, struct blame, foreseer), &miss);
}

struct miss_log *
miss_log_new(struct daemon *daemon)
{
	struct miss_log *log = calloc(1, sizeof(*log));

	if (log) {
		log->listener.take_frame = on_settled;
		log->daemon = daemon;
		live_add_listener(daemon, &log->listener);
	}
	return log;
}

void
miss_log_free(struct miss_log *log)
{
	if (log)
		live_remove_listener(log->daemon, &log->listener);
	free(log);
}

struct blame *
blame_new(struct miss_log *log)
{
	struct blame *blame = calloc(1, sizeof(*blame));

	if (blame) {
		blame->foreseer.take_frame = on_foreseen;
		blame->log = log;
		DL_APPEND(log->blames, blame);
	}
	return blame;
}

void
blame_free(struct blame *blame)
{
	if (blame)
		DL_DELETE(blame->log->blames, blame);
	free(blame);
}

void
blame_set_scope(struct blame *blame, struct blame_scope scope)
{
	const struct miss_log *log = blame->log;

	blame->scope = scope;
	memset(blame->costs, 0, sizeof(blame->costs));
	for (uint64_t i = log->n_misses - MIN(log->n_misses, LOG_MAX); i < log->n_misses; i++)
		weigh(blame, &log->misses[i % LOG_MAX]);
}

void
blame_conclude(struct blame *blame, struct incident *incident)
{
	enum cause costliest = CAUSE_UNKNOWN;
	const struct miss *worst;
	char line[2 * sizeof(struct evidence_line)];

	live_foresee_frames(blame->log->daemon, &blame->foreseer);
	/* In a tie, a known cause says more. */
	for (enum cause cause = N_CAUSES - 1; cause > CAUSE_UNKNOWN; cause--)
		if (blame->costs[cause] >= blame->costs[costliest])
			costliest = cause;
	if (blame->costs[costliest] == 0)
		return;
	worst = &blame->worst[costliest];
	snprintf(line, sizeof(line), "frame %" PRIu64 " of %s: %s", worst->frame, worst->surface,
		 evidence_line_of(worst).text);
	text_copy(incident->cause, sizeof(incident->cause), cause_name(costliest));
	text_copy_utf8(incident->explanation, sizeof(incident->explanation), line);
}
