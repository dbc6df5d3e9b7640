/*
 * Preloaded, this makes glxgears and vkcube take turns. It counts frames at a call that they make
 * once in each, in front of judder and MangoHud.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/perf/turns.h"

EXPORT void glXSwapBuffers(void *display, unsigned long drawable);
EXPORT int vkResetFences(void *device, uint32_t count, const void *fences);

static void
count_frame(void)
{
	static uint64_t start_ns;
	static unsigned n_left;

	if (n_left > 0 && --n_left > 0)
		return;
	if (start_ns)
		turn_end(monotonic_ns() - start_ns);
	n_left = turn_wait();
	if (n_left == 0)
		exit(EXIT_SUCCESS);
	start_ns = monotonic_ns();
}

void
glXSwapBuffers(void *display, unsigned long drawable)
{
	static __typeof__(&glXSwapBuffers) next;

	if (!next)
		next = (__typeof__(next))dlsym(RTLD_NEXT, __func__);
	next(display, drawable);
	count_frame();
}

int
vkResetFences(void *device, uint32_t count, const void *fences)
{
	static __typeof__(&vkResetFences) next;

	if (!next)
		next = (__typeof__(next))dlsym(RTLD_NEXT, __func__);
	count_frame();
	return next(device, count, fences);
}
