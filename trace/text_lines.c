#include "trace/text_lines.h"

#include <iconv.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"

#define LINE_LIMIT ((size_t)TEXT_LINE_LIMIT_KIB * 1024)
#define CHUNK_SIZE ((size_t)16 * 1024)

struct text_lines {
	struct trace_input input;
	bool has_ended, is_utf16, follows_cr;
	iconv_t converter;
	uint64_t number;

	size_t n_raw;
	char raw[CHUNK_SIZE];

	/* Room for the longest line, and for a chunk that grows in conversion. */
	size_t start, end;
	char text[LINE_LIMIT + 2 * CHUNK_SIZE];
};

static int
read_raw(struct text_lines *lines)
{
	ssize_t got = lines->input.read(lines->input.context, lines->raw + lines->n_raw,
					sizeof(lines->raw) - lines->n_raw);

	if (got < 0)
		return (int)got;
	lines->has_ended = got == 0;
	lines->n_raw += (size_t)got;
	return 0;
}

/* By its byte order mark or, without one, by the zero half of its first character. */
static const char *
utf16_name(const char *head)
{
	if (memcmp(head, "\xff\xfe", 2) == 0 || (head[0] && !head[1]))
		return "UTF-16LE";
	if (memcmp(head, "\xfe\xff", 2) == 0 || (!head[0] && head[1]))
		return "UTF-16BE";
	return NULL;
}

int
text_lines_new(struct trace_input input, struct text_lines **out)
{
	CLEANUP(text_lines_freep) struct text_lines *lines = calloc(1, sizeof(*lines));
	const char *encoding;

	if (!lines)
		return -ENOMEM;
	lines->input = input;
	while (lines->n_raw < 2 && !lines->has_ended) {
		int r = read_raw(lines);

		if (r < 0)
			return r;
	}
	encoding = lines->n_raw >= 2 ? utf16_name(lines->raw) : NULL;
	if (encoding) {
		lines->converter = iconv_open("UTF-8", encoding);
		if (lines->converter == (iconv_t)-1)
			return -errno;
		lines->is_utf16 = true;
	}
	*out = STEAL(lines);
	return 0;
}

void
text_lines_free(struct text_lines *lines)
{
	if (lines && lines->is_utf16)
		iconv_close(lines->converter);
	free(lines);
}

/* Moves what it can from `raw` to `text`. Half a character waits for its other half. */
static int
decode(struct text_lines *lines)
{
	char *from = lines->raw, *to = lines->text + lines->end;
	size_t room = sizeof(lines->text) - lines->end;

	if (!lines->is_utf16) {
		to = mempcpy(to, from, lines->n_raw);
		lines->n_raw = 0;
	} else if (iconv(lines->converter, &from, &lines->n_raw, &to, &room) == (size_t)-1) {
		/* The lines before the fault come first, so that it gets the right number. */
		if (errno == EILSEQ && from == lines->raw)
			return -EILSEQ;
		memmove(lines->raw, from, lines->n_raw);
	}
	lines->end = (size_t)(to - lines->text);
	return 0;
}

/* 1 if there is more text, or 0 at its end. */
static int
refill(struct text_lines *lines)
{
	size_t kept = lines->end - lines->start;

	memmove(lines->text, lines->text + lines->start, kept);
	lines->start = 0;
	lines->end = kept;
	for (;;) {
		int r = decode(lines);

		if (r < 0 || lines->end > kept || lines->has_ended)
			return r < 0 ? r : lines->end > kept;
		r = read_raw(lines);
		if (r < 0)
			return r;
	}
}

int
text_lines_next(struct text_lines *lines, struct text_line *out)
{
	size_t length = 0;
	bool has_end = false;

	out->number = ++lines->number;
	while (!has_end) {
		char c;

		if (length > LINE_LIMIT)
			return -EMSGSIZE;
		if (lines->start + length == lines->end) {
			int r = refill(lines);

			if (r < 0 || (r == 0 && length == 0))
				return r;
			if (r == 0)
				break;
		}
		c = lines->text[lines->start + length];
		if (c == '\n' && lines->follows_cr)
			lines->start++;
		else if (c == '\n' || c == '\r')
			has_end = true;
		else
			length++;
		lines->follows_cr = c == '\r';
	}
	out->text = lines->text + lines->start;
	out->length = length;
	out->has_end = has_end;
	lines->start += length + has_end;
	if (out->number == 1 && length >= strlen(UTF8_BOM) &&
	    memcmp(out->text, UTF8_BOM, strlen(UTF8_BOM)) == 0) {
		out->text += strlen(UTF8_BOM);
		out->length -= strlen(UTF8_BOM);
	}
	return 1;
}
