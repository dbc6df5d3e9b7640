/* Looks for GL, and calls the GL shim's wrappers, in a process that has no GL behind them. */
#include <EGL/egl.h>
#include <GL/glx.h>
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "tests/integration/programs/require.h"

#pragma weak eglGetProcAddress
#pragma weak eglSwapBuffers
#pragma weak glXSwapBuffers

static void
require_missing(void *handle, const char *name)
{
	const char *error;

	REQUIRE(!dlsym(handle, name));
	error = dlerror();
	REQUIRE(error && strstr(error, name) && !dlerror());
}

int
main(void)
{
	void *handles[] = { RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_LAZY),
			    dlopen("libc.so.6", RTLD_LAZY) };

	errno = EDOM;
	for (size_t i = 0; i < sizeof(handles) / sizeof(handles[0]); i++) {
		require_missing(handles[i], "eglSwapBuffers");
		require_missing(handles[i], "glClear");
		require_missing(handles[i], "no_such_function");
	}
	glXSwapBuffers(NULL, 1);
	REQUIRE(!eglGetProcAddress("eglSwapBuffers") && !eglSwapBuffers(handles, handles));
	REQUIRE(errno == EDOM && !dlerror());
	return 0;
}
