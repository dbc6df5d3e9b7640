#include "producers/bench/user_shader.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "producers/bench/program.h"

#define MAX_BYTES MIB
#define PRECISION "precision mediump float;"

struct glsl_version {
	long number; /* 0 if it names none */
	bool is_es;
};

char *
user_shader_read(const char *path)
{
	autofree char *text = calloc(1, MAX_BYTES + 1);
	ssize_t size = text ? read_file(path, text, MAX_BYTES + 1) : -ENOMEM;

	if (size < 0) {
		log_error("cannot read %s: %s", path, strerror((int)-size));
		return NULL;
	}
	if (size == 0 || size > (ssize_t)MAX_BYTES || memchr(text, '\0', (size_t)size)) {
		log_error("%s is no shader: that is GLSL text, of 1 byte to 1 MiB", path);
		return NULL;
	}
	if (strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) == 0)
		memset(text, ' ', strlen(UTF8_BOM));
	return STEAL(text);
}

static const char *
after_comments(const char *text)
{
	for (text += strspn(text, " \t\r\n"); text[0] == '/' && text[1] && strchr("/*", text[1]);
	     text += strspn(text, " \t\r\n")) {
		const char *close = text[1] == '/' ? "\n" : "*/", *found = strstr(text + 2, close);

		text = found ? found + strlen(close) : "";
	}
	return text;
}

/* Only comments may come before it. */
static struct glsl_version
version_of(const char *text)
{
	struct glsl_version version = { 0, true };
	char *end;

	text = after_comments(text);
	if (text[0] != '#')
		return version;
	text += 1 + strspn(text + 1, " \t");
	if (strncmp(text, "version", strlen("version")) != 0)
		return version;
	version.number = strtol(text + strlen("version"), &end, 10);
	version.is_es = version.number == 100 || strncmp(end + strspn(end, " \t"), "es", 2) == 0;
	return version;
}

bool
user_shader_wants_desktop(const char *text)
{
	return !version_of(text).is_es;
}

/* No statement may come before an #extension. This is past the directives that open the text. */
static const char *
first_statement(const char *text)
{
	for (text = after_comments(text); text[0] == '#';)
		text = after_comments(strchrnul(text, '\n'));
	return text;
}

/* It gets a line of its own where it can, so that the compiler's columns stay true. */
static char *
with_precision(const char *text, int *n_added_lines)
{
	bool has_extension = strstr(text, "#extension");
	const char *rest = has_extension ? first_statement(text) : text;
	char *whole;

	*n_added_lines = !has_extension;
	return asprintf(&whole, "%.*s" PRECISION "%c%s", (int)(rest - text), text,
			has_extension ? ' ' : '\n', rest) < 0
		       ? NULL
		       : whole;
}

int
user_shader_set_up(const char *text, const char *path, const struct judder_bench_target *target)
{
	struct glsl_version version = version_of(text);
	bool is_modern = version.number >= 130;
	int n_added_lines = 0;
	autofree char *fragment =
		version.number ? strdup(text) : with_precision(text, &n_added_lines);
	char vertex[256];
	GLuint program;

	snprintf(vertex, sizeof(vertex),
		 "#version %ld%s\n%s vec2 position; %s vec2 uv;"
		 "void main() { uv = position * 0.5 + 0.5; gl_Position = vec4(position, 0, 1); }",
		 version.number ?: 100, is_modern && version.is_es ? " es" : "",
		 is_modern ? "in" : "attribute", is_modern ? "out" : "varying");
	if (!fragment) {
		log_error("cannot compile %s: %s", path, strerror(ENOMEM));
		return -ENOMEM;
	}
	program = program_new((struct shader_text){ vertex, "judder's vertex shader", 0 },
			      (struct shader_text){ fragment, path, n_added_lines });
	if (!program)
		return -EINVAL;
	program_set_cover();
	glUniform2f(glGetUniformLocation(program, "resolution"), (GLfloat)target->width,
		    (GLfloat)target->height);
	if (glGetError() == GL_INVALID_OPERATION) {
		log_error("%s must declare resolution as a vec2, or not at all", path);
		return -EINVAL;
	}
	/* This changes no pixel, and keeps a GPU from skipping the loops that later ones cover. */
	glEnable(GL_BLEND);
	glBlendColor(0, 0, 0, 1);
	glBlendFunc(GL_CONSTANT_ALPHA, GL_ONE_MINUS_CONSTANT_ALPHA);
	return 0;
}

void
user_shader_draw(void *unused)
{
	glDrawArrays(GL_TRIANGLES, 0, 3);
}
