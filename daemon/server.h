#pragma once

#include "daemon/config.h"

/*
 * Runs the daemon until it is told to stop, and gives its exit status. A private one, which has no
 * state directory, serves one `judder record`: it writes a byte to stdout when it is ready, and
 * when stdin ends it exits and removes its runtime directory.
 */
int server_run(const struct config *config, const char *state_dir, bool is_private);
