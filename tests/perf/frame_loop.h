/* The main loop of the programs that time their own frames. */
#pragma once

/*
 * Calls `draw` once a frame, in turns. With BENCH_COLD set, untimed work between frames empties the
 * core's caches, as a real app's does.
 */
void frame_loop(void (*draw)(void));
