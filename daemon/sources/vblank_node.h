/* An open primary node, /dev/dri/cardN, and the vblanks of its outputs. Any call may block. */
#pragma once

#include <stdio.h>

#include "base/cleanup.h"
#include "daemon/sources/source.h"

struct vblank_node;

/* Never leaves us DRM master, and turns no interrupt on. -EOPNOTSUPP if the driver has no vblank.
 */
int vblank_node_open(const char *path, struct vblank_node **out);
void vblank_node_close(struct vblank_node *node);
DEFINE_CLEANUP(struct vblank_node *, vblank_node_close)

/* A poll is these, in this order. The second is for about once a second. */

/* Gives `host` the vblanks since the last call. */
void vblank_node_collect(struct vblank_node *node, struct source_host *host);

/* Finds the outputs that have come, gone or changed mode. */
void vblank_node_rescan(struct vblank_node *node);

/*
 * Asks for the vblanks of all outputs up to `wanted_until_ns`, and beyond for those whose picture
 * changes. Returns when to poll next, or UINT64_MAX.
 */
uint64_t vblank_node_queue(struct vblank_node *node, uint64_t wanted_until_ns);

/* The card was unplugged or unbound. */
bool vblank_node_is_gone(const struct vblank_node *node);

/* The last picture has been taken off outputs that are still lit. */
bool vblank_node_is_deserted(const struct vblank_node *node);

/* Lists the lit outputs, and if asked says which are idle. False if there are none to write. */
bool vblank_node_describe(const struct vblank_node *node, bool with_state, FILE *text);
