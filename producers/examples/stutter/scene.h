/* A bar that sweeps through fog. Each part is a debug group, which judder times on the GPU. */
#pragma once

#include <stdint.h>

/* With the context current. It draws, to learn how fast the GPU is. */
void scene_init(void);

/* The fog takes the GPU about that long. */
void scene_draw_fog(uint64_t work_ns);

void scene_draw_bar(uint64_t now_ns);
