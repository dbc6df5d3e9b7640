#include "producers/bench/built_in.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "producers/bench/program.h"
#include "producers/bench/target.h"

#define TEXTURE_SIDE 1024
/* Texels a loop. They are odd, so that no place comes again soon. */
#define SHIFT_X 397
#define SHIFT_Y 633
#define DRAWS_PER_SIDE 32
#define MESH_SIDE 255 /* cells; its vertices then have 16-bit indexes */
#define MESH_INDEXES (6 * MESH_SIDE * MESH_SIDE)

/* A mediump can have 11 bits, which is too few for a place in a texture. */
#define PRECISIONS                                                            \
	"#ifdef GL_FRAGMENT_PRECISION_HIGH\n#define COORDINATES highp vec2\n" \
	"#else\n#define COORDINATES vec2\n#endif\nprecision mediump float;"

/* Each loop covers the last one's pixels, but a GPU cannot skip a shader that may discard. */
#define FRAGMENT(declarations, value)                                          \
	PRECISIONS "varying COORDINATES uv; uniform float never;" declarations \
		   "void main() { if (never > 0.5) discard; gl_FragColor = " value "; }"

#define VERTEX(declarations, place)                              \
	"attribute vec2 position; varying vec2 uv;" declarations \
	"void main() { uv = position * 0.5 + 0.5; gl_Position = " place "; }"

#define PLAIN_VERTEX VERTEX("", "vec4(position, 0.0, 1.0)")
#define SHIFTING_VERTEX                                                 \
	"attribute vec2 position; varying vec2 uv; uniform vec2 place;" \
	"void main() { uv = position * 0.5 + 0.5 + place; gl_Position = vec4(position, 0, 1); }"

/* Its GL objects end with the context. */
struct scene {
	const struct judder_bench_target *target;
	GLuint program;
	GLint place, colour;
	GLuint source, across, across_framebuffer;
	unsigned n_loops;
	uint8_t pixels[];
};

/* Red, green, blue and white quarters, from the bottom left, with a grain that defeats compression.
 */
static void
paint(uint8_t *pixels)
{
	static const uint8_t quarters[4][3] = {
		{ 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 }, { 1, 1, 1 }
	};

	for (uint32_t i = 0; i < TEXTURE_SIDE * TEXTURE_SIDE; i++) {
		const uint8_t *quarter = quarters[i % TEXTURE_SIDE / (TEXTURE_SIDE / 2) +
						  2 * (i / TEXTURE_SIDE / (TEXTURE_SIDE / 2))];

		for (int channel = 0; channel < 3; channel++)
			*pixels++ = (uint8_t)(240 * quarter[channel] +
					      (i * 2654435761U >> (16 + 4 * channel) & 15));
		*pixels++ = UINT8_MAX;
	}
}

static struct scene *
scene_new(const struct judder_bench_target *target, void **state, bool has_pixels,
	  const char *vertex, const char *fragment)
{
	struct scene *scene =
		calloc(1, sizeof(*scene) + (has_pixels ? 4 * TEXTURE_SIDE * TEXTURE_SIDE : 0));

	if (!scene) {
		log_error("cannot set up the workload: %s", strerror(ENOMEM));
		return NULL;
	}
	scene->target = target;
	scene->program = program_new((struct shader_text){ vertex, "a built-in shader", 0 },
				     (struct shader_text){ fragment, "a built-in shader", 0 });
	if (!scene->program) {
		free(scene);
		return NULL;
	}
	scene->place = glGetUniformLocation(scene->program, "place");
	scene->colour = glGetUniformLocation(scene->program, "colour");
	program_set_cover();
	if (has_pixels) {
		paint(scene->pixels);
		scene->source = texture_new(TEXTURE_SIDE, TEXTURE_SIDE, scene->pixels);
	}
	*state = scene;
	return scene;
}

static void
draw_cover(void *state)
{
	glDrawArrays(GL_TRIANGLES, 0, 3);
}

static int
set_up_fill(const struct judder_bench_target *target, void **state)
{
	return !scene_new(target, state, false, PLAIN_VERTEX,
			  FRAGMENT("", "vec4(0.2, 0.4, 0.8, 1.0)"));
}

static int
set_up_blend(const struct judder_bench_target *target, void **state)
{
	glEnable(GL_BLEND);
	glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
	return !scene_new(target, state, false, PLAIN_VERTEX,
			  FRAGMENT("", "vec4(1.0, 0.5, 0.0, 0.1)"));
}

static int
set_up_texture(const struct judder_bench_target *target, void **state)
{
	if (!scene_new(target, state, true, SHIFTING_VERTEX,
		       FRAGMENT("uniform sampler2D image;", "texture2D(image, uv)")))
		return -1;
	glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_REPEAT);
	glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_REPEAT);
	return 0;
}

/*
 * A tiling GPU draws all of a frame's loops in one tile before the next. If the texture stood
 * still, only the first would read memory, and the others its cache.
 */
static void
draw_texture(void *state)
{
	struct scene *scene = state;
	unsigned loop = scene->n_loops++;

	glUniform2f(scene->place, (GLfloat)(loop * SHIFT_X % TEXTURE_SIDE) / TEXTURE_SIDE,
		    (GLfloat)(loop * SHIFT_Y % TEXTURE_SIDE) / TEXTURE_SIDE);
	draw_cover(state);
}

/* Only a corner shows the texture, so that the time is the upload's. It starts black. */
static int
set_up_upload(const struct judder_bench_target *target, void **state)
{
	if (set_up_texture(target, state) != 0)
		return -1;
	texture_new(TEXTURE_SIDE, TEXTURE_SIDE, NULL);
	glViewport(0, 0, 32, 32);
	return 0;
}

static void
draw_upload(void *state)
{
	struct scene *scene = state;

	scene->pixels[0] = (uint8_t)scene->n_loops++;
	glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, TEXTURE_SIDE, TEXTURE_SIDE, GL_RGBA,
			GL_UNSIGNED_BYTE, scene->pixels);
	draw_cover(state);
}

/* Each is 8 pixels a side, whatever the target's size. */
static int
set_up_small_draws(const struct judder_bench_target *target, void **state)
{
	GLfloat x = 8.0F / (GLfloat)target->width, y = 8.0F / (GLfloat)target->height;
	const GLfloat square[] = { -x, -y, x, -y, -x, y, x, y };

	if (!scene_new(target, state, false,
		       VERTEX("uniform vec2 place;", "vec4(position + place, 0.0, 1.0)"),
		       FRAGMENT("uniform vec4 colour;", "colour")))
		return -1;
	program_set_positions(square, sizeof(square));
	return 0;
}

static void
draw_small(void *state)
{
	const struct scene *scene = state;

	for (int row = 0; row < DRAWS_PER_SIDE; row++) {
		for (int column = 0; column < DRAWS_PER_SIDE; column++) {
			GLfloat x = ((GLfloat)column + 0.5F) / DRAWS_PER_SIDE;
			GLfloat y = ((GLfloat)row + 0.5F) / DRAWS_PER_SIDE;

			glUniform2f(scene->place, 2 * x - 1, 2 * y - 1);
			glUniform4f(scene->colour, x, y, 1, 1);
			glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
		}
	}
}

static void
make_mesh(GLfloat *positions, GLushort *indexes)
{
	static const int corners[] = { 0, 1, MESH_SIDE + 1, 1, MESH_SIDE + 2, MESH_SIDE + 1 };

	for (int row = 0; row <= MESH_SIDE; row++) {
		for (int column = 0; column <= MESH_SIDE; column++) {
			*positions++ = 2 * (GLfloat)column / MESH_SIDE - 1;
			*positions++ = 2 * (GLfloat)row / MESH_SIDE - 1;
			for (int i = 0; i < 6 && row < MESH_SIDE && column < MESH_SIDE; i++)
				*indexes++ =
					(GLushort)(row * (MESH_SIDE + 1) + column + corners[i]);
		}
	}
}

/* A rippled sheet over the middle quarter of the target. */
static int
set_up_geometry(const struct judder_bench_target *target, void **state)
{
	size_t positions_size = sizeof(GLfloat) * 2 * (MESH_SIDE + 1) * (MESH_SIDE + 1);
	autofree GLfloat *positions = malloc(positions_size);
	autofree GLushort *indexes = calloc(MESH_INDEXES, sizeof(*indexes));
	GLuint buffer;

	if (!positions || !indexes ||
	    !scene_new(
		    target, state, false,
		    VERTEX("", "vec4(position * 0.5 + 0.01 * sin(20.0 * position.yx), 0.0, 1.0)"),
		    FRAGMENT("", "vec4(uv, 0.5, 1.0)")))
		return -1;
	make_mesh(positions, indexes);
	program_set_positions(positions, positions_size);
	glGenBuffers(1, &buffer);
	glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, buffer);
	glBufferData(GL_ELEMENT_ARRAY_BUFFER, MESH_INDEXES * sizeof(*indexes), indexes,
		     GL_STATIC_DRAW);
	return 0;
}

static void
draw_geometry(void *state)
{
	glDrawElements(GL_TRIANGLES, MESH_INDEXES, GL_UNSIGNED_SHORT, NULL);
}

/* Nine binomial weights, in five filtered reads. `place` is the step between two texels. */
#define BLUR_PAIR(distance, weight)                                                         \
	" + (texture2D(image, uv + " distance " * place) + texture2D(image, uv - " distance \
	" * place)) * " weight
#define BLUR                                                                               \
	"texture2D(image, uv) * (70.0 / 256.0)" BLUR_PAIR("(4.0 / 3.0)", "(84.0 / 256.0)") \
		BLUR_PAIR("(28.0 / 9.0)", "(9.0 / 256.0)")

static int
half_of(int side)
{
	return (side + 1) / 2;
}

static int
set_up_blur(const struct judder_bench_target *target, void **state)
{
	struct scene *scene =
		scene_new(target, state, true, PLAIN_VERTEX,
			  FRAGMENT("uniform sampler2D image; uniform COORDINATES place;", BLUR));

	if (!scene)
		return -1;
	scene->across = texture_new(half_of(target->width), half_of(target->height), NULL);
	scene->across_framebuffer = framebuffer_of(scene->across);
	return 0;
}

/* Across into half the size, and then up and down into the target. */
static void
draw_blur(void *state)
{
	const struct scene *scene = state;
	int width = half_of(scene->target->width), height = half_of(scene->target->height);

	glBindFramebuffer(GL_FRAMEBUFFER, scene->across_framebuffer);
	glBindTexture(GL_TEXTURE_2D, scene->source);
	glViewport(0, 0, width, height);
	glUniform2f(scene->place, 1.0F / (GLfloat)width, 0);
	draw_cover(state);
	glBindFramebuffer(GL_FRAMEBUFFER, scene->target->framebuffer);
	glBindTexture(GL_TEXTURE_2D, scene->across);
	glViewport(0, 0, scene->target->width, scene->target->height);
	glUniform2f(scene->place, 0, 1.0F / (GLfloat)height);
	draw_cover(state);
}

const struct built_in built_ins[] = {
	{ "fill", "one colour over the target", { set_up_fill, draw_cover, free } },
	{ "blend", "a translucent layer over the target", { set_up_blend, draw_cover, free } },
	{ "texture_sample",
	  "a filtered 1024x1024 texture over the target",
	  { set_up_texture, draw_texture, free } },
	{ "texture_upload",
	  "a 4 MiB texture replaced, and then used",
	  { set_up_upload, draw_upload, free } },
	{ "small_draws",
	  "1,024 squares of 8 pixels, each with its own call and uniforms",
	  { set_up_small_draws, draw_small, free } },
	{ "geometry",
	  "a mesh of 130,050 small triangles",
	  { set_up_geometry, draw_geometry, free } },
	{ "blur",
	  "a two-pass Gaussian blur through half the size, as behind a panel",
	  { set_up_blur, draw_blur, free } },
	{ NULL, NULL, { NULL, NULL, NULL } },
};

const struct built_in *
built_in_find(const char *name)
{
	const struct built_in *built_in = built_ins;

	while (built_in->name && strcmp(built_in->name, name) != 0)
		built_in++;
	return built_in->name ? built_in : NULL;
}
