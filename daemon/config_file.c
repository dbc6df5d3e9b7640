/*
 * inih parses keys, values and comments. We hand it the lines, because it would split a long one
 * in two, and we take the section headers, because it cuts them at 49 bytes and does not report a
 * section without keys.
 */
#include "daemon/config_file.h"

#include <ini.h>
#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"

#define BLANKS " \t"
#define NO_BREAK_SPACE "\xc2\xa0"

static char comment_marks[] = CONFIG_COMMENT_MARKS;

void
config_file_error(struct config_file *file, const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log_error("%s:%u: %s", file->path, file->line, message);
	file->n_errors++;
}

static char *
trim(char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	length = strlen(text);
	while (length > 0 && strchr(BLANKS, text[length - 1]))
		length--;
	text[length] = '\0';
	return text;
}

static void
parse_section_header(struct config_file *file, char *header)
{
	char *end = header + strcspn(header, "]"), *kind, *name;

	if (*end == '\0') {
		config_file_error(file, "the section's header lacks its ']'");
	} else {
		const char *rest = trim(end + 1);

		if (*rest && !strchr(comment_marks, *rest))
			config_file_error(file, "'%.80s' needs a line of its own", rest);
	}
	*end = '\0';
	kind = trim(header + 1);
	name = kind + strcspn(kind, BLANKS);
	if (*name)
		*name++ = '\0';
	file->on_section(file, kind, trim(name));
}

/* The next byte, with CRLF and a lone CR as LF. */
static int
next_byte(FILE *stream)
{
	int byte = getc(stream);

	if (byte != '\r')
		return byte;
	byte = getc(stream);
	if (byte != '\n')
		ungetc(byte, stream);
	return '\n';
}

/* False at the end of the file, or where the rest of it cannot be made sense of. */
static bool
read_line(struct config_file *file, char *line, size_t size)
{
	size_t length = 0;
	int byte;

	file->line++;
	while ((byte = next_byte(file->stream)) != EOF && byte != '\n') {
		if (byte == '\0') {
			config_file_error(file, "the file is UTF-16 or not text: save it as UTF-8");
			return false;
		}
		if (length == MIN(size - 1, CONFIG_LINE_MAX)) {
			config_file_error(file, "the line is longer than %zu bytes", length);
			return false;
		}
		line[length++] = (char)byte;
	}
	line[length] = '\0';
	return !ferror(file->stream) && (byte != EOF || length > 0);
}

static char *
line_for_inih(char *line, int size, void *data)
{
	struct config_file *file = data;
	char *text = line;

	if (!read_line(file, line, (size_t)size))
		return NULL;
	/* On any line: files get joined with cat. */
	if (strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) == 0)
		text += strlen(UTF8_BOM);
	/* They come with text that was copied from a web page. */
	for (char *at = text; (at = strstr(at, NO_BREAK_SPACE));)
		memset(at, ' ', strlen(NO_BREAK_SPACE));
	text = trim(text);
	if (*text == '[') {
		parse_section_header(file, text);
		*text = '\0';
	}
	return memmove(line, text, strlen(text) + 1);
}

static int
key_from_inih(void *data, const char *section, const char *key, const char *value)
{
	struct config_file *file = data;

	if (value)
		file->on_key(file, key, value);
	else
		config_file_error(file, "'%.80s' is neither 'key = value' nor '[section]'", key);
	return 1;
}

void
config_file_read(struct config_file *file, const char *path)
{
	autofclose FILE *stream = fopen(path, "re");

	ini_max_line = CONFIG_LINE_MAX + 1;
	ini_allow_multiline = false;
	ini_allow_no_value = true;
	ini_inline_comment_prefixes = comment_marks;

	file->path = path;
	file->line = 0;
	file->stream = stream;
	if (!stream || ini_parse_stream(line_for_inih, file, key_from_inih, file) != 0 ||
	    ferror(stream)) {
		log_error("cannot read %s: %m", path);
		file->n_errors++;
	}
	file->stream = NULL;
}
