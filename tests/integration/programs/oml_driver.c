/*
 * Preloaded after the shim, it stands in for a GLX driver with GLX_OML_sync_control. Its display
 * refreshes at each multiple of 10 ms, and a swap returns once it has been shown.
 */
#include <GL/glx.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"

#define REFRESH_NS (10 * NS_PER_MS)

static int64_t n_swaps;

static Bool
get_sync_values(Display *dpy, GLXDrawable drawable, int64_t *ust, int64_t *msc, int64_t *sbc)
{
	if (getenv("OML_IS_UNLISTED"))
		abort();
	*msc = (int64_t)(monotonic_ns() / REFRESH_NS);
	*ust = *msc * (int64_t)(REFRESH_NS / NS_PER_US);
	*sbc = n_swaps;
	return True;
}

EXPORT const char *
glXQueryExtensionsString(Display *dpy, int screen)
{
	return getenv("OML_IS_UNLISTED") ? "GLX_OML_swap_method" : "GLX_OML_sync_control ";
}

EXPORT __GLXextFuncPtr
glXGetProcAddressARB(const GLubyte *name)
{
	__typeof__(glXGetProcAddressARB) *next = dlsym(RTLD_NEXT, __func__);

	if (strcmp((const char *)name, "glXGetSyncValuesOML") == 0)
		return (__GLXextFuncPtr)get_sync_values;
	return next(name);
}

EXPORT void
glXSwapBuffers(Display *dpy, GLXDrawable drawable)
{
	struct timespec shown = timespec_from_ns((monotonic_ns() / REFRESH_NS + 1) * REFRESH_NS);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &shown, NULL);
	n_swaps++;
}
