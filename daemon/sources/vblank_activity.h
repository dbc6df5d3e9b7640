/* Whether an output has anything new to show, and so whether its vblanks are worth an interrupt. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A run of frames. Start from zero. */
struct activity {
	uint64_t first_ns, last_ns;
};

/* True if this starts a new run. */
bool activity_note(struct activity *activity, uint64_t at_ns);

/* The time up to which vblanks are wanted; 0 before the first run. */
uint64_t activity_end_ns(const struct activity *activity);

/*
 * When to look for changes of picture. Start from zero.
 *
 * An app flips between two or three framebuffers, so looks at a steady pace can find the same one
 * every time. Looks therefore come in bursts, with gaps of varying length. Only a change within a
 * burst is an animation; one between two bursts may be a clock's hand.
 */
struct lookout {
	uint64_t looked_ns, due_ns; /* due_ns is 0 outside a burst */
	unsigned n_gaps, n_looks_left, n_quiet_rounds;
};

/* For each round of the slow poll, which makes a look due. */
void lookout_start_round(struct lookout *lookout, uint64_t now_ns);

/* Whether a change that is found now shows an animation. */
bool lookout_is_close(const struct lookout *lookout, uint64_t now_ns);

/* While something animates, the burst goes on. */
void lookout_looked(struct lookout *lookout, uint64_t now_ns, bool has_changed, bool is_animating);
