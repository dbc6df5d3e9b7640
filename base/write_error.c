#include "base/write_error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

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

int
log_write_error(const char *name, int error)
{
	log_error("cannot write %s: %s%s", name, strerror(-error), advice_for(error));
	return error;
}

int
finish_stdout(int status)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	log_write_error(STDOUT_NAME, errno ? -errno : -EIO);
	return EXIT_FAILURE;
}
