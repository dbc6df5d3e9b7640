#include "producers/examples/stutter/scene.h"

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <err.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/macros.h"

#define SWEEP_NS (2 * NS_PER_S)
#define BAR_WIDTH 0.08F
#define TRIAL_NS (4 * NS_PER_MS)
#define TRIES 9
#define MAX_STEPS (1 << 20)

/* However many steps it takes, it looks much the same. */
static const char *const fog_shader = "#version 130\n"
				      "uniform int steps;\n"
				      "void main() {\n"
				      "	float wisp = gl_FragCoord.x / 64.0;\n"
				      "	for (int i = 0; i < steps; i++)\n"
				      "		wisp = sin(wisp) + 0.5;\n"
				      "	float height = gl_FragCoord.y / 400.0 + wisp / 256.0;\n"
				      "	vec3 haze = vec3(0.45, 0.55, 0.7) - 0.7 * height;\n"
				      "	gl_FragColor = vec4(haze, 1.0);\n"
				      "}\n";

static GLuint fog_program;
static double ns_per_step;

static void
draw_fog(GLint n_steps)
{
	glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "fog");
	glUseProgram(fog_program);
	glUniform1i(glGetUniformLocation(fog_program, "steps"), n_steps);
	glRectf(-1, -1, 1, 1);
	glUseProgram(0);
	glPopDebugGroup();
}

/* The quickest try, since anything else on the machine can only slow it. */
static uint64_t
time_fog(GLint n_steps)
{
	uint64_t best_ns = UINT64_MAX;

	for (int i = 0; i < TRIES; i++) {
		uint64_t start_ns = monotonic_ns(), took_ns;

		draw_fog(n_steps);
		glFinish();
		took_ns = monotonic_ns() - start_ns;
		best_ns = MIN(best_ns, took_ns);
	}
	return best_ns;
}

void
scene_init(void)
{
	GLuint shader = glCreateShader(GL_FRAGMENT_SHADER);
	GLint is_linked = GL_FALSE, n_steps = 1;
	uint64_t trial_ns, took_ns;

	fog_program = glCreateProgram();
	glShaderSource(shader, 1, &fog_shader, NULL);
	glCompileShader(shader);
	glAttachShader(fog_program, shader);
	glLinkProgram(fog_program);
	glGetProgramiv(fog_program, GL_LINK_STATUS, &is_linked);
	if (!is_linked)
		errx(EXIT_FAILURE, "cannot build the shader: this needs OpenGL 3.0");

	/* On a busy machine even no work seems to take long, so a trial must outgrow that. */
	trial_ns = MAX(TRIAL_NS, 4 * time_fog(0));
	while ((took_ns = time_fog(n_steps)) < trial_ns && n_steps < MAX_STEPS)
		n_steps *= 2;
	ns_per_step = (double)took_ns / n_steps;
}

void
scene_draw_fog(uint64_t work_ns)
{
	/* Mesa waits for the window here. After glRectf() alone, it would in some later call. */
	glClear(GL_COLOR_BUFFER_BIT);
	draw_fog((GLint)MIN(1 + (double)work_ns / ns_per_step, INT32_MAX));
}

void
scene_draw_bar(uint64_t now_ns)
{
	float left = (float)(now_ns % SWEEP_NS) / SWEEP_NS * (2 - BAR_WIDTH) - 1;

	glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "bar");
	glColor3f(1, 0.75F, 0.2F);
	glRectf(left, -1, left + BAR_WIDTH, 1);
	glPopDebugGroup();
}
