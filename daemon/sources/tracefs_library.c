#include "daemon/sources/tracefs_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#define FIND(name) is_loaded = is_loaded && (libtracefs.name = dlsym(handle, #name));

struct tracefs_library libtracefs;

static char failure[200];

static void
load(void)
{
	/* The handle also searches libtraceevent, which libtracefs needs. */
	void *handle = dlopen("libtracefs.so.1", RTLD_NOW | RTLD_LOCAL);
	bool is_loaded = handle;

	TRACEFS_LIBRARY_CALLS(FIND)
	if (!is_loaded)
		snprintf(failure, sizeof(failure), "cannot load libtracefs: %s", dlerror() ?: "");
}

struct finding
tracefs_library_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	if (failure[0])
		return (struct finding){ FINDING_FIXABLE, "", failure,
					 "install it (on Debian: apt install libtracefs1), and "
					 "restart judderd and its helper" };
	return (struct finding){ FINDING_WORKS, "", "", NULL };
}
