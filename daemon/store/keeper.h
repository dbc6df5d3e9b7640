/* The thread that does the store's chores: it writes the state, counts the files and lists them. */
#pragma once

#include "daemon/store/archive.h"

struct keeper;
struct listing;

int keeper_new(struct event_base *events, struct memory *memory, struct archive *archive,
	       struct keeper **out);

/* Waits for the state to be written. */
void keeper_free(struct keeper *keeper);

enum keeper_chore {
	CHORE_REMEMBER = 1 << 0,
	CHORE_COUNT = 1 << 1,
	CHORE_TRIM = 1 << 2,
};

void keeper_ask(struct keeper *keeper, enum keeper_chore chore);

/* Called on the event loop, after which the listing is gone. */
typedef void listing_done(void *data, int error, struct catalog *catalog);

/* NULL without memory. */
struct listing *keeper_list(struct keeper *keeper, listing_done *on_done, void *data);

/* Takes NULL too. */
void listing_cancel(struct listing *listing);
