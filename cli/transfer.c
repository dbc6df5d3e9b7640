#include "cli/transfer.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/units.h"
#include "base/varint.h"

#define READ_BYTES (256 * KIB)

void
transfer_init(struct transfer *transfer, int pipe_fd, struct output *output)
{
	struct stat status;
	bool is_file = fstat(output_fd(output), &status) == 0 && S_ISREG(status.st_mode);

	/* O_NONBLOCK is no way out: other processes share standard output's flags. */
	*transfer = (struct transfer){ .pipe_fd = pipe_fd,
				       .output = output,
				       .max_write = is_file ? SIZE_MAX : PIPE_BUF };
}

void
transfer_deinit(struct transfer *transfer)
{
	closep(&transfer->pipe_fd);
	free(STEAL(transfer->data));
}

static bool
has_packets(const struct transfer *transfer)
{
	return transfer->start < transfer->whole;
}

struct pollfd
transfer_pollfd(const struct transfer *transfer)
{
	if (has_packets(transfer))
		return (struct pollfd){ .fd = output_fd(transfer->output), .events = POLLOUT };
	return (struct pollfd){ .fd = transfer->pipe_fd, .events = POLLIN };
}

/* A packet is a protobuf field: a tag, a length, and that many bytes. */
static size_t
whole_packets_size(const uint8_t *data, size_t size)
{
	const uint8_t *whole = data, *at = data, *end = data + size;
	uint64_t tag, length;

	while (varint_get(&at, end, &tag) && varint_get(&at, end, &length) &&
	       length <= (uint64_t)(end - at))
		whole = at += length;
	return (size_t)(whole - data);
}

static int
make_room(struct transfer *transfer)
{
	size_t held = transfer->end - transfer->start;
	uint8_t *grown;

	if (transfer->start > 0)
		memmove(transfer->data, transfer->data + transfer->start, held);
	transfer->start = transfer->whole = 0;
	transfer->end = held;
	if (held < transfer->capacity)
		return 0;
	grown = realloc(transfer->data, held + READ_BYTES);
	if (!grown)
		return -ENOMEM;
	transfer->data = grown;
	transfer->capacity = held + READ_BYTES;
	return 0;
}

static int
read_packets(struct transfer *transfer)
{
	int r = make_room(transfer);
	ssize_t got = 0;

	if (r == 0) {
		got = read(transfer->pipe_fd, transfer->data + transfer->end,
			   transfer->capacity - transfer->end);
		r = got < 0 ? -errno : 0;
	}
	if (r == -EAGAIN || r == -EINTR)
		return 1;
	if (r < 0) {
		log_error("cannot read the trace from judderd: %s", strerror(-r));
		return r;
	}
	transfer->end += (size_t)got;
	transfer->whole = whole_packets_size(transfer->data, transfer->end);
	return got > 0;
}

static int
write_packets(struct transfer *transfer)
{
	size_t size = MIN(transfer->whole - transfer->start, transfer->max_write);
	int r = output_write(transfer->output, transfer->data + transfer->start, size);

	if (r < 0) {
		transfer->output_error = r;
		return r;
	}
	if (transfer->look)
		second_look_add(transfer->look, transfer->data + transfer->start, size);
	transfer->start += size;
	transfer->bytes_written += size;
	return 1;
}

int
transfer_step(struct transfer *transfer)
{
	return has_packets(transfer) ? write_packets(transfer) : read_packets(transfer);
}

static int
copy_rest(struct transfer *transfer, const struct client *client, int interrupt_fd)
{
	bool interrupted = false;

	for (;;) {
		struct pollfd fds[] = { transfer_pollfd(transfer),
					{ .fd = interrupted ? -1 : interrupt_fd,
					  .events = POLLIN } };
		int ready = poll(fds, ARRAY_SIZE(fds), CLIENT_QUIET_MS);
		int r;

		if (fds[1].revents)
			interrupted = true;
		if (fds[0].revents && (r = transfer_step(transfer)) <= 0)
			return r;
		if (ready != 0)
			continue;
		if (interrupted) {
			log_error("interrupted while waiting for %s",
				  has_packets(transfer) ? "the reader of the trace" : "judderd");
			return -EINTR;
		}
		if (!has_packets(transfer) && (r = client_check_daemon(client, fds[0].fd)) < 0)
			return r;
	}
}

int
transfer_finish(struct transfer *transfer, struct client *client, int interrupt_fd,
		Control__Reply **out)
{
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	int r = copy_rest(transfer, client, interrupt_fd);

	if (r == 0)
		r = client_receive_summary(client, &reply);
	if (r < 0)
		return r;
	if (transfer->whole != transfer->end)
		return client_bad_reply(client);
	*out = STEAL(reply);
	return 0;
}

int
transfer_snapshot(struct client *client, Control__Snapshot *snapshot, struct output *output,
		  Control__Reply **out)
{
	CLEANUP(transfer_deinit) struct transfer transfer = TRANSFER_INIT;
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	Control__Request request = CONTROL__REQUEST__INIT;
	int r;

	snapshot->has_to_client = snapshot->to_client = true;
	request.command_case = CONTROL__REQUEST__COMMAND_SNAPSHOT;
	request.snapshot = snapshot;
	r = client_call_for_pipe(client, &request);
	if (r < 0)
		return r;
	transfer_init(&transfer, r, output);
	r = transfer_finish(&transfer, client, -1, &reply);
	if (r == 0)
		r = output_commit(output);
	if (r == 0)
		*out = STEAL(reply);
	return r;
}
