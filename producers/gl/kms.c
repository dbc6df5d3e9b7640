/*
 * What an app that drives KMS itself does with its frames. An atomic request is opaque until libdrm
 * has made an ioctl of it, so flips are read there, in the kernel's stable layout.
 */
#include "producers/display/kms.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xf86drm.h>

#include "base/clock.h"
#include "producers/gl/wrap.h"

static THREAD_LOCAL const drmEventContext *app_handlers;

static int
ioctl_without_libc(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	return (int)syscall(SYS_ioctl, fd, request, argument);
}

/* The symbol is spelt out, because <sys/ioctl.h> renames ioctl() when time_t is widened. */
#define WRAP_IOCTL(name, symbol)                                                    \
	static int (*next_##name)(int, unsigned long, ...) = ioctl_without_libc;    \
                                                                                    \
	/* Not at the first call, which may come from a signal handler. */          \
	static __attribute__((constructor)) void find_next_##name(void)             \
	{                                                                           \
		next_##name = real_dlsym(RTLD_NEXT, symbol) ?: (void *)next_##name; \
	}                                                                           \
                                                                                    \
	EXPORT int name(int fd, unsigned long request, ...) __asm__(symbol);        \
	int name(int fd, unsigned long request, ...)                                \
	{                                                                           \
		va_list arguments;                                                  \
		void *argument;                                                     \
                                                                                    \
		va_start(arguments, request);                                       \
		argument = va_arg(arguments, void *);                               \
		va_end(arguments);                                                  \
		if (_IOC_TYPE(request) != DRM_IOCTL_BASE || !argument)              \
			return next_##name(fd, request, argument);                  \
		return kms_ioctl(next_##name, fd, request, argument);               \
	}

WRAP_IOCTL(plain_ioctl, "ioctl")
#if __TIMESIZE == 32
/* What a 32-bit app or libdrm calls if it was built with -D_TIME_BITS=64. */
WRAP_IOCTL(time64_ioctl, "__ioctl_time64")
#endif

WRAP(struct gbm_bo *, gbm_surface_lock_front_buffer, (struct gbm_surface * surface), (surface))
{
	struct gbm_bo *buffer = real(surface);

	kms_buffer_locked(surface, buffer);
	return buffer;
}

static void
on_page_flip(int fd, unsigned sequence, unsigned seconds, unsigned microseconds, unsigned crtc_id,
	     void *data)
{
	const drmEventContext *app = app_handlers;

	kms_flip_completed(fd, crtc_id, seconds * NS_PER_S + microseconds * NS_PER_US);
	if (app->version >= 3 && app->page_flip_handler2)
		app->page_flip_handler2(fd, sequence, seconds, microseconds, crtc_id, data);
	else if (app->version >= 2 && app->page_flip_handler)
		app->page_flip_handler(fd, sequence, seconds, microseconds, data);
}

/* The app's struct is only as long as its version says. */
WRAP_REENTRANT(int, drmHandleEvent, (int fd, drmEventContext *evctx), (fd, evctx))
{
	const drmEventContext *outer = app_handlers;
	drmEventContext ours = { .version = 4, .page_flip_handler2 = on_page_flip };
	int r;

	if (!evctx || evctx->version < 2 || evctx->version > ours.version ||
	    (evctx->version >= 3 && evctx->page_flip_handler2 == on_page_flip))
		return real(fd, evctx);
	ours.vblank_handler = evctx->vblank_handler;
	if (evctx->version >= 4)
		ours.sequence_handler = evctx->sequence_handler;
	app_handlers = evctx;
	r = real(fd, &ours);
	app_handlers = outer;
	return r;
}
