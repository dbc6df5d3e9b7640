/* The GLX calls that the shim wraps. */
#define GLX_GLXEXT_PROTOTYPES
#include <GL/glx.h>

#include "producers/gl/frames.h"

static struct drawable_id
id_of(Display *dpy, GLXDrawable drawable)
{
	return (struct drawable_id){ API_GLX, dpy, drawable };
}

#define WRAP_GET_PROC_ADDRESS(function)                                                 \
	WRAP(any_function, function, (const GLubyte *name), (name))                     \
	{                                                                               \
		return wrapper_for_proc_address((any_function)real, (const char *)name, \
						real(name));                            \
	}

WRAP_GET_PROC_ADDRESS(glXGetProcAddress)
WRAP_GET_PROC_ADDRESS(glXGetProcAddressARB)

WRAP(GLXWindow, glXCreateWindow,
     (Display * dpy, GLXFBConfig config, Window win, const int *attribList),
     (dpy, config, win, attribList))
{
	GLXWindow window = real(dpy, config, win, attribList);

	drawable_add(id_of(dpy, window), (struct native_window){ WINDOW_GLX, dpy, win, window }, 0);
	return window;
}

/* Any drawable that we did not see made is taken for an X window. */
#define WRAP_CREATE_OFFSCREEN(name, parameters, arguments)                         \
	WRAP(GLXDrawable, name, parameters, arguments)                             \
	{                                                                          \
		GLXDrawable drawable = real arguments;                             \
		drawable_add(id_of(dpy, drawable),                                 \
			     (struct native_window){ .kind = WINDOW_UNKNOWN }, 0); \
		return drawable;                                                   \
	}

WRAP_CREATE_OFFSCREEN(glXCreatePbuffer, (Display * dpy, GLXFBConfig config, const int *attribList),
		      (dpy, config, attribList))
WRAP_CREATE_OFFSCREEN(glXCreatePixmap,
		      (Display * dpy, GLXFBConfig config, Pixmap pixmap, const int *attribList),
		      (dpy, config, pixmap, attribList))
WRAP_CREATE_OFFSCREEN(glXCreateGLXPixmap, (Display * dpy, XVisualInfo *visual, Pixmap pixmap),
		      (dpy, visual, pixmap))

#define WRAP_DESTROY(name, drawable)                                             \
	WRAP(void, name, (Display * dpy, GLXDrawable drawable), (dpy, drawable)) \
	{                                                                        \
		drawable_end(id_of(dpy, drawable));                              \
		real(dpy, drawable);                                             \
	}

WRAP_DESTROY(glXDestroyWindow, window)
WRAP_DESTROY(glXDestroyPbuffer, pbuf)
WRAP_DESTROY(glXDestroyPixmap, pixmap)
WRAP_DESTROY(glXDestroyGLXPixmap, pixmap)

WRAP(Bool, glXMakeCurrent, (Display * dpy, GLXDrawable draw, GLXContext ctx), (dpy, draw, ctx))
{
	return SWITCH_CONTEXT(id_of(dpy, draw), ctx, real(dpy, draw, ctx));
}

#define WRAP_MAKE_CURRENT(name)                                                               \
	WRAP(Bool, name, (Display * dpy, GLXDrawable draw, GLXDrawable read, GLXContext ctx), \
	     (dpy, draw, read, ctx))                                                          \
	{                                                                                     \
		return SWITCH_CONTEXT(id_of(dpy, draw), ctx, real(dpy, draw, read, ctx));     \
	}

WRAP_MAKE_CURRENT(glXMakeContextCurrent)
WRAP_MAKE_CURRENT(glXMakeCurrentReadSGI)

WRAP(void, glXDestroyContext, (Display * dpy, GLXContext ctx), (dpy, ctx))
{
	context_end(API_GLX, dpy, ctx);
	real(dpy, ctx);
}

WRAP(void, glXSwapBuffers, (Display * dpy, GLXDrawable drawable), (dpy, drawable))
{
	SWAP("glXSwapBuffers", id_of(dpy, drawable), real(dpy, drawable), true);
}

WRAP(int64_t, glXSwapBuffersMscOML,
     (Display * dpy, GLXDrawable drawable, int64_t target, int64_t divisor, int64_t remainder),
     (dpy, drawable, target, divisor, remainder))
{
	int64_t count;

	SWAP("glXSwapBuffersMscOML", id_of(dpy, drawable),
	     count = real(dpy, drawable, target, divisor, remainder), count != -1);
	return count;
}
