/*
 * Preloaded into `judder bench --frame-lag 1`. It holds up the timer's thread, as a busy machine
 * can. The file `miss-once` makes it sleep through one sampled frame. While `crowd` is there, it
 * must share a core at the end of each.
 */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

typedef void (*function)(void);

static PFNEGLCREATESYNCKHRPROC real_create;
static PFNEGLCLIENTWAITSYNCKHRPROC real_wait;
static _Atomic(EGLSyncKHR) frame_start, frame_end;

static EGLSyncKHR
create(EGLDisplay display, EGLenum type, const EGLint *attributes)
{
	static unsigned n_made;
	EGLSyncKHR sync = real_create(display, type, attributes);

	if (++n_made == 3)
		frame_start = sync;
	else if (n_made == 4)
		frame_end = sync;
	return sync;
}

static void *
spin(void *until_ns)
{
	while (monotonic_ns() < *(uint64_t *)until_ns)
		continue;
	return NULL;
}

static void
share_a_core(void)
{
	uint64_t until_ns = monotonic_ns() + 60 * NS_PER_MS;
	pthread_t rivals[2];
	cpu_set_t core;

	CPU_ZERO(&core);
	CPU_SET((size_t)sched_getcpu(), &core);
	sched_setaffinity(0, sizeof(core), &core);
	for (int i = 0; i < 2; i++)
		pthread_create(&rivals[i], NULL, spin, &until_ns);
	spin(&until_ns);
	for (int i = 0; i < 2; i++)
		pthread_join(rivals[i], NULL);
}

static EGLint
wait_for(EGLDisplay display, EGLSyncKHR sync, EGLint flags, EGLTimeKHR timeout_ns)
{
	EGLSyncKHR expected = sync;

	if (atomic_compare_exchange_strong(&frame_start, &expected, NULL) &&
	    unlink("miss-once") == 0) {
		while (!frame_end)
			usleep(1000);
		real_wait(display, frame_end, 0, EGL_FOREVER_KHR);
		/* Nothing tells when it has reached the timer's queue. */
		usleep(100000);
	}
	if (sync == frame_end && timeout_ns > 0 && access("crowd", F_OK) == 0)
		share_a_core();
	return real_wait(display, sync, flags, timeout_ns);
}

__attribute__((visibility("default"))) function
eglGetProcAddress(const char *name)
{
	function real = ((PFNEGLGETPROCADDRESSPROC)dlsym(RTLD_NEXT, "eglGetProcAddress"))(name);

	if (strcmp(name, "eglCreateSyncKHR") == 0) {
		real_create = (PFNEGLCREATESYNCKHRPROC)real;
		return (function)create;
	}
	if (strcmp(name, "eglClientWaitSyncKHR") == 0) {
		real_wait = (PFNEGLCLIENTWAITSYNCKHRPROC)real;
		return (function)wait_for;
	}
	return real;
}
