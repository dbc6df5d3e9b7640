/* What sysfs tells of a GPU without waking it. */
#pragma once

#include <stdbool.h>

/* True if the machine has any DRM or accelerator device. */
bool gpu_exists(void);

/*
 * True if the device is runtime-suspended, or on its way there or back. `node_directory` is the
 * device node's in sysfs, such as /sys/class/drm/card0 or /sys/dev/char/226:128.
 */
bool gpu_is_asleep(const char *node_directory);

/* The number of a card's connectors that are driven and not blanked. */
unsigned gpu_count_lit_outputs(const char *card_directory);
