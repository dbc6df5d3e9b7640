/*
 * When a read that would wake a GPU, or restart its autosuspend timer, may be made.
 *
 * A sleeping GPU gets none. An idle one that could fall asleep gets none for longer than its
 * autosuspend delay, and is then looked at briefly. Those looks lie at fixed times of the clock, so
 * that sources cannot keep it awake by taking turns.
 */
#pragma once

#include "daemon/sources/gpu_device.h"

enum gpu_turn {
	GPU_READABLE,
	GPU_RESTING,
	GPU_ASLEEP,
};

/* Any source that sees a GPU work says so, from any thread. That ends its rest for all of them. */
void gpu_note_busy(const struct gpu_device *device, uint64_t at_ns);

/* That, for the sources of another process. */
struct gpu_busy_note {
	uint32_t gpu; /* a hash of its label */
	uint64_t at_ns;
};

/* What this process's sources have said since the last call with `*seen`, which starts from 0. */
size_t gpu_busy_news(uint64_t *seen, struct gpu_busy_note notes[GPU_MAX_DEVICES]);
void gpu_adopt_busy_note(struct gpu_busy_note note);

/* When any source last said so; 0 if none has. */
uint64_t gpu_last_busy_ns(const struct gpu_device *device);
uint64_t gpu_last_busy_of_any_ns(void);

/*
 * Ask just before each round of such reads, which come `period_ns` apart. While it rests,
 * `*next_look_ns` is when to ask again so as not to miss the next look.
 */
enum gpu_turn gpu_take_turn(const struct gpu_files *files, struct gpu_device *device,
			    uint64_t period_ns, uint64_t *next_look_ns);
