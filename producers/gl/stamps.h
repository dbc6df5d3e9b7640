/*
 * A context's timestamp queries: a bounded queue, read without waiting and converted to
 * CLOCK_MONOTONIC. Stamps are known by rising numbers. Calls need the context to be current.
 */
#pragma once

#include "producers/gl/timer_calls.h"

#define MAX_STAMPS 1024

struct stamp {
	GLuint query;   /* 0 if the time is not the GPU's to give */
	uint64_t at_ns; /* when it was issued; once read, when the GPU got there */
	GLuint64 gpu;   /* once read, the same on its own clock */
};

struct stamps {
	const struct timer_calls *calls;
	struct timer_features features;

	uint64_t first, end;
	struct stamp queue[MAX_STAMPS];
	unsigned n_queries, n_spare;
	GLuint spare[MAX_STAMPS];

	/* The same moment on both clocks. */
	uint64_t gpu_anchor, cpu_anchor_ns;
	uint64_t next_anchor_ns;
	GLint app_query_buffer;
};

static inline struct stamp *
stamps_at(struct stamps *stamps, uint64_t number)
{
	return &stamps->queue[number % MAX_STAMPS];
}

static inline unsigned
stamps_room(const struct stamps *stamps)
{
	return MAX_STAMPS - (unsigned)(stamps->end - stamps->first);
}

/* These need room. The second makes no query, and leaves the time to the caller. */
uint64_t stamps_issue(struct stamps *stamps);
uint64_t stamps_add_blank(struct stamps *stamps);

/* Around the next two. */
void stamps_begin_reading(struct stamps *stamps);
void stamps_end_reading(struct stamps *stamps);

/* Then so are all before it. */
bool stamps_is_ready(struct stamps *stamps, uint64_t number);

/* Reads those before `end`, which must be ready. False if one has a time that cannot be right. */
bool stamps_read(struct stamps *stamps, uint64_t end);

/* Frees the room of those before `end`. */
void stamps_release(struct stamps *stamps, uint64_t end);

/* The GPU's clock may have jumped. */
void stamps_forget_anchor(struct stamps *stamps);
