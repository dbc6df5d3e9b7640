/*
 * The calls that only the GL shim and the Vulkan layer use. They are installed together with the
 * library, so these may change from one release to the next. All keep errno and accept NULL.
 */
#pragma once

#include <judder.h>

/* Put on each frame from now on. The strings must never go away. Any thread. */
void judder_private_set_sources(struct judder_surface *surface, const char *api, const char *gpu,
				const char *display);

/*
 * The calling thread is back from a swap or a present. What it runs, or waits for a core, from here
 * to its next judder_private_frame_begin() is that frame's lead.
 */
void judder_private_swap_returned(void);
uint64_t judder_private_frame_begin(struct judder_surface *surface);

/*
 * Around a call that may wait for the GPU or the display. The first gives 0 on a thread that begins
 * no recorded frames, and the second is then left out. They do not nest.
 */
uint64_t judder_private_wait_begin(void);
void judder_private_wait_end(uint64_t begin_ns);

/* judder_frame_gpu(), on a flow unless that is 0. */
void judder_private_frame_gpu(struct judder_surface *surface, uint64_t frame, const char *queue,
			      const char *name, uint64_t start_ns, uint64_t end_ns, uint64_t flow);

/* The GPU finished the frame, and it is not known when it started. */
void judder_private_frame_gpu_done(struct judder_surface *surface, uint64_t frame,
				   const char *queue, uint64_t at_ns, uint64_t flow);

/* judder_frame_dropped(), at a time that has passed. */
void judder_private_frame_dropped(struct judder_surface *surface, uint64_t frame, uint64_t at_ns);
