/* Calls the GL shim's wrappers in a process that has no GL behind them. */
#include <EGL/egl.h>
#include <GL/glx.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

#define FIND(function) ((__typeof__(&(function)))dlsym(RTLD_DEFAULT, #function))

int
main(void)
{
	bool is_clean;

	errno = EDOM;
	FIND(glXSwapBuffers)(NULL, 1);
	is_clean = !FIND(glXGetProcAddress)((const GLubyte *)"glXSwapBuffers") &&
		   !FIND(eglGetProcAddress)("eglSwapBuffers") &&
		   !FIND(eglSwapBuffers)(&is_clean, &is_clean);
	return is_clean && errno == EDOM && !dlerror() ? 0 : 1;
}
