/*
 * A dead daemon's ring file, through the next daemon's recovery to a saved snapshot. The steps
 * append to the file, and all but `x` mend the checksums.
 */
#include <fcntl.h>
#include <string.h>
#include <zlib.h>

#include "base/io.h"
#include "daemon/recovery/salvage.h"
#include "daemon/ring.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig/rig.h"
#include "tests/fuzz/rig/scratch.h"

#define RING_NAME RIG_RUNTIME_DIR "/" RINGS_DIRECTORY "/crashed" RING_SUFFIX
#define PAGES_MAX 64

static struct {
	uint8_t bytes[PAGES_MAX * RING_PAGE_BYTES];
	size_t size;
	uint64_t chunk_id;
	uint32_t index;
} file;

static void
append(const void *data, size_t size)
{
	size = MIN(size, sizeof(file.bytes) - file.size);
	memcpy(file.bytes + file.size, data, size);
	file.size += size;
}

static void
pad_page(void)
{
	static const uint8_t zeros[RING_PAGE_BYTES];

	append(zeros, roundup(file.size, RING_PAGE_BYTES) - file.size);
}

static void
add_bytes(struct operand operand)
{
	append(operand.at, operand_size(operand));
}

/* A boot id of "=" is this boot's. */
static void
add_header(struct operand operand)
{
	struct ring_file_header header = { 0 };

	memcpy(&header, operand.at, MIN(operand_size(operand), sizeof(header)));
	if (header.boot_id[0] == '=')
		read_text_file(BOOT_ID_PATH, header.boot_id, sizeof(header.boot_id));
	header.checksum = ring_header_checksum(&header);
	append(&header, sizeof(header));
	pad_page();
}

static void
add_page(struct operand operand)
{
	struct ring_page page = { .chunk_id = file.chunk_id, .index = file.index++ };
	size_t used = MIN(operand_size(operand), sizeof(page.bytes));

	memcpy(page.bytes, operand.at, used);
	page.commit = (uint64_t)crc32_z(0, page.bytes, used) << 32 | used;
	pad_page();
	append(&page, sizeof(page));
}

static void
add_chunk(struct operand operand)
{
	file.chunk_id++;
	file.index = 0;
	add_page(operand);
}

/* The next page's chunk and index. */
static void
place_page(struct operand operand)
{
	file.chunk_id = take_number(&operand);
	file.index = (uint32_t)take_number(&operand);
}

static void
cut(struct operand operand)
{
	uint64_t size = take_number(&operand);

	file.size = (size_t)MIN(file.size, size);
}

static bool
holds_events(void)
{
	autoclose int fd = open(scratch_path(RING_NAME).text, O_RDONLY | O_CLOEXEC);
	CLEANUP(salvage_deinit) struct salvage salvage = { 0 };
	_Atomic bool is_cancelled = false;
	struct problem problem;
	int r = salvage_read(&salvage, fd, &is_cancelled, &problem);

	REQUIRE(r == 0 || (r == -EBADMSG && problem.text[0]));
	return r == 0 && salvage.n_events > 0;
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	rig_configure("[daemon]\nmin_free_space = 0\n"
		      "[session default]\nbuffer = 64K\nsources = none\n",
		      false);
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct step_kind steps[] = {
		{ 'h', add_header },
		{ 'c', add_chunk },
		{ 'p', add_page },
		{ 'P', place_page },
		{ 'x', add_bytes },
		{ 't', cut },
		{ 0 },
	};

	scratch_begin();
	file.size = file.chunk_id = file.index = 0;
	script_run(data, size, steps);
	scratch_append(RING_NAME, file.bytes, file.size);
	/* A daemon costs far more than this look, and has nothing to add without events. */
	if (holds_events()) {
		rig_start();
		rig_settle();
		REQUIRE(rig_stop() == 1);
	}
	scratch_end();
	return 0;
}
