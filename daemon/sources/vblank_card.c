#include "daemon/sources/vblank_card.h"

#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/text.h"

int
vblank_cards_find(const struct gpu_files *files, struct gpu_paths *cards)
{
	/* Not card0-DP-1, which is a connector. */
	return gpu_files_find(files, "/sys/class/drm", "card{[0-9],[0-9][0-9],[0-9][0-9][0-9]}",
			      cards);
}

bool
vblank_card_has_outputs(const struct gpu_files *files, const char *directory)
{
	CLEANUP(gpu_paths_clear) struct gpu_paths connectors = { 0 };

	gpu_files_find(files, directory, "card*-*", &connectors);
	return connectors.found.count > 0;
}

struct node_path
vblank_card_node(const struct gpu_files *files, const char *directory)
{
	struct node_path path;

	snprintf(path.text, sizeof(path.text), "%s/dev/dri%s", files->root,
		 strrchr(directory, '/'));
	return path;
}

int
vblank_node_access(const char *node)
{
	return faccessat(AT_FDCWD, node, R_OK, AT_EACCESS) < 0 ? -errno : 0;
}

bool
vblank_node_group(const char *node, char *name, size_t size)
{
	struct group group, *found = NULL;
	char strings[16384];
	struct stat status;

	if (stat(node, &status) < 0 || !(status.st_mode & S_IRGRP) || status.st_gid == 0)
		return false;
	getgrgid_r(status.st_gid, &group, strings, sizeof(strings), &found);
	if (found)
		text_copy(name, size, found->gr_name);
	else
		snprintf(name, size, "%u", status.st_gid);
	return true;
}

bool
vblank_card_needs_nvidia_switch(const struct gpu_files *files, const char *directory,
				bool has_refused)
{
	char text[4097];
	ssize_t r;

	gpu_files_read_text(files, directory, "device/uevent", text, sizeof(text));
	if (!strstr(text, "DRIVER=nvidia\n"))
		return false;
	r = gpu_files_read_text(files, "/sys/module/nvidia_drm/parameters", "vblank", text,
				sizeof(text));
	return r == -EACCES ? has_refused : strcmp(text, "N") == 0;
}

const char *
vblank_explain(int error)
{
	switch (error) {
	case -EACCES:
		return "permission denied, and no group may read it";
	case -EPERM:
		return "not permitted: allow the service or container to use DRM devices";
	case -ENOENT:
		return "no such node: pass the device into the container";
	case -EOPNOTSUPP:
		return "its driver has no vblank support";
	case -EBUSY:
		return "cannot give up DRM master on this kernel: start the compositor first";
	default:
		return strerror(-error);
	}
}
