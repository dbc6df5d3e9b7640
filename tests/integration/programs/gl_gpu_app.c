/*
 * gl_gpu_app PROFILE SCENARIO [SIZE LOAD]
 *
 * Draws known GPU work into a pbuffer on the first EGL device. test_gl_gpu_time.py says what each
 * scenario is for.
 */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/integration/programs/require.h"

#define ROUNDS 7
/* Of so many short frames, some have a core to themselves on any machine. */
#define TIMED_ROUNDS 50
#define SLEEP_US 50000

/* Without a GLSL version, only scenarios that just clear work. */
static const struct profile {
	const char *name;
	EGLint renderable, major, minor;
	const char *glsl;
} profiles[] = {
	{ "core", EGL_OPENGL_BIT, 3, 3, "#version 330\n" },
	{ "compatible", EGL_OPENGL_BIT, 3, 0, "#version 130\n" },
	{ "es", EGL_OPENGL_ES3_BIT, 3, 0, "#version 300 es\nprecision highp float;" },
	{ "gl2", EGL_OPENGL_BIT, 2, 1, NULL },
	{ "es2", EGL_OPENGL_ES2_BIT, 2, 0, NULL },
	{ "es1", EGL_OPENGL_ES_BIT, 1, 1, NULL },
}, *profile;

static EGLDisplay display;
static EGLContext context;
static EGLSurface surface;
static GLint load_location;
static bool is_embedded, is_compatible;
static int size = 128, load = 8;
static unsigned n_messages;

static void
open_context(void)
{
	PFNEGLQUERYDEVICESEXTPROC query_devices =
		(PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
	/* clang-format off */
	const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8,
		EGL_RENDERABLE_TYPE, profile->renderable, EGL_NONE };
	const EGLint attributes[] = { EGL_CONTEXT_MAJOR_VERSION, profile->major,
		EGL_CONTEXT_MINOR_VERSION, profile->minor,
		EGL_CONTEXT_FLAGS_KHR, EGL_CONTEXT_OPENGL_DEBUG_BIT_KHR, EGL_NONE };
	/* clang-format on */
	EGLDeviceEXT device;
	EGLConfig config;
	EGLint count;

	REQUIRE(query_devices && query_devices(1, &device, &count) && count == 1);
	display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
	REQUIRE(eglInitialize(display, NULL, NULL));
	REQUIRE(eglBindAPI(is_embedded ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
	REQUIRE(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
	surface = eglCreatePbufferSurface(
		display, config, (EGLint[]){ EGL_WIDTH, size, EGL_HEIGHT, size, EGL_NONE });
	context = eglCreateContext(display, config, NULL, attributes);
	REQUIRE(eglMakeCurrent(display, surface, surface, context));
}

static void
add_shader(GLuint program, GLenum type, const char *body)
{
	const char *parts[] = { profile->glsl, body };
	GLuint shader = glCreateShader(type);

	glShaderSource(shader, ARRAY_SIZE(parts), parts, NULL);
	glCompileShader(shader);
	glAttachShader(program, shader);
}

static void
prepare_drawing(void)
{
	GLuint program = glCreateProgram(), vertices;

	add_shader(program, GL_VERTEX_SHADER,
		   "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1,"
		   "                                 gl_VertexID == 2 ? 3 : -1, 0, 1); }");
	add_shader(program, GL_FRAGMENT_SHADER,
		   "uniform int load; out vec4 colour;"
		   "void main() { float x = gl_FragCoord.x * gl_FragCoord.y;"
		   "  for (int i = 0; i < load; i++) x = sin(x * 9.0);"
		   "  colour = vec4(abs(x)); }");
	glLinkProgram(program);
	glUseProgram(program);
	load_location = glGetUniformLocation(program, "load");
	glGenVertexArrays(1, &vertices);
	glBindVertexArray(vertices);
	REQUIRE(load_location >= 0 && glGetError() == GL_NO_ERROR);
}

static void
draw(int weight)
{
	glUniform1i(load_location, weight * load);
	glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void
swap(void)
{
	REQUIRE(eglSwapBuffers(display, surface));
}

/* Prints how long that took in all, which is about the GPU's time for the frame. */
static void
draw_alone(int weight)
{
	uint64_t start_ns = monotonic_ns();

	draw(weight);
	swap();
	glFinish();
	printf("%" PRIu64 "\n", monotonic_ns() - start_ns);
}

static void
run_loads(void)
{
	for (int round = 0; round < TIMED_ROUNDS; round++) {
		draw_alone(1);
		draw_alone(4);
	}
}

static void
run_sleeps(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		glClear(GL_COLOR_BUFFER_BIT);
		if (round % 2)
			glFlush();
		usleep(SLEEP_US);
		glClear(GL_COLOR_BUFFER_BIT);
		swap();
	}
	REQUIRE(glGetError() == GL_NO_ERROR);
}

/* The GPU is still at work on the last frame. */
static void
draw_and_release(void)
{
	draw(64);
	swap();
	REQUIRE(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT));
}

static void
run_destroy(void)
{
	draw_and_release();
	REQUIRE(eglDestroySurface(display, surface) && eglDestroyContext(display, context));
	REQUIRE(eglGetError() == EGL_SUCCESS && !eglGetCurrentContext());
}

static void
run_terminate(void)
{
	draw_and_release();
	REQUIRE(eglTerminate(display));
	REQUIRE(eglGetError() == EGL_SUCCESS && !eglGetCurrentContext());
}

static void
push(const char *name, GLsizei length)
{
	glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, length, name);
}

static void
run_groups(void)
{
	push("scene", -1);
	for (int round = 0; round < TIMED_ROUNDS; round++) {
		push("empty", -1);
		glPopDebugGroup();
		push("lighter", sizeof("light") - 1);
		draw(1);
		glPopDebugGroup();
		push("heavy", -1);
		draw(2);
		glFlush();
		draw(2);
		glPopDebugGroup();
		swap();
	}
	glPopDebugGroup();
}

/* Without a flush, llvmpipe would start the first pass at the second draw, unseen. */
static void
run_targets(void)
{
	GLuint framebuffer, picture;

	glGenFramebuffers(1, &framebuffer);
	glGenRenderbuffers(1, &picture);
	glBindRenderbuffer(GL_RENDERBUFFER, picture);
	glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, size, size);
	for (int round = 0; round < ROUNDS; round++) {
		glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
		glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER,
					  picture);
		draw(4);
		glBindFramebuffer(GL_FRAMEBUFFER, 0);
		draw_alone(0);
	}
}

static void
count_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
	      const GLchar *message, const void *data)
{
	n_messages += type == GL_DEBUG_TYPE_ERROR;
}

static void
print_pixels(void)
{
	uint32_t pixels[16 * 16], sum = 0;

	glReadPixels(0, 0, 16, 16, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
	for (size_t i = 0; i < ARRAY_SIZE(pixels); i++)
		sum = sum * 31 + pixels[i];
	printf("pixels %x\n", sum);
}

/* Prints all that it can see of its own state, which must not depend on judder. */
static void
run_own_state(void)
{
	GLuint queries[2] = { 0 }, buffer = 0, has_passed;
	GLint bound = 0, active = 0;

	glDebugMessageCallback(count_message, NULL);
	glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
	draw(1);
	swap();
	glGenQueries(2, queries);
	/* Old programs choose their own names. */
	queries[0] = is_compatible ? 5 : queries[0];
	glBeginQuery(GL_TIME_ELAPSED, queries[1]);
	for (int round = 0; round < ROUNDS; round++) {
		if (!is_embedded) {
			glGenBuffers(!buffer, &buffer);
			glBindBuffer(GL_QUERY_BUFFER, buffer);
			glBufferData(GL_QUERY_BUFFER, 8, NULL, GL_DYNAMIC_READ);
		}
		if (round == 2)
			glEnable(GL_RED);
		glBeginQuery(GL_ANY_SAMPLES_PASSED, queries[0]);
		draw(1);
		glEndQuery(GL_ANY_SAMPLES_PASSED);
		print_pixels();
		swap();
		if (!is_embedded) {
			glGetIntegerv(GL_QUERY_BUFFER_BINDING, &bound);
			glBindBuffer(GL_QUERY_BUFFER, 0);
		}
		glGetQueryiv(GL_TIME_ELAPSED, GL_CURRENT_QUERY, &active);
		glGetQueryObjectuiv(queries[0], GL_QUERY_RESULT, &has_passed);
		printf("error %x, %u messages, kept %d %d, passed %u\n", glGetError(), n_messages,
		       bound == (GLint)buffer, active == (GLint)queries[1], has_passed);
	}
	glEndQuery(GL_TIME_ELAPSED);
}

/* Says whether anybody has made a query. */
static void
run_names(void)
{
	GLuint query;

	draw(1);
	swap();
	glGenQueries(1, &query);
	printf("%u\n", query);
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "loads", run_loads },         { "sleeps", run_sleeps },
		{ "groups", run_groups },       { "targets", run_targets },
		{ "own-state", run_own_state }, { "names", run_names },
		{ "destroy", run_destroy },     { "terminate", run_terminate },
	};

	REQUIRE(argc == 3 || argc == 5);
	for (size_t i = 0; i < ARRAY_SIZE(profiles); i++)
		if (strcmp(argv[1], profiles[i].name) == 0)
			profile = &profiles[i];
	REQUIRE(profile);
	is_embedded = profile->renderable != EGL_OPENGL_BIT;
	is_compatible = strcmp(argv[1], "compatible") == 0;
	if (argc == 5) {
		size = (int)strtol(argv[3], NULL, 10);
		load = (int)strtol(argv[4], NULL, 10);
	}
	open_context();
	/* The shader is compiled at its first use, and a pbuffer has frames from its first swap. */
	if (profile->glsl) {
		prepare_drawing();
		draw(1);
	}
	glFinish();
	swap();
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++)
		if (strcmp(argv[2], scenarios[i].name) == 0) {
			scenarios[i].run();
			return EXIT_SUCCESS;
		}
	return EXIT_USAGE;
}
