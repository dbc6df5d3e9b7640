/* Handling of text that somebody else chose. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The byte order mark, which some editors put at the start of a file. */
#define UTF8_BOM "\xef\xbb\xbf"

/* The length of the valid UTF-8 sequence at `text`, or 0 if there is none within `size`. */
size_t utf8_sequence_length(const char *text, size_t size);

/* The length of `text`, cut to at most `limit` bytes without splitting a character. */
size_t text_cut_length(const char *text, size_t limit);

/* Copies `text` into `out`, cut as above and always terminated. */
void text_copy(char *out, size_t size, const char *text);

/* Replaces NULs and bytes that are not UTF-8 with '?', in place. */
void text_make_utf8(char *text, size_t length);

/* text_copy(), and then that. */
void text_copy_utf8(char *out, size_t size, const char *text);

/* As text_make_utf8(), and control characters too: the result is safe on a terminal. */
void text_make_printable(char *text);

/*
 * Steps through a comma-separated list, without spaces around items and skipping empty ones.
 * Returns the next item, which is not terminated, or NULL at the end.
 */
const char *text_list_next(const char **cursor, size_t *length);

/* Whether `pattern` is the name, or a shell pattern for it. */
bool text_matches(const char *pattern, const char *name);

/* The same for any item of such a list, which may be NULL. */
bool text_list_matches(const char *list, const char *name);

static inline const char *
text_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* FNV-1a: for tables whose keys are short, and whose collisions cost little. */
static inline uint32_t
text_hash(const char *text, size_t length)
{
	uint32_t hash = 2166136261U;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (unsigned char)text[i]) * 16777619U;
	return hash;
}

/* In a list with spaces between its words, as of GL extensions. The list may be NULL. */
bool text_has_word(const char *list, const char *word);
