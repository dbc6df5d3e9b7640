/* What can be told of a card without opening it, and what to say when it cannot be recorded. */
#pragma once

#include <limits.h>

#include "daemon/sources/gpu_files.h"

/* Adds the cards' directories in sysfs. Start from zero. Returns 0 or -ENOMEM. */
int vblank_cards_find(const struct gpu_files *files, struct gpu_paths *cards);

/* One that only renders has none. */
bool vblank_card_has_outputs(const struct gpu_files *files, const char *directory);

struct node_path {
	char text[PATH_MAX];
};

/* Its primary node, under the files' root. */
struct node_path vblank_card_node(const struct gpu_files *files, const char *directory);

/* 0 if we may open the node, or a negative errno. */
int vblank_node_access(const char *node);

/* The name of the group that may read a node. False if none may, but root's. */
bool vblank_node_group(const char *node, char *name, size_t size);

/*
 * Whether it is NVIDIA's, with a driver that has vblank but was not told to use it. Some releases
 * let only root see that; `has_refused` says that the node is known to give no vblanks.
 */
bool vblank_card_needs_nvidia_switch(const struct gpu_files *files, const char *directory,
				     bool has_refused);

/* An error of vblank_node_access() or vblank_node_open() that needs no more than words. */
const char *vblank_explain(int error);
