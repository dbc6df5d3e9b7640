#include "cli/recording.h"

#include "base/log.h"
#include "base/units.h"

static bool
may_use_daemon(const char *directory)
{
	int r = daemon_probe(directory);

	if (r == -EACCES || r == -EPERM)
		log_info("judderd in %s does not let us control it (that takes the "
			 "group " CONTROL_GROUP "), so a private one records",
			 directory);
	else if (r == -ETIMEDOUT)
		log_warning("judderd in %s is not responding, so a private one records", directory);
	return r == 0;
}

int
recording_start(struct recording *recording, Control__Start *start, struct output *output,
		const struct signals *signals)
{
	Control__Request request = CONTROL__REQUEST__INIT;
	const char *directory = runtime_dir();
	int r = 0;

	if (!may_use_daemon(directory)) {
		r = private_daemon_start(&recording->private_daemon, signals);
		directory = recording->private_daemon.directory;
	}
	if (r == 0)
		r = client_connect(&recording->client, directory);
	if (r < 0)
		return r;

	start->has_stream = start->stream = true;
	request.command_case = CONTROL__REQUEST__COMMAND_START;
	request.start = start;
	r = client_call_for_pipe(&recording->client, &request);
	if (r < 0)
		return r;
	transfer_init(&recording->transfer, r, output);
	second_look_init(&recording->look, output);
	recording->transfer.look = &recording->look;
	recording->running = true;
	return 0;
}

/* Hanging up ends the session, if nothing else has. */
static void
disconnect(struct recording *recording)
{
	recording->running = false;
	client_close(&recording->client);
	transfer_deinit(&recording->transfer);
}

void
recording_deinit(struct recording *recording)
{
	disconnect(recording);
	private_daemon_stop(&recording->private_daemon);
	second_look_deinit(&recording->look);
	control_reply_freep(&recording->result);
}

bool
recording_is_private(const struct recording *recording)
{
	return recording->private_daemon.pid > 0;
}

struct pollfd
recording_pollfd(const struct recording *recording)
{
	return recording->running ? transfer_pollfd(&recording->transfer)
				  : (struct pollfd){ .fd = -1 };
}

/* Unlike a snapshot, a recording cannot be taken again, so a part is worth keeping. */
static void
break_off(struct recording *recording)
{
	const struct transfer *transfer = &recording->transfer;
	int r;

	disconnect(recording);
	if (transfer->output_error < 0 || transfer->bytes_written == 0)
		return;
	r = output_commit_incomplete(transfer->output);
	if (r == 0 || r == -ENOTSUP)
		log_warning("the trace is incomplete: %s has the %s that arrived",
			    output_name(transfer->output),
			    format_size(transfer->bytes_written).text);
}

static void
finish(struct recording *recording, int interrupt_fd)
{
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;

	if (transfer_finish(&recording->transfer, &recording->client, interrupt_fd, &reply) < 0) {
		break_off(recording);
		return;
	}
	disconnect(recording);
	if (output_commit(recording->transfer.output) == 0)
		recording->result = STEAL(reply);
}

void
recording_step(struct recording *recording)
{
	int r = transfer_step(&recording->transfer);

	if (r < 0)
		break_off(recording);
	else if (r == 0)
		finish(recording, -1);
	if (recording->result)
		log_warning("the recording has ended early: its session was stopped, or judderd "
			    "shut down");
}

void
recording_stop(struct recording *recording, int interrupt_fd)
{
	Control__Request request = CONTROL__REQUEST__INIT;
	Control__Stop stop = CONTROL__STOP__INIT;

	if (!recording->running)
		return;
	request.command_case = CONTROL__REQUEST__COMMAND_STOP;
	request.stop = &stop;
	/* If the daemon is gone, the pipe still holds the last of the trace, and the reply says
	 * why. */
	control_send(&recording->client.channel, &request);
	finish(recording, interrupt_fd);
}
