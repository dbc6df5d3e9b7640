#include "base/text.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static bool
is_continuation(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t
utf8_sequence_length(const char *text, size_t size)
{
	static const unsigned smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned code = size ? (unsigned char)text[0] : 0xff;
	size_t length = code >= 0xf0 ? 4 : code >= 0xe0 ? 3 : 2;

	if (code < 0x80)
		return 1;
	if (code < 0xc0 || code > 0xf4 || length > size)
		return 0;
	code &= 0xffU >> (length + 1);
	for (size_t i = 1; i < length; i++) {
		if (!is_continuation(text[i]))
			return 0;
		code = code << 6 | ((unsigned char)text[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

size_t
text_cut_length(const char *text, size_t limit)
{
	size_t length = strnlen(text, limit + 1);

	if (length <= limit)
		return length;
	length = limit;
	while (length > 0 && limit - length < 3 && is_continuation(text[length]))
		length--;
	return length;
}

void
text_copy(char *out, size_t size, const char *text)
{
	size_t length = text_cut_length(text, size - 1);

	memcpy(out, text, length);
	out[length] = '\0';
}

/* How much of the text is surely ASCII without a NUL, as nearly all is. */
static size_t
plain_length(const char *text, size_t length)
{
	uint64_t word, ones = UINT64_MAX / 0xff;
	size_t at = 0;

	for (; length - at >= sizeof(word); at += sizeof(word)) {
		memcpy(&word, text + at, sizeof(word));
		if (((word - ones) | word) & ones << 7)
			break;
	}
	while (at < length && (signed char)text[at] > 0)
		at++;
	return at;
}

void
text_make_utf8(char *text, size_t length)
{
	for (size_t at = plain_length(text, length); at < length;) {
		size_t step = text[at] ? utf8_sequence_length(text + at, length - at) : 0;

		if (step == 0)
			text[at++] = '?';
		at += step;
	}
}

/* U+202A to U+202E and U+2066 to U+2069, which reorder the rest of a line. */
static bool
is_bidi_control(const unsigned char *text)
{
	return text[0] == 0xe2 && ((text[1] == 0x80 && text[2] >= 0xaa && text[2] <= 0xae) ||
				   (text[1] == 0x81 && text[2] >= 0xa6 && text[2] <= 0xa9));
}

void
text_copy_utf8(char *out, size_t size, const char *text)
{
	text_copy(out, size, text);
	text_make_utf8(out, strlen(out));
}

void
text_make_printable(char *text)
{
	text_make_utf8(text, strlen(text));
	for (unsigned char *at = (unsigned char *)text; *at; at++) {
		if (*at < 0x20 || *at == 0x7f)
			*at = '?';
		else if (at[0] == 0xc2 && at[1] < 0xa0) /* the C1 controls */
			at[0] = at[1] = '?';
		else if (is_bidi_control(at))
			at[0] = at[1] = at[2] = '?';
	}
}

const char *
text_list_next(const char **cursor, size_t *length)
{
	const char *item = *cursor + strspn(*cursor, ", \t");
	size_t size = strcspn(item, ",");

	*cursor = item + size;
	while (size > 0 && (item[size - 1] == ' ' || item[size - 1] == '\t'))
		size--;
	*length = size;
	return size ? item : NULL;
}

bool
text_has_word(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = list; at && length && (at = strstr(at, word)); at += length)
		if ((at == list || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
			return true;
	return false;
}

bool
text_matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

bool
text_list_matches(const char *list, const char *name)
{
	char pattern[256];
	const char *item;
	size_t length;

	while (list && (item = text_list_next(&list, &length))) {
		snprintf(pattern, sizeof(pattern), "%.*s", (int)length, item);
		if (text_matches(pattern, name))
			return true;
	}
	return false;
}
