/*
 * egl_users LIBRARY...: opens each RTLD_LOCAL, then clears and swaps through each, twice over.
 * A library is an implementation, or a plugin with a draw() of its own.
 */
#include <EGL/egl.h>
#include <GL/gl.h>
#include <dlfcn.h>
#include <stdbool.h>

#include "tests/integration/programs/require.h"

#define FIND(scope, function) ((__typeof__(&(function)))dlsym(scope, #function))

static void
draw_with(const char *path, bool asks_egl)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	void (*draw)(void);

	if (!library)
		errx(1, "%s", dlerror());
	draw = (void (*)(void))dlsym(library, "draw");
	if (draw)
		return draw();
	if (asks_egl)
		((__typeof__(&glClear))FIND(library, eglGetProcAddress)("glClear"))(0);
	else
		FIND(library, glClear)(0);
	REQUIRE(FIND(library, eglSwapBuffers)(library, library));
	REQUIRE(!dlerror() && !FIND(RTLD_DEFAULT, eglSwapBuffers));
}

int
main(int argc, char **argv)
{
	for (int round = 0; round < 2; round++)
		for (int i = 1; i < argc; i++)
			draw_with(argv[i], i % 2 == 0);
	return 0;
}
