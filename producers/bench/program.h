/* Shader programs, and the triangle that covers a target. */
#pragma once

#include <GLES3/gl3.h>
#include <stddef.h>

/* The attribute `position` has this location. */
#define POSITION 0

struct shader_text {
	const char *text;
	const char *origin; /* for messages */
	int n_added_lines;  /* before the origin's first */
};

/* Links them and uses the result. 0 after logging the compiler's messages, with origin and line. */
GLuint program_new(struct shader_text vertex, struct shader_text fragment);

/* Puts pairs of floats in a new buffer, as `position`. */
void program_set_positions(const GLfloat *positions, size_t size);

/* With these positions, three vertices cover the viewport. */
void program_set_cover(void);
