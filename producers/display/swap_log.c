#include "producers/display/swap_log.h"

#include "base/clock.h"

/* A swap that has waited this long behind newer ones did not go the way that we watch. */
#define MAX_WAIT_NS (500 * NS_PER_MS)
#define MAX_QUEUED 8

static struct logged_swap *
swap_at(struct swap_log *log, uint32_t place)
{
	return &log->swaps[place % FRAME_WINDOW];
}

void
swap_log_add(struct swap_log *log, uint64_t frame, uint64_t now_ns)
{
	uint64_t n_skipped = frame - log->last_frame - 1;

	/* A few later numbers may be those of cancelled frames, which were never swapped. */
	if (!log->last_frame || n_skipped > MAX_QUEUED) {
		log->n_unlogged += (uint32_t)n_skipped;
		log->place_of_gap = log->n_swaps;
	}
	log->last_frame = frame;
	*swap_at(log, ++log->n_swaps) = (struct logged_swap){ .frame = frame, .at_ns = now_ns };
}

void
swap_log_take_back(struct swap_log *log)
{
	swap_at(log, log->n_swaps--)->frame = 0;
}

bool
swap_log_awaits_newest(struct swap_log *log)
{
	return swap_at(log, log->n_swaps)->frame != 0;
}

static bool
is_awaited(struct swap_log *log, uint32_t place, uint64_t now_ns)
{
	const struct logged_swap *swap = swap_at(log, place);

	return log->n_swaps - place < FRAME_WINDOW && swap->frame &&
	       (place == log->n_swaps || swap->at_ns + MAX_WAIT_NS > now_ns);
}

struct logged_swap
swap_log_take(struct swap_log *log, uint32_t number, uint64_t now_ns)
{
	struct logged_swap *swap, taken;

	if (!is_awaited(log, number - log->offset, now_ns)) {
		if (is_awaited(log, number, now_ns))
			log->offset = 0;
		else if (is_awaited(log, number - log->n_unlogged, now_ns))
			log->offset = log->n_unlogged;
		else if (log->place_of_gap - (number - log->n_unlogged) < MAX_QUEUED)
			return (struct logged_swap){ 0 }; /* from before the recording */
		else
			log->offset = number - log->n_swaps;
	}
	swap = swap_at(log, number - log->offset);
	taken = *swap;
	taken.is_guess = log->offset != 0 && log->offset != log->n_unlogged;
	swap->frame = 0;
	return taken;
}
