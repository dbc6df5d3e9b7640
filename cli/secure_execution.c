/* The rules are those of the kernel's bprm_fill_uid() and cap_bprm_creds_from_file(). */
#include "cli/secure_execution.h"

#include <endian.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/io.h"

#define BITS_PER_WORD 32

/* `map` has lines of "FIRST OUTSIDE COUNT". Without it there are no user namespaces. */
static bool
is_mapped(const char *map, unsigned long long id)
{
	char text[4096], *next = text;

	if (read_text_file(map, text, sizeof(text)) < 0)
		return true;
	for (;;) {
		unsigned long long first = strtoull(next, &next, 10), count;

		strtoull(next, &next, 10);
		count = strtoull(next, &next, 10);
		if (count == 0)
			return false;
		if (id >= first && id - first < count)
			return true;
	}
}

static enum obstacle
changed_identity(const struct stat *file)
{
	if (!is_mapped("/proc/self/uid_map", file->st_uid) ||
	    !is_mapped("/proc/self/gid_map", file->st_gid))
		return OBSTACLE_NONE;
	if (file->st_mode & S_ISUID && file->st_uid != getuid())
		return OBSTACLE_SETUID;
	if (file->st_mode & S_ISGID && file->st_mode & S_IXGRP && file->st_gid != getgid())
		return OBSTACLE_SETGID;
	return OBSTACLE_NONE;
}

static bool
raises_capabilities(const char *path, bool may_gain)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct own[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct vfs_cap_data file = { 0 };

	/* Those of another user namespace do not count, and come in a form too long for this. */
	if (getxattr(path, "security.capability", &file, sizeof(file)) < 0)
		return false;
	if (le32toh(file.magic_etc) & VFS_CAP_FLAGS_EFFECTIVE)
		return true;
	syscall(SYS_capget, &header, own);
	for (unsigned number = 0; number < VFS_CAP_U32 * BITS_PER_WORD; number++) {
		unsigned word = number / BITS_PER_WORD, bit = 1U << number % BITS_PER_WORD;
		bool is_given = (le32toh(file.data[word].permitted) & bit &&
				 prctl(PR_CAPBSET_READ, (unsigned long)number, 0L, 0L, 0L) == 1) ||
				le32toh(file.data[word].inheritable) & own[word].inheritable & bit;

		if (is_given && (may_gain || own[word].permitted & bit))
			return true;
	}
	return false;
}

enum obstacle
secure_execution_cause(const char *path)
{
	bool may_gain = prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) != 1;
	enum obstacle cause;
	struct statvfs mount;
	struct stat file;

	if (stat(path, &file) < 0 || statvfs(path, &mount) < 0 || mount.f_flag & ST_NOSUID)
		return OBSTACLE_NONE;
	cause = may_gain ? changed_identity(&file) : OBSTACLE_NONE;
	if (cause == OBSTACLE_NONE && getuid() != 0 && raises_capabilities(path, may_gain))
		return OBSTACLE_CAPABILITIES;
	return cause;
}
