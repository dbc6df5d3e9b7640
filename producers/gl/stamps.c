#include "producers/gl/stamps.h"

#include "base/clock.h"

/* Crystals differ by up to 100 ppm, so the clocks part by 50 µs in this time. */
#define ANCHOR_LIFE_NS (500 * NS_PER_MS)
#define ANCHOR_TRIES 3
#define GOOD_ANCHOR_NS (20 * NS_PER_US)
/* A stamp may seem this much earlier than its issue, or later than its reading. */
#define CLOCK_ERROR_NS (2 * NS_PER_MS)
/* Names below this are left to apps that use them without generating them. */
#define FIRST_OWN_NAME 1024

static void
generate_past_low_names(struct stamps *stamps)
{
	const struct query_calls *queries = stamps->features.queries;
	GLuint low[FIRST_OWN_NAME] = { 0 };

	queries->generate(FIRST_OWN_NAME, low);
	queries->generate(MAX_STAMPS, stamps->spare);
	queries->delete (FIRST_OWN_NAME, low);
	stamps->n_queries = stamps->n_spare = MAX_STAMPS;
}

/* The last one freed comes first, because drivers give a query memory at its first use. */
static GLuint
take_query(struct stamps *stamps)
{
	GLuint query = 0;

	if (stamps->n_queries == 0 && stamps->features.takes_any_name)
		generate_past_low_names(stamps);
	if (stamps->n_spare > 0)
		return stamps->spare[--stamps->n_spare];
	stamps->features.queries->generate(1, &query);
	stamps->n_queries++;
	return query;
}

uint64_t
stamps_add_blank(struct stamps *stamps)
{
	*stamps_at(stamps, stamps->end) = (struct stamp){ 0 };
	return stamps->end++;
}

uint64_t
stamps_issue(struct stamps *stamps)
{
	struct stamp *stamp = stamps_at(stamps, stamps->end);

	/* A lost context gives no name, and the stamp stays blank. */
	stamp->query = take_query(stamps);
	stamp->at_ns = stamp->query ? monotonic_ns() : 0;
	if (stamp->query)
		stamps->features.queries->stamp(stamp->query, GL_TIMESTAMP);
	return stamps->end++;
}

/* With a query buffer bound, the driver would take our pointers for offsets into it. */
void
stamps_begin_reading(struct stamps *stamps)
{
	stamps->app_query_buffer = 0;
	if (stamps->features.has_query_buffers)
		stamps->calls->get_integer(GL_QUERY_BUFFER_BINDING, &stamps->app_query_buffer);
	if (stamps->app_query_buffer)
		stamps->calls->bind_buffer(GL_QUERY_BUFFER, 0);
}

void
stamps_end_reading(struct stamps *stamps)
{
	GLuint buffer = (GLuint)stamps->app_query_buffer;

	/* Binding one that another context has deleted would be an error. */
	if (buffer && stamps->calls->is_buffer(buffer))
		stamps->calls->bind_buffer(GL_QUERY_BUFFER, buffer);
}

bool
stamps_is_ready(struct stamps *stamps, uint64_t number)
{
	GLuint query = stamps_at(stamps, number)->query, is_ready = !query;

	if (query)
		stamps->features.queries->get_state(query, GL_QUERY_RESULT_AVAILABLE, &is_ready);
	return is_ready;
}

/* Of several readings, the quickest was least disturbed. */
static void
renew_anchor(struct stamps *stamps, uint64_t before_ns)
{
	uint64_t best_ns = UINT64_MAX;

	for (unsigned i = 0; i < ANCHOR_TRIES && best_ns > GOOD_ANCHOR_NS; i++) {
		GLint64 gpu = 0;
		uint64_t after_ns;

		stamps->calls->get_integer64(GL_TIMESTAMP, &gpu);
		after_ns = monotonic_ns();
		if (gpu != 0 && after_ns - before_ns < best_ns) {
			best_ns = after_ns - before_ns;
			stamps->gpu_anchor = (uint64_t)gpu;
			stamps->cpu_anchor_ns = before_ns + best_ns / 2;
		}
		before_ns = after_ns;
	}
	stamps->next_anchor_ns = before_ns + ANCHOR_LIFE_NS;
	/* Some drivers answer 0. */
	stamps->features.tells_time = best_ns != UINT64_MAX || stamps->cpu_anchor_ns;
}

void
stamps_forget_anchor(struct stamps *stamps)
{
	stamps->cpu_anchor_ns = stamps->next_anchor_ns = 0;
}

/* The counter wraps, so the nearer of the two ways round is taken. */
static uint64_t
to_cpu_time(const struct stamps *stamps, uint64_t gpu)
{
	unsigned unused_bits = 64 - stamps->features.timestamp_bits;

	return stamps->cpu_anchor_ns +
	       (uint64_t)((int64_t)((gpu - stamps->gpu_anchor) << unused_bits) >> unused_bits);
}

/*
 * Without the GPU's present time, all that is known is that it got there between the stamp's issue
 * and now. A clock that reads so is ours.
 */
static void
fit_anchor(struct stamps *stamps, const struct stamp *stamp, uint64_t now_ns)
{
	uint64_t at_ns = stamp->gpu <= now_ns ? stamp->gpu : stamp->at_ns;

	if (stamps->cpu_anchor_ns)
		at_ns = to_cpu_time(stamps, stamp->gpu);
	stamps->gpu_anchor = stamp->gpu;
	stamps->cpu_anchor_ns = MIN(MAX(at_ns, stamp->at_ns), now_ns);
}

static void
fetch_results(struct stamps *stamps, uint64_t end, uint64_t now_ns)
{
	for (uint64_t number = stamps->first; number < end; number++) {
		struct stamp *stamp = stamps_at(stamps, number);

		stamp->gpu = 0; /* as a lost context leaves it */
		if (stamp->query)
			stamps->features.queries->get_result(stamp->query, GL_QUERY_RESULT,
							     &stamp->gpu);
		if (stamp->gpu != 0 && !stamps->features.tells_time)
			fit_anchor(stamps, stamp, now_ns);
	}
}

/* All are converted with one anchor, so that the distances between them are the GPU's. */
bool
stamps_read(struct stamps *stamps, uint64_t end)
{
	uint64_t now_ns = monotonic_ns();
	bool are_sound = true;

	if (stamps->features.tells_time && now_ns >= stamps->next_anchor_ns)
		renew_anchor(stamps, now_ns);
	fetch_results(stamps, end, now_ns);
	for (uint64_t number = stamps->first; number < end; number++) {
		struct stamp *stamp = stamps_at(stamps, number);
		uint64_t issued_ns = stamp->at_ns;

		if (!stamp->query) {
			are_sound &= stamp->at_ns != 0;
			continue;
		}
		stamp->at_ns = to_cpu_time(stamps, stamp->gpu);
		are_sound &= stamp->gpu != 0 && stamp->at_ns + CLOCK_ERROR_NS >= issued_ns &&
			     stamp->at_ns <= now_ns + CLOCK_ERROR_NS;
	}
	return are_sound;
}

void
stamps_release(struct stamps *stamps, uint64_t end)
{
	for (; stamps->first < end; stamps->first++)
		if (stamps_at(stamps, stamps->first)->query)
			stamps->spare[stamps->n_spare++] = stamps_at(stamps, stamps->first)->query;
}
