#pragma once

#include "cli/executable.h"

/*
 * Why the kernel would mark this binary AT_SECURE if this process ran it, which makes the loader
 * ignore LD_PRELOAD, and Vulkan's its variables. A security module's transitions are not foreseen.
 */
enum obstacle secure_execution_cause(const char *path);
