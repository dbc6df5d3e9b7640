#include "cli/input_format.h"

#include <string.h>

#include "base/text.h"
#include "trace/ring/format.h"

/* A packet of up to 127 bytes is within this. A longer one's size has a control character. */
#define FIRST_PACKET_SIZE 160
#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const struct {
	const char *magic;
	size_t size;
	const char *what;
} other_formats[] = {
	{ MAGIC("\x1f\x8b"), "gzipped twice (unpack it once with gunzip)" },
	{ MAGIC("PK\x03\x04"), "a zip archive or a spreadsheet (unzip it, or save it as CSV)" },
	{ MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd (unpack it with unzstd)" },
	{ MAGIC("\xfd\x37zXZ"), "compressed with xz (unpack it with unxz)" },
	{ MAGIC("BZh9"), "compressed with bzip2 (unpack it with bunzip2)" },
	{ MAGIC("\x89PNG"), "a PNG image" },
	{ MAGIC("\xff\xd8\xff"), "a JPEG image" },
	{ MAGIC("%PDF-"), "a PDF document" },
	{ MAGIC("\177ELF"), "a program (to trace one, use `judder record -- PROGRAM`)" },
	{ MAGIC("\x10\x00\x04\x46\x78\x54\x16\x00"),
	  "a binary Fuchsia trace (turn it into JSON with trace2json)" },
	{ MAGIC(RING_MAGIC), "one of judderd's rings (save a trace of it with `judder snapshot`)" },
	{ MAGIC("PERFILE2"), "a perf recording" },
	{ MAGIC("\x17\x08\x44tracing"), "a trace-cmd recording" },
	{ MAGIC("# tracer:"), "ftrace's text output" },
};

static bool
starts_with(const char *at, const char *end, const char *prefix, size_t size)
{
	return (size_t)(end - at) >= size && memcmp(at, prefix, size) == 0;
}

static bool
is_space(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static const char *
skip_space(const char *at, const char *end)
{
	while (at < end && is_space(*at))
		at++;
	return at;
}

static bool
is_binary(const char *head, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if ((unsigned char)head[i] < ' ' && !is_space(head[i]))
			return true;
	return false;
}

/* A packet's tag is a newline, and its size may be a bracket, but its fields are not text. */
static bool
is_perfetto(const char *head, size_t size)
{
	return size > 0 && head[0] == '\n' && is_binary(head, MIN(size, FIRST_PACKET_SIZE));
}

bool
input_head_is_enough(const char *head, size_t size)
{
	return size == INPUT_HEAD_SIZE || is_perfetto(head, size);
}

/* Looks past the bracket too, since a log's title may begin with one. */
static bool
is_json(const char *at, const char *end)
{
	const char *next = skip_space(at + 1, end);

	if (*at != '{' && *at != '[')
		return false;
	return next == end || (*next && strchr(*at == '{' ? "\"}" : "{[]\"-0123456789", *next));
}

static enum input_format
kind_of_json(const char *at, const char *end)
{
	const char *key = at < end && *at == '{' ? skip_space(at + 1, end) : end;

	if (starts_with(key, end, MAGIC("\"metrics\"")) ||
	    starts_with(key, end, MAGIC("\"counters\"")))
		return INPUT_REPORT;
	return starts_with(key, end, MAGIC("\"benchmarks\"")) ? INPUT_BENCHMARKS : INPUT_JSON;
}

/* With a byte order mark, or else Latin letters: every other byte is 0. */
static bool
is_utf16(const char *head, size_t size)
{
	if (starts_with(head, head + size, MAGIC("\xff\xfe")) ||
	    starts_with(head, head + size, MAGIC("\xfe\xff")))
		return true;
	for (size_t i = 0; i < 16; i += 2)
		if (size < 16 || (head[i] == 0) == (head[i + 1] == 0) || !head[i] != !head[0])
			return false;
	return true;
}

static bool
is_utf16_json(const char *head, size_t size)
{
	char narrow[32];
	size_t length = 0;

	for (size_t i = 0; i < size && length < sizeof(narrow); i++)
		if ((unsigned char)head[i] > ' ' && (unsigned char)head[i] < 0xfe)
			narrow[length++] = head[i];
	return length > 0 && is_json(narrow, narrow + length);
}

static const char *
recognise_text(const char *head, size_t size, enum input_format *out)
{
	const char *end = head + size;
	const char *at = skip_space(
		starts_with(head, end, MAGIC(UTF8_BOM)) ? head + strlen(UTF8_BOM) : head, end);

	if (at == end && size < INPUT_HEAD_SIZE)
		return size == 0 ? "empty" : "blank";
	if (at == end || is_json(at, end))
		*out = kind_of_json(at, end);
	else if (*at == '<' && at + 1 < end && at[1] && strchr("!?hH", at[1]))
		return "an HTML or XML page (if it was downloaded, fetch the raw file)";
	else if (starts_with(at, end, MAGIC("version https://git-lfs")))
		return "a Git LFS pointer (fetch the file with `git lfs pull`)";
	/* A log may have been cut by a crash, which leaves zeros after it. */
	else if (is_binary(head, MIN(size, 64)))
		return "binary data of an unknown kind";
	else
		*out = INPUT_TEXT;
	return NULL;
}

const char *
input_recognise(const char *head, size_t size, enum input_format *out)
{
	if (is_perfetto(head, size)) {
		*out = INPUT_PERFETTO;
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(other_formats); i++)
		if (starts_with(head, head + size, other_formats[i].magic, other_formats[i].size))
			return other_formats[i].what;
	if (starts_with(head + MIN(size, 257), head + size, MAGIC("ustar")) && is_binary(head, 257))
		return "a tar archive (unpack it with tar)";
	if (!is_utf16(head, size))
		return recognise_text(head, size, out);
	if (is_utf16_json(head, size))
		return "JSON in UTF-16 (recode it with `iconv -f UTF-16 -t UTF-8`)";
	*out = INPUT_TEXT;
	return NULL;
}
