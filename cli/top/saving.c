#include "cli/top/saving.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"

static void
fail(struct top_saving *saving, const char *why)
{
	snprintf(saving->message, sizeof(saving->message), "No snapshot was saved: %s", why);
	saving->has_failed = true;
	client_close(&saving->client);
}

void
top_saving_start(struct top_saving *saving, const char *directory, const char *session)
{
	Control__Snapshot snapshot = CONTROL__SNAPSHOT__INIT;
	Control__Request request = CONTROL__REQUEST__INIT;
	int r;

	if (saving->client.channel.fd >= 0)
		return;
	snapshot.name = (char *)session;
	snapshot.note = (char *)"saved from judder top";
	request.command_case = CONTROL__REQUEST__COMMAND_SNAPSHOT;
	request.snapshot = &snapshot;
	saving->client.directory = directory;
	saving->has_failed = false;
	text_copy(saving->message, sizeof(saving->message), "Saving a snapshot...");
	r = control_connect(&saving->client.channel, directory);
	if (r == 0)
		r = control_send(&saving->client.channel, &request);
	if (r < 0)
		fail(saving, client_describe(&saving->client, r).text);
}

static void
succeed(struct top_saving *saving, Control__Summary *summary)
{
	snprintf(saving->message, sizeof(saving->message), "Saved %s", summary->path);
	if (ARRAY_RESERVE(&saving->paths, saving->paths.count + 1) == 0)
		saving->paths.items[saving->paths.count++] = STEAL(summary->path);
	client_close(&saving->client);
}

bool
top_saving_serve(struct top_saving *saving)
{
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	int r;

	if (saving->client.channel.fd < 0)
		return false;
	r = control_receive(&saving->client.channel, 0, &reply);
	if (r == -ETIMEDOUT)
		return false;
	if (r == 0 && reply->error)
		fail(saving, reply->error);
	else if (r == 0 && reply->summary && reply->summary->path)
		succeed(saving, reply->summary);
	else
		fail(saving, client_describe(&saving->client, r ?: -EBADMSG).text);
	return true;
}

int
top_saving_finish(struct top_saving *saving)
{
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	int r = 0;

	/* Hanging up would cancel it. */
	if (saving->client.channel.fd >= 0) {
		log_info("waiting for the snapshot to be saved");
		r = client_receive_summary(&saving->client, &reply);
		if (r == 0 && reply->summary->path)
			succeed(saving, reply->summary);
	}
	client_close(&saving->client);
	ARRAY_FOR_EACH (path, &saving->paths) {
		text_make_printable(*path);
		puts(*path);
		free(*path);
	}
	free(saving->paths.items);
	return r;
}
