/* How another thread tells the event loop that its work is done. */
#pragma once

struct event;
struct event_base;

struct doorbell {
	struct event *event; /* NULL: not set up */
	int fd;
	void (*on_ring)(void *data);
	void *data;
};

int doorbell_init(struct doorbell *doorbell, struct event_base *events, void (*on_ring)(void *data),
		  void *data);

/* Also takes one that is all zeros. No thread may ring it any more. */
void doorbell_deinit(struct doorbell *doorbell);

/* From any thread. Rings that the loop has not yet heard count as one. */
void doorbell_ring(const struct doorbell *doorbell);

/* Leaves the event loop, and can still be rung. */
void doorbell_mute(struct doorbell *doorbell);
