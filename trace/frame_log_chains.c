/* Sorts the rows of a PresentMon log into swap chains. */
#include <math.h>
#include <string.h>

#include "base/hash_table.h"
#include "base/text.h"
#include "trace/frame_log_private.h"

struct chain_entry {
	UT_hash_handle hh;
	uint32_t index;
	char key[];
};

void
log_reader_forget_chains(struct log_reader *reader)
{
	struct chain_entry *entry = reader->chains, *next;

	HASH_CLEAR(hh, reader->chains);
	for (; entry; entry = next) {
		next = entry->hh.next;
		free(entry);
	}
}

static char *
copy_as_utf8(const char *text)
{
	char *copy = strdup(text);

	if (copy)
		text_make_utf8(copy, strlen(copy));
	return copy;
}

static int
add_chain(struct log_reader *reader, uint32_t pid)
{
	const char *address = cell_at(reader, reader->layout.address);
	struct swap_chain *chain;
	struct csv_number number;

	if (csv_number_parse(address, &number) && number.has_exponent && strchr(address, '+'))
		return log_reader_fail(
			reader,
			"a spreadsheet has rounded a SwapChainAddress to \"%s\", so swap "
			"chains cannot be told apart; use the original log, or import "
			"that column as text",
			excerpt_of(address, strlen(address)).text);
	if (ARRAY_APPEND(&reader->log->chains, (struct swap_chain){ .pid = pid }) < 0)
		return -ENOMEM;
	chain = &reader->log->chains.items[reader->log->chains.count - 1];
	chain->application = copy_as_utf8(cell_at(reader, reader->layout.application));
	chain->address = copy_as_utf8(address);
	return chain->application && chain->address ? 0 : -ENOMEM;
}

static int
find_chain(struct log_reader *reader, uint32_t pid, uint32_t *out)
{
	const char *address = cell_at(reader, reader->layout.address);
	size_t length = sizeof(pid) + strlen(address);
	autofree struct chain_entry *entry = calloc(1, sizeof(*entry) + length + 1);
	struct chain_entry *found;
	int r;

	if (!entry)
		return -ENOMEM;
	stpcpy(mempcpy(entry->key, &pid, sizeof(pid)), address);
	HASH_FIND(hh, reader->chains, entry->key, length, found);
	if (!found) {
		entry->index = (uint32_t)reader->log->chains.count;
		r = add_chain(reader, pid);
		if (r < 0)
			return r;
		HASH_ADD_KEYPTR(hh, reader->chains, entry->key, length, entry);
		if (!entry->hh.tbl)
			return -ENOMEM;
		found = STEAL(entry);
	}
	*out = found->index;
	return 0;
}

static bool
parse_pid(const char *text, uint32_t *out)
{
	struct csv_number number;

	if (!csv_number_parse(text, &number))
		return false;
	if (number.is_ambiguous)
		number.value = csv_number_as_thousands(number.value);
	if (number.value < 0 || number.value > UINT32_MAX || number.value != floor(number.value))
		return false;
	*out = (uint32_t)number.value;
	return true;
}

int
log_reader_find_chain(struct log_reader *reader, uint32_t *out)
{
	uint32_t pid;

	if (!parse_pid(cell_at(reader, reader->layout.pid), &pid))
		return -ENOENT;
	return find_chain(reader, pid, out);
}
