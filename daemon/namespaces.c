#include "daemon/namespaces.h"

#include <fcntl.h>
#include <time.h>

#include "base/time_namespace.h"

/* The kernel's ids end at 4,194,304. */
#define STAND_IN_STEP 10000000
#define STAND_IN_BASES (INT32_MAX / STAND_IN_STEP - 1)

static int32_t
stand_in(const struct namespaces *namespaces, int32_t own_id)
{
	return namespaces->stand_in_base + (int32_t)((uint32_t)own_id % STAND_IN_STEP);
}

/* The process's own word comes first, since it may have ended by now. */
static int64_t
clock_shift_ns(int32_t socket_pid, const Producer__Hello *hello)
{
	struct clock_offsets offsets = { .monotonic_ns = hello->monotonic_offset_ns };

	if (!hello->has_monotonic_offset_ns &&
	    (!socket_pid || !clock_offsets_read(socket_pid, &offsets)))
		return 0;
	return (int64_t)((uint64_t)own_clock_offset_ns(CLOCK_MONOTONIC) -
			 (uint64_t)offsets.monotonic_ns);
}

struct namespaces
namespaces_of(int32_t socket_pid, const Producer__Hello *hello)
{
	static int32_t latest_base;
	struct namespaces found = { .own_pid = hello->pid,
				    .pid = socket_pid,
				    .clock_shift_ns = clock_shift_ns(socket_pid, hello) };

	if (socket_pid && socket_pid == hello->pid)
		return found;
	latest_base = latest_base % STAND_IN_BASES + 1;
	found.stand_in_base = latest_base * STAND_IN_STEP;
	if (!socket_pid)
		found.pid = stand_in(&found, hello->pid);
	return found;
}

int32_t
namespaces_thread_id(const struct namespaces *namespaces, int32_t own_tid, int buffer_fd)
{
	struct f_owner_ex owner;

	if (!namespaces->stand_in_base)
		return own_tid;
	if (own_tid == namespaces->own_pid)
		return namespaces->pid;
	/* The kernel translates a file's owner, and gives 0 for one that has ended. */
	if (!id_is_stand_in(namespaces->pid) && fcntl(buffer_fd, F_GETOWN_EX, &owner) == 0 &&
	    owner.type == F_OWNER_TID && owner.pid > 0)
		return owner.pid;
	return stand_in(namespaces, own_tid);
}

bool
id_is_stand_in(int32_t id)
{
	return id >= STAND_IN_STEP;
}
