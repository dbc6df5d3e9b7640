/* By pread() and not mmap(): a bad sector or a hole in a full filesystem would raise SIGBUS. */
#include "daemon/recovery/ring_file.h"

#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/clock.h"
#include "daemon/ring.h"

#define PAGE_HEAD_BYTES offsetof(struct ring_page, bytes)

static bool
read_at(int fd, void *out, size_t size, uint32_t page, size_t offset)
{
	return pread(fd, out, size, (off_t)page * RING_PAGE_BYTES + (off_t)offset) == (ssize_t)size;
}

/* After the header, and with one that is there in part. */
static uint32_t
count_pages(const struct stat *status)
{
	return (uint32_t)(MIN((uint64_t)MAX(status->st_size - 1, 0), SESSION_BUFFER_MAX) /
			  RING_PAGE_BYTES);
}

/* A header may have neither a checksum nor a start, and is then judged by its sizes. */
static bool
header_is_sound(const struct ring_file_header *header)
{
	if (header->checksum || header->started_boottime_ns)
		return header->checksum == ring_header_checksum(header);
	return header->page_bytes == RING_PAGE_BYTES &&
	       header->n_pages <= SESSION_BUFFER_MAX / RING_PAGE_BYTES;
}

static int
read_header(struct ring_file *file, struct problem *problem)
{
	struct ring_file_header header;

	/* The pages say what they are, so they are worth reading without it. */
	if (!read_at(file->fd, &header, sizeof(header), 0, 0) ||
	    memcmp(header.magic, RING_MAGIC, sizeof(header.magic)) != 0)
		return 0;
	if (header.version != RING_VERSION)
		return problem_set(problem, -EBADMSG,
				   "it has format %u, and this judderd reads format %d",
				   header.version, RING_VERSION);
	if (header_is_sound(&header))
		file->header = header;
	return 0;
}

static int
by_place(const void *a, const void *b)
{
	const struct page_entry *left = a, *right = b;

	return COMPARE(left->chunk_id, right->chunk_id) ?: COMPARE(left->index, right->index);
}

int
ring_file_open(struct ring_file *file, int fd, struct problem *problem)
{
	struct stat status;
	uint32_t n_pages;
	int r;

	*file = (struct ring_file){ .fd = fd };
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return problem_set(problem, -EBADMSG, "it is not a regular file");
	r = read_header(file, problem);
	if (r < 0)
		return r;
	n_pages = count_pages(&status);
	file->n_pages_cut = file->header.n_pages - MIN(n_pages, file->header.n_pages);
	file->modified_ns = (uint64_t)MAX(status.st_mtim.tv_sec, 0) * NS_PER_S +
			    (uint64_t)status.st_mtim.tv_nsec;

	for (uint32_t number = 1; number <= n_pages; number++) {
		struct ring_page page;

		if (!read_at(fd, &page, PAGE_HEAD_BYTES, number, 0))
			file->n_pages_damaged++;
		else if (page.chunk_id &&
			 ARRAY_APPEND(&file->pages, (struct page_entry){ page.chunk_id, page.commit,
									 page.index, number }) < 0)
			return problem_set(problem, -ENOMEM, "judderd is out of memory");
	}
	ARRAY_SORT(&file->pages, by_place);
	return 0;
}

void
ring_file_deinit(struct ring_file *file)
{
	free(file->pages.items);
}

static bool
read_page(const struct ring_file *file, const struct page_entry *page, uint8_t *out)
{
	uint32_t used = (uint32_t)page->commit;

	return page->index < CHUNK_PAGES_MAX && used <= RING_PAGE_BYTES - PAGE_HEAD_BYTES &&
	       read_at(file->fd, out, used, page->number, PAGE_HEAD_BYTES) &&
	       crc32(0, out, used) == page->commit >> 32;
}

size_t
ring_file_next_chunk(struct ring_file *file, uint8_t *out, uint32_t *n_pages)
{
	uint64_t chunk_id = 0;
	size_t size = 0;

	for (; file->n_pages_read < file->pages.count; file->n_pages_read++) {
		const struct page_entry *page = &file->pages.items[file->n_pages_read];

		if (page->chunk_id != chunk_id && size > 0)
			break;
		if (page->chunk_id != chunk_id)
			*n_pages = 0;
		chunk_id = page->chunk_id;
		if (page->index == *n_pages && read_page(file, page, out + size)) {
			size += (uint32_t)page->commit;
			++*n_pages;
		} else {
			file->n_pages_damaged++;
		}
	}
	return size;
}

bool
ring_file_is_empty(int fd)
{
	struct stat status;
	uint64_t chunk_id = 0;

	if (fstat(fd, &status) < 0)
		return false;
	for (uint32_t number = 1; !chunk_id && number <= count_pages(&status); number++)
		if (!read_at(fd, &chunk_id, sizeof(chunk_id), number, 0))
			return false;
	return !chunk_id;
}
