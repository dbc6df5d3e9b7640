/* For egl_users: draws with whatever implementation is in its scope. */
#include <EGL/egl.h>
#include <GL/gl.h>
#include <dlfcn.h>

#include "base/macros.h"
#include "tests/integration/programs/require.h"

void draw(void);

EXPORT void
draw(void)
{
	static char handle;
	__typeof__(&eglSwapBuffers) swap = (__typeof__(swap))dlsym(RTLD_DEFAULT, "eglSwapBuffers");

	glClear(0);
	REQUIRE(swap && swap(&handle, &handle));
}
