/* An open primary node, /dev/dri/cardN, and the vblanks of its outputs. Any call may block. */
#pragma once

#include <stdio.h>

#include "daemon/sources/source.h"

struct vblank_node;

/* Never leaves us DRM master. -EOPNOTSUPP if the driver has no vblank. */
int vblank_node_open(const char *path, struct vblank_node **out);
void vblank_node_close(struct vblank_node *node);

/* Follows the outputs that have come on or changed mode. `n_lit` is how many sysfs shows. */
void vblank_node_rescan(struct vblank_node *node, unsigned n_lit);

/* True if, between the last two rescans, the last picture was taken off the outputs. */
bool vblank_node_was_deserted(const struct vblank_node *node);

/* Gives `host` the vblanks since the last call. Returns how soon to call again, or UINT64_MAX. */
uint64_t vblank_node_collect(struct vblank_node *node, struct source_host *host);

/* Lists the outputs being recorded. False, with nothing written, if there are none. */
bool vblank_node_describe(const struct vblank_node *node, FILE *text);
