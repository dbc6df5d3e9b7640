/*
 * A workload for `judder bench`: a shared object with these three functions.
 *
 *     cc -shared -fPIC -o mine.so mine.c -lGLESv2 && judder bench mine.so
 *
 * They are called on one thread, with an OpenGL ES context current: version 3 or later if the
 * driver has that, and otherwise 2. Each sample has a new context, so each calls all three.
 */
#ifndef JUDDER_BENCH_H
#define JUDDER_BENCH_H

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add members at the end. */
struct judder_bench_target {
	int width, height;
	int samples; /* 0 without multisampling */
	/* Draw here, not to 0. It has RGBA8 and depth, and starts bound, black and in the viewport.
	 */
	unsigned framebuffer;
};

#define JUDDER_BENCH_EXPORT_ __attribute__((visibility("default")))

/* Not timed. Returns 0, or anything else after saying why on stderr. `target` outlasts the state.
 */
JUDDER_BENCH_EXPORT_ int judder_bench_setup(const struct judder_bench_target *target, void **state);

/*
 * One loop. It should neither wait for the GPU nor clear what earlier loops drew. A GPU may skip
 * what is cleared, what later opaque drawing covers, and what fails the depth test, which GL_LESS
 * does from the second loop on. So blend, and use GL_LEQUAL.
 */
JUDDER_BENCH_EXPORT_ void judder_bench_draw(void *state);

JUDDER_BENCH_EXPORT_ void judder_bench_teardown(void *state);

#ifdef __cplusplus
}
#endif

#endif
