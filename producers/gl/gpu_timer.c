#include "producers/gl/gpu_timer.h"

struct gpu_timer *
gpu_timer_new(const struct gpu_timer_context *context)
{
	return NULL;
}

void
gpu_timer_free(struct gpu_timer *timer, bool is_current)
{
}

void
gpu_timer_draw(struct gpu_timer *timer, struct capture_frame frame)
{
}

void
gpu_timer_leave(struct gpu_timer *timer)
{
}

uint64_t
gpu_timer_before_swap(struct gpu_timer *timer, struct capture_frame frame)
{
	return 0;
}

void
gpu_timer_after_swap(struct gpu_timer *timer)
{
}

void
gpu_timer_drain(struct gpu_timer *timer, bool is_current)
{
}
