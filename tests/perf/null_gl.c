/*
 * An EGL with OpenGL ES that draws nothing and answers at once. Its GPU's clock is the CPU's. Like
 * Mesa, it has no timer queries if MESA_EXTENSION_OVERRIDE is set.
 */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"

#define MAX_QUERIES 4096

typedef __eglMustCastToProperFunctionPointerType any_function;

static uint64_t stamps[MAX_QUERIES];
static char object;

static void
do_nothing(void)
{
}

static EGLBoolean
succeed(void)
{
	return EGL_TRUE;
}

static void *
give_object(void)
{
	return &object;
}

static EGLint
give_no_error(void)
{
	return EGL_SUCCESS;
}

static EGLint
wait_for_fence(void)
{
	return EGL_CONDITION_SATISFIED;
}

static EGLBoolean
choose_config(EGLDisplay display, const EGLint *wanted, EGLConfig *config, EGLint room,
	      EGLint *count)
{
	*config = &object;
	*count = 1;
	return EGL_TRUE;
}

static const char *
query_string(EGLDisplay display, EGLint name)
{
	return name == EGL_EXTENSIONS ? "EGL_KHR_fence_sync" : "null";
}

static const char *
get_string(GLenum name)
{
	if (name == GL_EXTENSIONS)
		return getenv("MESA_EXTENSION_OVERRIDE")
			       ? "GL_OES_EGL_sync"
			       : "GL_OES_EGL_sync GL_EXT_disjoint_timer_query";
	return name == GL_VERSION ? "OpenGL ES 3.2" : "null";
}

static void
get_integer(GLenum name, GLint *value)
{
	*value = 0;
}

static void
get_integer64(GLenum name, GLint64 *value)
{
	*value = name == GL_TIMESTAMP ? (GLint64)monotonic_ns() : 0;
}

static void
generate_queries(GLsizei count, GLuint *names)
{
	static GLuint n_names;

	for (GLsizei i = 0; i < count; i++)
		names[i] = ++n_names;
}

static void
stamp(GLuint name, GLenum target)
{
	stamps[name % MAX_QUERIES] = monotonic_ns();
}

static void
get_counter_bits(GLenum target, GLenum property, GLint *value)
{
	*value = 64;
}

static void
get_availability(GLuint name, GLenum property, GLuint *value)
{
	*value = GL_TRUE;
}

static void
get_result(GLuint name, GLenum property, GLuint64 *value)
{
	*value = stamps[name % MAX_QUERIES];
}

EXPORT any_function
eglGetProcAddress(const char *name)
{
	static const struct {
		const char *name;
		any_function function;
	} functions[] = {
		{ "eglChooseConfig", (any_function)choose_config },
		{ "eglClientWaitSyncKHR", (any_function)wait_for_fence },
		{ "eglCreateContext", (any_function)give_object },
		{ "eglCreatePbufferSurface", (any_function)give_object },
		{ "eglCreateSyncKHR", (any_function)give_object },
		{ "eglDestroySyncKHR", (any_function)succeed },
		{ "eglGetError", (any_function)give_no_error },
		{ "eglGetPlatformDisplay", (any_function)give_object },
		{ "eglInitialize", (any_function)succeed },
		{ "eglMakeCurrent", (any_function)succeed },
		{ "eglQueryString", (any_function)query_string },
		{ "eglReleaseThread", (any_function)succeed },
		{ "eglSwapBuffers", (any_function)succeed },
		{ "glClear", do_nothing },
		{ "glDeleteQueriesEXT", do_nothing },
		{ "glFlush", do_nothing },
		{ "glGenQueriesEXT", (any_function)generate_queries },
		{ "glGetInteger64v", (any_function)get_integer64 },
		{ "glGetIntegerv", (any_function)get_integer },
		{ "glGetQueryObjectui64vEXT", (any_function)get_result },
		{ "glGetQueryObjectuivEXT", (any_function)get_availability },
		{ "glGetQueryivEXT", (any_function)get_counter_bits },
		{ "glGetString", (any_function)get_string },
		{ "glQueryCounterEXT", (any_function)stamp },
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (strcmp(functions[i].name, name) == 0)
			return functions[i].function;
	return NULL;
}
