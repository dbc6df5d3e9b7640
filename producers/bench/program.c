#include "producers/bench/program.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"

#define LOG_BYTES 16384

/* Drivers start a message with "0:12(5): ", "0:12: ", "0(12) : " or "ERROR: 0:12: ". */
static void
log_compiler_line(const struct shader_text *shader, const char *line)
{
	const char *place = line + strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ: "), *text;
	long number, column = 0;
	char *end;

	if (place[0] != '0' || (place[1] != ':' && place[1] != '(') ||
	    !isdigit((unsigned char)place[2])) {
		log_info("%s: %s", shader->origin, line);
		return;
	}
	number = strtol(place + 2, &end, 10) - shader->n_added_lines;
	if (*end == '(')
		column = strtol(end + 1, &end, 10);
	text = end + strspn(end, "): ");
	if (column > 0)
		log_info("%s:%ld:%ld: %.*s%s", shader->origin, number, column, (int)(place - line),
			 line, text);
	else
		log_info("%s:%ld: %.*s%s", shader->origin, number, (int)(place - line), line, text);
}

static void
log_failure(const struct shader_text *shader, const char *step, char *messages)
{
	char *cursor;

	log_error("%s does not %s", shader->origin, step);
	for (const char *line = strtok_r(messages, "\r\n", &cursor); line;
	     line = strtok_r(NULL, "\r\n", &cursor))
		log_compiler_line(shader, line);
}

static bool
attach(GLuint program, GLenum type, const struct shader_text *text)
{
	GLuint shader = glCreateShader(type);
	char messages[LOG_BYTES] = "";
	GLint is_compiled = 0;

	glShaderSource(shader, 1, &text->text, NULL);
	glCompileShader(shader);
	glAttachShader(program, shader);
	glGetShaderiv(shader, GL_COMPILE_STATUS, &is_compiled);
	if (!is_compiled) {
		glGetShaderInfoLog(shader, sizeof(messages), NULL, messages);
		log_failure(text, "compile", messages);
	}
	return is_compiled;
}

GLuint
program_new(struct shader_text vertex, struct shader_text fragment)
{
	GLuint program = glCreateProgram();
	char messages[LOG_BYTES] = "";
	GLint is_linked = 0;

	if (!attach(program, GL_FRAGMENT_SHADER, &fragment) ||
	    !attach(program, GL_VERTEX_SHADER, &vertex))
		return 0;
	glBindAttribLocation(program, POSITION, "position");
	glLinkProgram(program);
	glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
	if (!is_linked) {
		glGetProgramInfoLog(program, sizeof(messages), NULL, messages);
		log_failure(&fragment, "link", messages);
		return 0;
	}
	glUseProgram(program);
	return program;
}

void
program_set_positions(const GLfloat *positions, size_t size)
{
	GLuint buffer;

	glGenBuffers(1, &buffer);
	glBindBuffer(GL_ARRAY_BUFFER, buffer);
	glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)size, positions, GL_STATIC_DRAW);
	glVertexAttribPointer(POSITION, 2, GL_FLOAT, GL_FALSE, 0, NULL);
	glEnableVertexAttribArray(POSITION);
}

void
program_set_cover(void)
{
	static const GLfloat corners[] = { -1, -1, 3, -1, -1, 3 };

	program_set_positions(corners, sizeof(corners));
}
