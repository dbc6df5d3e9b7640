/*
 * Finds judder's other parts: first relative to this program, which serves a build tree and a
 * prefix that was moved, then where they were configured to be.
 */
#pragma once

#define BENCH_RUNNER_FILE "judder-bench"
#define DAEMON_FILE "judderd"
#define GL_SHIM_FILE "libjudder-gl.so"
#define VULKAN_MANIFEST_FILE "vulkan/implicit_layer.d/judder.json"

/* Each returns an absolute path to free, or NULL. */
char *locate_daemon(void);
char *locate_library(const char *file);
char *locate_data_directory(const char *file); /* the one that holds `file` */
