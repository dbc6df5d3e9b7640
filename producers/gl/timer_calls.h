/* What a context offers for timing, found without causing a GL error. */
#pragma once

#include <GL/gl.h>
#include <GL/glext.h>

#include "producers/fence/fence_timer.h"
#include "producers/gl/gpu_timer.h"

#ifndef GL_GPU_DISJOINT_EXT
#define GL_GPU_DISJOINT_EXT 0x8FBB
#endif

struct query_calls {
	PFNGLGENQUERIESPROC generate;
	PFNGLDELETEQUERIESPROC delete;
	PFNGLQUERYCOUNTERPROC stamp;
	PFNGLGETQUERYIVPROC get_property;
	PFNGLGETQUERYOBJECTUIVPROC get_state;
	PFNGLGETQUERYOBJECTUI64VPROC get_result;
};

struct timer_calls {
	const GLubyte *(*get_string)(GLenum name);
	PFNGLGETSTRINGIPROC get_string_at;
	void (*get_integer)(GLenum name, GLint *value);
	PFNGLGETINTEGER64VPROC get_integer64;
	PFNGLBINDBUFFERPROC bind_buffer;
	PFNGLISBUFFERPROC is_buffer;
	void (*flush)(void);
	struct query_calls desktop, embedded;
	PFNEGLMAKECURRENTPROC make_current; /* these two are NULL under GLX */
	PFNEGLGETCURRENTCONTEXTPROC get_current_context;
	struct fence_calls fences; /* all NULL if the display has none */
};

struct timer_features {
	const struct query_calls *queries; /* NULL without timestamps */
	unsigned timestamp_bits;
	bool tells_time;        /* GL_TIMESTAMP can be read directly */
	bool can_be_disjoint;   /* GL_GPU_DISJOINT_EXT */
	bool has_query_buffers; /* results go to a buffer if one is bound */
	bool takes_any_name;    /* the app may use query names that it never generated */
	bool starts_at_flush;   /* see query_timer.c */
	bool draws_at_once;     /* likewise */
	bool has_fences;
};

/* Needs no current context. Resets the thread's EGL error. */
void timer_calls_find(struct timer_calls *calls, const struct gpu_timer_context *context);

/* Of the current context. */
struct timer_features timer_features_find(const struct timer_calls *calls);
