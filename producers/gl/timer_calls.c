#include "producers/gl/timer_calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define EMBEDDED_PREFIX "OpenGL ES "

/* Most implementations give an address for any name, so only the version and extensions tell. */
#define FIND(member, name) ((member) = (__typeof__(member))context->get_proc_address(name))
#define FIND_QUERY_CALLS(queries, suffix)                                   \
	do {                                                                \
		FIND((queries).generate, "glGenQueries" suffix);            \
		FIND((queries).delete, "glDeleteQueries" suffix);           \
		FIND((queries).stamp, "glQueryCounter" suffix);             \
		FIND((queries).get_property, "glGetQueryiv" suffix);        \
		FIND((queries).get_state, "glGetQueryObjectuiv" suffix);    \
		FIND((queries).get_result, "glGetQueryObjectui64v" suffix); \
	} while (0)

static void
find_fence_calls(struct timer_calls *calls, const struct gpu_timer_context *context)
{
	PFNEGLQUERYSTRINGPROC query_string;
	struct fence_calls fences = { .flush = calls->flush };

	if (FIND(query_string, "eglQueryString") &&
	    text_has_word(query_string(context->egl_display, EGL_EXTENSIONS),
			  "EGL_KHR_fence_sync") &&
	    FIND(fences.create, "eglCreateSyncKHR") && FIND(fences.wait, "eglClientWaitSyncKHR") &&
	    FIND(fences.destroy, "eglDestroySyncKHR"))
		calls->fences = fences;
}

void
timer_calls_find(struct timer_calls *calls, const struct gpu_timer_context *context)
{
	FIND(calls->get_string, "glGetString");
	FIND(calls->get_string_at, "glGetStringi");
	FIND(calls->get_integer, "glGetIntegerv");
	FIND(calls->get_integer64, "glGetInteger64v");
	FIND(calls->bind_buffer, "glBindBuffer");
	FIND(calls->is_buffer, "glIsBuffer");
	FIND(calls->flush, "glFlush");
	FIND_QUERY_CALLS(calls->desktop, "");
	FIND_QUERY_CALLS(calls->embedded, "EXT");
	if (!context->egl_display)
		return;
	FIND(calls->make_current, "eglMakeCurrent");
	FIND(calls->get_current_context, "eglGetCurrentContext");
	find_fence_calls(calls, context);
}

struct api {
	const struct timer_calls *calls;
	bool is_embedded;
	long version; /* 33 for 3.3; 0 for ES 1, whose string has another form */
};

static struct api
find_api(const struct timer_calls *calls, const char *version)
{
	struct api api = { calls, strncmp(version, "OpenGL ES", strlen("OpenGL ES")) == 0, 0 };
	char *dot;

	if (strncmp(version, EMBEDDED_PREFIX, strlen(EMBEDDED_PREFIX)) == 0)
		version += strlen(EMBEDDED_PREFIX);
	api.version = 10 * strtol(version, &dot, 10);
	if (*dot == '.')
		api.version += strtol(dot + 1, NULL, 10);
	return api;
}

/* A core profile has no single string of them, and versions before 3.0 have nothing else. */
static bool
has_extension(const struct api *api, const char *name)
{
	const struct timer_calls *calls = api->calls;
	GLint count = 0;

	if (api->is_embedded || api->version < 30)
		return text_has_word((const char *)calls->get_string(GL_EXTENSIONS), name);
	calls->get_integer(GL_NUM_EXTENSIONS, &count);
	for (GLint i = 0; calls->get_string_at && i < count; i++)
		if (text_has_word((const char *)calls->get_string_at(GL_EXTENSIONS, (GLuint)i),
				  name))
			return true;
	return false;
}

static const struct query_calls *
find_queries(const struct api *api)
{
	const struct query_calls *queries =
		api->is_embedded ? &api->calls->embedded : &api->calls->desktop;
	bool is_offered = api->is_embedded
				  ? has_extension(api, "GL_EXT_disjoint_timer_query")
				  : api->version >= 33 || has_extension(api, "GL_ARB_timer_query");

	return is_offered && queries->generate && queries->delete &&queries->stamp &&
			       queries->get_property && queries->get_state && queries->get_result
		       ? queries
		       : NULL;
}

static bool
is_core_profile(const struct api *api)
{
	GLint mask = 0;

	if (api->version >= 32)
		api->calls->get_integer(GL_CONTEXT_PROFILE_MASK, &mask);
	return mask & GL_CONTEXT_CORE_PROFILE_BIT;
}

struct timer_features
timer_features_find(const struct timer_calls *calls)
{
	struct timer_features features = { 0 };
	const char *version, *renderer;
	GLint bits = 0;
	struct api api;

	if (!calls->get_string || !calls->get_integer || !calls->flush ||
	    !(version = (const char *)calls->get_string(GL_VERSION)) ||
	    !(renderer = (const char *)calls->get_string(GL_RENDERER)))
		return features;
	api = find_api(calls, version);
	features.has_fences = calls->fences.create;
	features.queries = find_queries(&api);
	/* Some ES drivers have only GL_TIME_ELAPSED, which would shut out the app's own. */
	if (features.queries)
		features.queries->get_property(GL_TIMESTAMP, GL_QUERY_COUNTER_BITS, &bits);
	if (bits <= 0) {
		features.queries = NULL;
		return features;
	}
	features.timestamp_bits = (unsigned)MIN(bits, 64);
	features.tells_time = calls->get_integer64 && (!api.is_embedded || api.version >= 30);
	features.can_be_disjoint = api.is_embedded;
	features.has_query_buffers =
		!api.is_embedded && calls->bind_buffer && calls->is_buffer &&
		(api.version >= 44 || has_extension(&api, "GL_ARB_query_buffer_object") ||
		 has_extension(&api, "GL_AMD_query_buffer_object"));
	features.takes_any_name = !api.is_embedded && !is_core_profile(&api);
	features.starts_at_flush = strncmp(renderer, "llvmpipe", strlen("llvmpipe")) == 0;
	features.draws_at_once = strcmp(renderer, "softpipe") == 0;
	return features;
}
