/* What workloads draw to: a framebuffer of the current context, which ends with that. */
#pragma once

#include <GLES3/gl3.h>

#include "producers/bench/judder_bench.h"
#include "producers/bench/settings.h"

struct target {
	struct judder_bench_target shown; /* to workloads */
	GLuint resolved;                  /* the same framebuffer, unless that is multisampled */
};

/* These log their errors. */
int target_init(struct target *target, const struct run_settings *settings, bool has_version_3);
int target_save_png(const struct target *target, const char *path);

/* What a swap does off screen: resolves the samples, and flushes. */
void target_swap(const struct target *target);

/* An RGBA8 texture, left bound. `pixels` may be NULL. */
GLuint texture_new(int width, int height, const void *pixels);
/* A framebuffer, left bound. */
GLuint framebuffer_of(GLuint texture);
