#pragma once

/*
 * Sets this process's environment so that its children load the GL shim and the Vulkan layer, and
 * find the daemon in `directory`. A missing shim or layer is only a warning. Logs its errors.
 */
int child_environment_set(const char *directory);

/* Prints the same as lines for a systemd unit, and spoils this process's environment. */
int child_environment_print(const char *directory);

/* Takes the GL shim of an outer judder out of this process's environment. 0 or a negative errno. */
int child_environment_drop_shim(void);
