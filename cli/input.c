#include "cli/input.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "cli/gunzip.h"
#include "cli/input_format.h"
#include "cli/progress.h"
#include "trace/json_reader.h"
#include "trace/perfetto_reader.h"
#include "trace/timeline_builder.h"

#define ACCEPTED                                                                              \
	"judder reads its own and other Perfetto traces, Chrome JSON traces, and PresentMon " \
	"and MangoHud CSV logs, gzipped or not"

/* A stream's first bytes, which are looked at before they are read. */
struct head {
	char data[INPUT_HEAD_SIZE];
	size_t size, n_read;
};

struct input {
	char *name;
	int fd;
	struct stat status;
	struct trace_notes notes;
	enum input_format format;
	struct head file_head, head;
	struct gunzip *gunzip;
	struct progress progress;
	bool has_ended, has_logged_error;
};

void
input_free(struct input *input)
{
	if (!input)
		return;
	log_status_erase();
	gunzip_free(input->gunzip);
	closep(&input->fd);
	free(input->name);
	free(input);
}

enum input_format
input_format(const struct input *input)
{
	return input->format;
}

const char *
input_name(const struct input *input)
{
	return input->name;
}

bool
input_is_at(const struct input *input, const char *path)
{
	struct stat other;

	return S_ISREG(input->status.st_mode) &&
	       (strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, &other) : stat(path, &other)) == 0 &&
	       input->status.st_dev == other.st_dev && input->status.st_ino == other.st_ino;
}

int
input_refuse(const struct input *input, const char *found)
{
	log_error("%s is %s; " ACCEPTED, input->name, found);
	return -EBADMSG;
}

int
input_failed(struct input *input, int error)
{
	if (input->has_logged_error)
		return error;
	input->has_logged_error = true;
	if (error == -EBADMSG && input->format == INPUT_PERFETTO)
		input_refuse(input, "not a Perfetto trace, or ends within its first packet");
	else if (error == -E2BIG && input->format == INPUT_PERFETTO)
		log_error("%s has over %d MiB of tracks and names, which is the limit", input->name,
			  PERFETTO_READER_LIMIT_MIB);
	else if (error == -EOVERFLOW && input->format == INPUT_PERFETTO)
		log_error("%s has compressed packets that unpack to over %d times their size, "
			  "which is the limit; "
			  "`traceconv decompress_packets` unpacks a real trace",
			  input->name, PERFETTO_MAX_EXPANSION);
	else if (error == -ELOOP && input->format == INPUT_PERFETTO)
		log_error("%s has a compressed packet within another, which the format forbids",
			  input->name);
	else if (error == -EMSGSIZE && input->format == INPUT_PERFETTO)
		log_error(
			"%s repeats long names until they come to over %d times its size, which is "
			"the limit",
			input->name, PERFETTO_MAX_REPETITION);
	else if (error == -ELOOP)
		log_error("%s is JSON nested over %d levels deep, which is the limit", input->name,
			  JSON_READER_MAX_DEPTH);
	else if (error == -EMSGSIZE)
		log_error("%s is JSON with over %d MiB in one string, which is the limit",
			  input->name, JSON_READER_MAX_STRING_MIB);
	else if (error == -EFBIG && input->gunzip)
		log_error("%s unpacks to over %d times its size, which is the limit; if it is a "
			  "trace, unpack it with gunzip first",
			  input->name, GUNZIP_MAX_RATIO);
	else
		log_error("cannot read %s: %s", input->name, strerror(-error));
	return error;
}

static ssize_t
read_descriptor(struct input *input, void *data, size_t size)
{
	/* A terminal would be read again after its end. */
	while (!input->has_ended) {
		ssize_t got = read(input->fd, data, size);

		input->has_ended = got == 0 && size > 0;
		if (got > 0)
			progress_add(&input->progress, (uint64_t)got);
		if (input->has_ended)
			log_status_erase();
		if (got >= 0)
			return got;
		/* Whoever shares standard input may have made it non-blocking. */
		if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = input->fd, .events = POLLIN }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

static ssize_t
read_head(struct head *head, void *data, size_t size)
{
	size = MIN(size, head->size - head->n_read);
	memcpy(data, head->data + head->n_read, size);
	head->n_read += size;
	return (ssize_t)size;
}

static ssize_t
read_file(void *context, void *data, size_t size)
{
	struct input *input = context;
	ssize_t got = read_head(&input->file_head, data, size);

	return got > 0 ? got : read_descriptor(input, data, size);
}

static ssize_t
read_unpacked(struct input *input, void *data, size_t size)
{
	ssize_t got = input->gunzip ? gunzip_read(input->gunzip, data, size)
				    : read_file(input, data, size);

	return got < 0 ? input_failed(input, (int)got) : got;
}

static ssize_t
read_stream(void *context, void *data, size_t size)
{
	struct input *input = context;
	ssize_t got = read_head(&input->head, data, size);

	return got > 0 ? got : read_unpacked(input, data, size);
}

struct trace_input
input_stream(struct input *input)
{
	return (struct trace_input){ read_stream, input };
}

static int
open_file(struct input *input, const char *path)
{
	input->fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					   : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input->fd < 0 || fstat(input->fd, &input->status) < 0)
		return input_failed(input, -errno);
	progress_start(&input->progress, input->name,
		       S_ISREG(input->status.st_mode) ? (uint64_t)input->status.st_size : 0);
	return S_ISDIR(input->status.st_mode) ? input_refuse(input, "a directory") : 0;
}

static int
detect_gzip(struct input *input)
{
	static const char magic[] = { '\x1f', '\x8b' };
	struct head *head = &input->file_head;
	int r = 0;

	while (head->size < sizeof(magic) && !input->has_ended) {
		ssize_t got =
			read_descriptor(input, head->data + head->size, sizeof(magic) - head->size);

		if (got < 0)
			return input_failed(input, (int)got);
		head->size += (size_t)got;
	}
	if (memcmp(head->data, magic, sizeof(magic)) == 0)
		r = gunzip_new((struct trace_input){ read_file, input }, input->notes,
			       &input->gunzip);
	return r < 0 ? input_failed(input, r) : 0;
}

static int
detect_format(struct input *input)
{
	struct head *head = &input->head;
	ssize_t got = 1;
	const char *found;

	while (got > 0 && !input_head_is_enough(head->data, head->size)) {
		got = read_unpacked(input, head->data + head->size,
				    sizeof(head->data) - head->size);
		if (got < 0)
			return (int)got;
		head->size += (size_t)got;
	}
	if (input->gunzip && head->size == 0)
		return input_refuse(input, "gzip data that is empty, or damaged from its start");
	found = input_recognise(head->data, head->size, &input->format);
	return found ? input_refuse(input, found) : 0;
}

int
input_open(const char *path, struct trace_notes notes, struct input **out)
{
	CLEANUP(input_freep) struct input *input = calloc(1, sizeof(*input));
	int r;

	if (input) {
		input->fd = -1;
		input->notes = notes;
		input->name = strdup(strcmp(path, "-") == 0 ? "standard input" : path);
	}
	if (!input || !input->name) {
		log_error("cannot read %s: %s", path, strerror(ENOMEM));
		return -ENOMEM;
	}
	r = open_file(input, path);
	if (r == 0)
		r = detect_gzip(input);
	if (r == 0)
		r = detect_format(input);
	if (r == 0)
		*out = STEAL(input);
	return r;
}

static int
read_perfetto(struct input *input, const char *const *arg_names, struct timeline **out)
{
	CLEANUP(timeline_builder_freep) struct timeline_builder *builder = NULL;
	struct trace_sink *sink;
	int r = timeline_builder_new(arg_names, input->notes, &builder);

	if (r < 0 || timeline_sink_new(builder, &sink) < 0)
		return -ENOMEM;
	r = perfetto_read(input_stream(input), sink, input->notes);
	sink->free(sink);
	return r < 0 ? r : timeline_builder_finish(builder, out);
}

static int
read_json(struct input *input, const char *const *arg_names, struct timeline **out)
{
	struct json_refusal refusal = { "" };
	int r = json_read(input_stream(input), arg_names, input->notes, &refusal, out);

	if (!refusal.found[0])
		return r;
	input->has_logged_error = true;
	return input_refuse(input, input->format == INPUT_REPORT ? "a saved report, not a trace"
								 : refusal.found);
}

int
input_read_timeline(struct input *input, const char *const *arg_names, struct timeline **out)
{
	int r;

	if (input->format == INPUT_TEXT)
		return input_refuse(input, "text, but not a trace");
	r = (input->format == INPUT_PERFETTO ? read_perfetto : read_json)(input, arg_names, out);
	/* A reader may stop before the end. */
	log_status_erase();
	return r < 0 ? input_failed(input, r) : 0;
}
