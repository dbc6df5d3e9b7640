#include "cli/html/page.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "base/macros.h"

#define DATA_MARK "@DATA@"
/* Higher levels take several times as long on columns of noise, to save a few percent. */
#define DEFLATE_LEVEL 4

static bool
open_part(struct page_part *part)
{
	part->stream = open_memstream(&part->bytes, &part->size);
	return part->stream;
}

static bool
is_whole(struct page_part *part)
{
	return fflush(part->stream) == 0 && !ferror(part->stream);
}

static void
close_part(struct page_part *part)
{
	if (part->stream)
		fclose(part->stream);
	free(part->bytes);
}

int
page_init(struct page *page)
{
	if (!open_part(&page->text) || !open_part(&page->data) || !open_part(&page->columns))
		return -ENOMEM;
	page->json = json_document_new(page->data.stream);
	if (!page->json)
		return -ENOMEM;
	json_begin_object(page->json, NULL);
	json_add_string(page->json, "version", PACKAGE_VERSION);
	return 0;
}

void
page_deinit(struct page *page)
{
	json_document_free(page->json);
	close_part(&page->text);
	close_part(&page->data);
	close_part(&page->columns);
}

static void
write_base64(const uint8_t *bytes, size_t size, FILE *out)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t length = MIN(size - at, 3);
		uint32_t bits = 0;

		for (size_t i = 0; i < length; i++)
			bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(i <= length ? digits[bits >> (18 - 6 * i) & 63] : '=', out);
	}
}

/* As base64, no name in it can end the element. */
static int
write_packed(const char *id, const struct page_part *part, FILE *out)
{
	uLongf size = compressBound(part->size);
	autofree uint8_t *packed = malloc(size);

	if (!packed ||
	    compress2(packed, &size, (const Bytef *)part->bytes, part->size, DEFLATE_LEVEL) != Z_OK)
		return -ENOMEM;
	fprintf(out, "<script type=\"application/octet-stream\" id=\"%s\">", id);
	write_base64(packed, size, out);
	fputs("</script>\n", out);
	return 0;
}

static void
write_text(const struct page_part *part, FILE *out)
{
	fputs("<noscript><p>Allow scripts to see the plots.</p><pre>\n", out);
	for (size_t i = 0; i < part->size; i++) {
		if (part->bytes[i] == '<' || part->bytes[i] == '&')
			fputs(part->bytes[i] == '<' ? "&lt;" : "&amp;", out);
		else
			putc_unlocked(part->bytes[i], out);
	}
	fputs("</pre></noscript>\n", out);
}

int
page_write(struct page *page, const char *frame, FILE *out)
{
	const char *mark = strstr(frame, DATA_MARK);

	json_end_object(page->json);
	if (json_document_status(page->json) < 0 || !is_whole(&page->text) ||
	    !is_whole(&page->data) || !is_whole(&page->columns))
		return -ENOMEM;
	fwrite(frame, 1, (size_t)(mark - frame), out);
	write_text(&page->text, out);
	if (write_packed("data", &page->data, out) < 0 ||
	    write_packed("columns", &page->columns, out) < 0)
		return -ENOMEM;
	fputs(mark + strlen(DATA_MARK), out);
	return 0;
}
