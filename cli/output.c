#include "cli/output.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/atomic_file.h"
#include "base/io.h"
#include "base/log.h"

#define TRACE_SUFFIX ".pftrace"

struct output {
	struct atomic_file *file; /* NULL for standard output */
	char *name;
	bool keeps_others;
	int stream_error;
};

int
output_failed(const struct output *output, int error)
{
	return log_write_error(output->name, error);
}

int
output_open(const char *path, bool binary, struct output **out)
{
	CLEANUP(output_freep) struct output *output = calloc(1, sizeof(*output));
	bool is_stdout = strcmp(path, "-") == 0;
	const char *extension = strrchr(path, '.');
	int r = 0;

	if (binary && extension && strcasecmp(extension, ".json") == 0) {
		log_error("this writes a Perfetto trace, and not JSON: name it NAME" TRACE_SUFFIX
			  ", then run 'judder convert NAME" TRACE_SUFFIX " -o %s'",
			  path);
		return -EINVAL;
	}
	if (!output || !(output->name = strdup(is_stdout ? STDOUT_NAME : path)))
		return log_write_error(path, -ENOMEM);
	if (!is_stdout)
		r = atomic_file_open(path, 0666, &output->file);
	else if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		r = -EBADF;
	if (r < 0)
		return output_failed(output, r);
	if (binary && isatty(output_fd(output))) {
		log_error("%s is a terminal, and a trace is binary: redirect it, or use -o FILE",
			  output->name);
		return -EINVAL;
	}
	survive_signal(SIGPIPE);
	*out = STEAL(output);
	return 0;
}

int
output_open_new_trace(struct output **out)
{
	time_t now = time(NULL);
	char stamp[32], name[64];
	struct stat status;
	struct tm local;
	unsigned count = 1;
	int r;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
	snprintf(name, sizeof(name), "judder-%s" TRACE_SUFFIX, stamp);
	while (lstat(name, &status) == 0)
		snprintf(name, sizeof(name), "judder-%s-%u" TRACE_SUFFIX, stamp, ++count);
	r = output_open(name, true, out);
	if (r == 0)
		(*out)->keeps_others = true;
	return r;
}

bool
output_is_stdout(const struct output *output)
{
	struct stat ours, standard;

	/* /dev/stdout is another name for it. Sharing /dev/null does no harm. */
	return fstat(output_fd(output), &ours) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
	       ours.st_dev == standard.st_dev && ours.st_ino == standard.st_ino &&
	       !S_ISCHR(ours.st_mode);
}

int
output_fd(const struct output *output)
{
	return output->file ? atomic_file_fd(output->file) : STDOUT_FILENO;
}

const char *
output_name(const struct output *output)
{
	return output->name;
}

int
output_write(struct output *output, const void *data, size_t size)
{
	int r;

	/* It may reach the terminal through a pipe too. */
	if (output_is_stdout(output))
		log_status_erase();
	r = write_all(output_fd(output), data, size);
	return r < 0 ? output_failed(output, r) : 0;
}

static ssize_t
write_stream(void *cookie, const char *data, size_t size)
{
	struct output *output = cookie;

	if (output->stream_error == 0)
		output->stream_error = output_write(output, data, size);
	return output->stream_error < 0 ? 0 : (ssize_t)size;
}

FILE *
output_begin_text(struct output *output)
{
	FILE *stream = fopencookie(output, "w", (cookie_io_functions_t){ .write = write_stream });

	if (!stream)
		output_failed(output, -ENOMEM);
	return stream;
}

int
output_end_text(struct output *output, FILE *stream, int result)
{
	fclose(stream);
	if (output->stream_error < 0)
		return output->stream_error;
	return result < 0 ? output_failed(output, result) : output_commit(output);
}

/* Commits as STEM[-N]TAG.EXTENSION, beside `path`, with the first name that is free. */
static int
commit_beside(struct output *output, const char *path, const char *tag)
{
	const char *dot = strrchr(basename(path), '.');
	const char *extension = dot && dot != basename(path) ? dot : path + strlen(path);
	int r = -EEXIST;

	for (unsigned count = 1; r == -EEXIST; count++) {
		char number[16] = "", *name;

		if (count > 1)
			snprintf(number, sizeof(number), "-%u", count);
		if (asprintf(&name, "%.*s%s%s%s", (int)(extension - path), path, number, tag,
			     extension) < 0)
			return -ENOMEM;
		r = atomic_file_commit_new(output->file, basename(name));
		if (r == 0) {
			free(output->name);
			output->name = STEAL(name);
		}
		free(name);
	}
	return r;
}

int
output_commit(struct output *output)
{
	int r = 0;

	if (output->keeps_others)
		r = commit_beside(output, output->name, "");
	else if (output->file)
		r = atomic_file_commit(output->file);
	return r < 0 ? output_failed(output, r) : 0;
}

int
output_commit_incomplete(struct output *output)
{
	/* The data is in the directory that a symbolic link leads to. */
	autofree char *target = realpath(output->name, NULL);
	int r = -ENOTSUP;

	if (output->file)
		r = commit_beside(output, target ? target : output->name, ".incomplete");
	return r < 0 && r != -ENOTSUP ? output_failed(output, r) : r;
}

void
output_free(struct output *output)
{
	if (!output)
		return;
	atomic_file_free(output->file);
	free(output->name);
	free(output);
}

static void
do_nothing(int number)
{
}

/* A handler, because exec resets that, whereas it passes SIG_IGN on. */
void
survive_signal(int number)
{
	if (signal(number, do_nothing) == SIG_IGN)
		signal(number, SIG_IGN);
}
