/* The calls, other than drawing, that the GPU timer must know of, or that wait for the GPU. */
#include "producers/gl/contexts.h"
#include "producers/gl/timer_calls.h"

/* A span only if it hands work over, so that polling leaves no trace. */
#define WRAP_FLUSH(type, name, parameters, arguments)                          \
	WRAP(type, name, parameters, arguments)                                \
	{                                                                      \
		CAPTURE_DRIVER_WAIT;                                           \
		uint64_t flow = gpu_timer_before_flush(current_gpu_timer());   \
                                                                               \
		if (!flow)                                                     \
			return real arguments;                                 \
		JUDDER_SCOPE(CATEGORY_FRAME_SUBMIT, #name, JUDDER_FLOW(flow)); \
		return real arguments;                                         \
	}

WRAP_FLUSH(void, glFlush, (void), ())
WRAP_FLUSH(void, glFinish, (void), ())
WRAP_FLUSH(void, glReadPixels,
	   (GLint x, GLint y, GLsizei width, GLsizei height, GLenum format, GLenum type,
	    GLvoid *pixels),
	   (x, y, width, height, format, type, pixels))
WRAP_FLUSH(GLsync, glFenceSync, (GLenum condition, GLbitfield flags), (condition, flags))
WRAP_FLUSH(GLenum, glClientWaitSync, (GLsync sync, GLbitfield flags, GLuint64 timeout),
	   (sync, flags, timeout))
WRAP_FLUSH(EGLSync, eglCreateSync, (EGLDisplay dpy, EGLenum type, const EGLAttrib *attrib_list),
	   (dpy, type, attrib_list))
WRAP_FLUSH(EGLSyncKHR, eglCreateSyncKHR, (EGLDisplay dpy, EGLenum type, const EGLint *attrib_list),
	   (dpy, type, attrib_list))
WRAP_FLUSH(EGLBoolean, eglWaitClient, (void), ())
WRAP_FLUSH(EGLBoolean, eglWaitGL, (void), ())
WRAP_FLUSH(void, glXWaitGL, (void), ())

#define WRAP_WAIT(type, name, parameters, arguments) \
	WRAP(type, name, parameters, arguments)      \
	{                                            \
		CAPTURE_DRIVER_WAIT;                 \
		return real arguments;               \
	}

WRAP_WAIT(EGLint, eglClientWaitSync, (EGLDisplay dpy, EGLSync sync, EGLint flags, EGLTime timeout),
	  (dpy, sync, flags, timeout))
WRAP_WAIT(EGLint, eglClientWaitSyncKHR,
	  (EGLDisplay dpy, EGLSyncKHR sync, EGLint flags, EGLTimeKHR timeout),
	  (dpy, sync, flags, timeout))

#define WRAP_BIND(name)                                                                   \
	WRAP(void, name, (GLenum target, GLuint framebuffer), (target, framebuffer))      \
	{                                                                                 \
		if (target != GL_READ_FRAMEBUFFER)                                        \
			gpu_timer_before_new_target(current_gpu_timer());                 \
		if (target != GL_READ_FRAMEBUFFER && framebuffer == 0 && current_context) \
			current_context->may_need_buffer = true;                          \
		real(target, framebuffer);                                                \
	}

WRAP_BIND(glBindFramebuffer)
WRAP_BIND(glBindFramebufferEXT)

/* A negative length means that the name has a terminator. */
#define WRAP_GROUPS(push, pop)                                                              \
	WRAP(void, push, (GLenum source, GLuint id, GLsizei length, const GLchar *message), \
	     (source, id, length, message))                                                 \
	{                                                                                   \
		real(source, id, length, message);                                          \
		if (source == GL_DEBUG_SOURCE_APPLICATION ||                                \
		    source == GL_DEBUG_SOURCE_THIRD_PARTY)                                  \
			gpu_timer_push_group(current_gpu_timer(), message, (size_t)length); \
	}                                                                                   \
	WRAP_POP(pop)
#define WRAP_POP(name)                                    \
	WRAP(void, name, (void), ())                      \
	{                                                 \
		gpu_timer_pop_group(current_gpu_timer()); \
		real();                                   \
	}

WRAP_GROUPS(glPushDebugGroup, glPopDebugGroup)
WRAP_GROUPS(glPushDebugGroupKHR, glPopDebugGroupKHR)
WRAP_POP(glPopGroupMarkerEXT)

/* Here it is a length of 0. */
WRAP(void, glPushGroupMarkerEXT, (GLsizei length, const GLchar *marker), (length, marker))
{
	real(length, marker);
	if (marker)
		gpu_timer_push_group(current_gpu_timer(), marker,
				     length ? (size_t)length : SIZE_MAX);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it is a type. */
#define WRAP_GET(name, type)                                                                   \
	WRAP(void, name, (GLenum pname, type * params), (pname, params))                       \
	{                                                                                      \
		real(pname, params);                                                           \
		if (UNLIKELY(pname == GL_GPU_DISJOINT_EXT) &&                                  \
		    gpu_timer_reads_disjoint(current_gpu_timer()))                             \
			*params = gpu_timer_share_disjoint(current_gpu_timer(), *params != 0); \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

WRAP_GET(glGetBooleanv, GLboolean)
WRAP_GET(glGetFloatv, GLfloat)
WRAP_GET(glGetIntegerv, GLint)
WRAP_GET(glGetInteger64v, GLint64)
WRAP_GET(glGetInteger64vEXT, GLint64)
