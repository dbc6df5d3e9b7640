/* A fragment shader in a file, drawn over the whole target. All errors are logged. */
#pragma once

#include <stdbool.h>

#include "producers/bench/judder_bench.h"

/* Its text, to free; or NULL. */
char *user_shader_read(const char *path);

bool user_shader_wants_desktop(const char *text);

int user_shader_set_up(const char *text, const char *path,
		       const struct judder_bench_target *target);
void user_shader_draw(void *unused);
