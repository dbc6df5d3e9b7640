/* Release at the end of scope. Every cleanup preserves errno. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines `release`p, for CLEANUP() on a pointer that may be NULL. */
#define DEFINE_CLEANUP(type, release)                                                    \
	static inline __attribute__((unused)) void release##p(__typeof__(type) *pointer) \
	{                                                                                \
		int saved_errno = errno;                                                 \
		if (*pointer)                                                            \
			release(*pointer);                                               \
		errno = saved_errno;                                                     \
	}

static inline void
freep(void *pointer)
{
	free(*(void **)pointer);
}

/* Closes *fd if it is open, and marks it closed. */
static inline void
closep(int *fd)
{
	int saved_errno = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved_errno;
}

DEFINE_CLEANUP(FILE *, fclose)

#define autofree CLEANUP(freep)
#define autoclose CLEANUP(closep)
#define autofclose CLEANUP(fclosep)

/* Takes a pointer out of a cleanup variable. */
#define STEAL(variable)                                    \
	__extension__({                                    \
		__typeof__(variable) stolen_ = (variable); \
		(variable) = NULL;                         \
		stolen_;                                   \
	})

static inline int
steal_fd(int *fd)
{
	int stolen = *fd;

	*fd = -1;
	return stolen;
}

static inline void
restore_errno(const int *saved)
{
	errno = *saved;
}

/* errno has its present value again at the end of the scope. */
#define KEEP_ERRNO const int kept_errno_ __attribute__((cleanup(restore_errno), unused)) = errno
