/*
 * A workload of one loop a frame, which also times each frame with GL's timer queries. At the end
 * it prints the last one's time, and that is the frame that `judder bench` takes as its sample.
 */
#include <EGL/egl.h>
#include <GLES2/gl2.h>
#include <GLES2/gl2ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "producers/bench/judder_bench.h"

static PFNGLGENQUERIESEXTPROC make_queries;
static PFNGLQUERYCOUNTEREXTPROC stamp;
static PFNGLGETQUERYOBJECTUI64VEXTPROC read_stamp;
static GLuint queries[2];
static long n_layers;

static void
attach(GLuint program, GLenum type, const char *text)
{
	GLuint shader = glCreateShader(type);

	glShaderSource(shader, 1, &text, NULL);
	glCompileShader(shader);
	glAttachShader(program, shader);
}

int
judder_bench_setup(const struct judder_bench_target *target, void **state)
{
	GLuint program = glCreateProgram();

	if (!strstr((const char *)glGetString(GL_EXTENSIONS), "GL_EXT_disjoint_timer_query")) {
		fputs("this driver has no timer queries\n", stderr);
		return 1;
	}
	make_queries = (PFNGLGENQUERIESEXTPROC)eglGetProcAddress("glGenQueriesEXT");
	stamp = (PFNGLQUERYCOUNTEREXTPROC)eglGetProcAddress("glQueryCounterEXT");
	read_stamp = (PFNGLGETQUERYOBJECTUI64VEXTPROC)eglGetProcAddress("glGetQueryObjectui64vEXT");
	n_layers = strtol(getenv("LAYERS") ?: "1", NULL, 10);
	attach(program, GL_VERTEX_SHADER,
	       "#version 300 es\nvoid main() {"
	       "gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }");
	attach(program, GL_FRAGMENT_SHADER,
	       "#version 300 es\nout mediump vec4 colour;"
	       "void main() { colour = sin(gl_FragCoord); }");
	glLinkProgram(program);
	glUseProgram(program);
	glEnable(GL_BLEND);
	glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
	return 0;
}

void
judder_bench_draw(void *state)
{
	/* To use one again while it is in flight would make the driver wait. */
	make_queries(2, queries);
	stamp(queries[0], GL_TIMESTAMP_EXT);
	/* llvmpipe stamps each tile as it gets to it, so a stamp needs a batch to itself. */
	glFlush();
	for (long i = 0; i < n_layers; i++)
		glDrawArrays(GL_TRIANGLES, 0, 3);
	stamp(queries[1], GL_TIMESTAMP_EXT);
}

void
judder_bench_teardown(void *state)
{
	GLuint64 start_ns, end_ns;

	read_stamp(queries[0], GL_QUERY_RESULT_EXT, &start_ns);
	read_stamp(queries[1], GL_QUERY_RESULT_EXT, &end_ns);
	printf("queried: %.6f ms\n", (double)(end_ns - start_ns) / 1e6);
}
