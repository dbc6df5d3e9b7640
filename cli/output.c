#include "cli/output.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/atomic_file.h"
#include "base/io.h"
#include "base/log.h"

#define STDOUT_NAME "standard output"

struct output {
	struct atomic_file *file; /* NULL for standard output */
	char *name;
};

static const char *
advice_for(int error)
{
	switch (-error) {
	case ENOSPC:
	case EDQUOT:
		return "; free some space, or write to another disk";
	case EFBIG:
		return "; raise the limit on file size (ulimit -f), or write to another disk";
	case ENOENT:
		return "; create its directory first";
	case EISDIR:
		return "; give the name of a file";
	case EACCES:
	case EPERM:
	case EROFS:
		return "; choose another place with -o";
	case EPIPE:
		return "; its reader has gone";
	default:
		return "";
	}
}

static int
log_write_error(const char *name, int error)
{
	log_error("cannot write %s: %s%s", name, strerror(-error), advice_for(error));
	return error;
}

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
	int r = 0;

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
	int r = write_all(output_fd(output), data, size);

	return r < 0 ? output_failed(output, r) : 0;
}

int
output_commit(struct output *output)
{
	int r = output->file ? atomic_file_commit(output->file) : 0;

	return r < 0 ? output_failed(output, r) : 0;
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

int
finish_stdout(int status)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	log_write_error(STDOUT_NAME, errno ? -errno : -EIO);
	return EXIT_FAILURE;
}
