/* A snapshot that the daemon saves, on a connection of its own, while the screen goes on. */
#pragma once

#include "base/array.h"
#include "cli/client.h"

struct top_saving {
	struct client client; /* poll its descriptor, which is -1 unless one is under way */
	char message[4200];   /* for the user; "" before the first */
	bool has_failed;
	ARRAY_OF(char *) paths; /* of all that were saved */
};

#define TOP_SAVING_INIT               \
	{                             \
		.client = CLIENT_INIT \
	}

/* `session` may be NULL. Does nothing while one is under way. */
void top_saving_start(struct top_saving *saving, const char *directory, const char *session);

/* Takes the reply, if it has come. True if it had. */
bool top_saving_serve(struct top_saving *saving);

/* Once the screen is gone: waits for one that is under way, and prints the paths. Logs its error.
 */
int top_saving_finish(struct top_saving *saving);
