#include "producers/libjudder/names.h"

#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "producers/libjudder/descriptors.h"

#define N_BUCKETS 1024
#define STAND_IN "(too many names)"
#define STAND_IN_ID 1

struct name {
	uint32_t offset; /* in `entries` */
	uint16_t next_in_bucket;
	bool is_category;
	bool is_on;
	_Alignas(8) uint64_t on_since_ns;
	_Alignas(8) uint64_t last_sample_ns;
};

/* Static, because sites point into it from any thread; only the pages in use take memory. */
static uint8_t switches[SHM_NAMES_MAX + 1];
static struct name names[SHM_NAMES_MAX + 1];
static uint16_t buckets[N_BUCKETS];
static uint8_t entries[SHM_NAMES_BYTES];
static uint32_t n_names, used_bytes;
static bool (*switch_rule)(const char *category);

/* Mapped over but never unmapped, so that counting a drop needs no lock. */
static struct shm_names *shared;
static bool is_shared;

static struct shm_name
entry_of(uint16_t id, const char **text)
{
	struct shm_name entry;

	memcpy(&entry, entries + names[id].offset, sizeof(entry));
	*text = (const char *)entries + names[id].offset + sizeof(entry);
	return entry;
}

static void
publish_from(uint32_t offset)
{
	memcpy(shared->entries + offset, entries + offset, used_bytes - offset);
	__atomic_store_n(&shared->used, used_bytes, __ATOMIC_RELEASE);
}

/* 0 if the table is full. */
static uint16_t
intern(uint16_t category_id, const char *text, size_t limit)
{
	struct shm_name entry = { category_id, (uint16_t)text_cut_length(text, limit) };
	uint16_t *bucket = &buckets[(text_hash(text, entry.length) + category_id) % N_BUCKETS];
	uint32_t offset = used_bytes;

	for (uint16_t id = *bucket; id; id = names[id].next_in_bucket) {
		const char *other_text;
		struct shm_name other = entry_of(id, &other_text);

		if (other.category_id == category_id && other.length == entry.length &&
		    memcmp(other_text, text, entry.length) == 0)
			return id;
	}
	if (n_names == SHM_NAMES_MAX || sizeof(entry) + entry.length > sizeof(entries) - offset)
		return 0;

	memcpy(entries + offset, &entry, sizeof(entry));
	memcpy(entries + offset + sizeof(entry), text, entry.length);
	names[n_names + 1] = (struct name){ .offset = offset, .next_in_bucket = *bucket };
	/* In this order, so that names_recover() can finish the job after a fork. */
	__atomic_store_n(&n_names, n_names + 1, __ATOMIC_RELEASE);
	__atomic_store_n(&used_bytes, offset + sizeof(entry) + entry.length, __ATOMIC_RELEASE);
	__atomic_store_n(bucket, n_names, __ATOMIC_RELEASE);
	if (is_shared)
		publish_from(offset);
	return *bucket;
}

uint16_t
names_add_word(const char *text)
{
	uint16_t id;

	if (n_names == 0)
		intern(0, STAND_IN, SHM_WORD_MAX);
	id = intern(0, text, SHM_WORD_MAX);
	return id ? id : STAND_IN_ID;
}

static void
set_switch(uint16_t id)
{
	char category[SHM_WORD_MAX + 1] = "";
	const char *text;
	struct shm_name entry = entry_of(id, &text);
	bool is_on;

	memcpy(category, text, entry.length);
	is_on = switch_rule && switch_rule(category);
	if (is_on && !names[id].is_on)
		__atomic_store_n(&names[id].on_since_ns, monotonic_ns(), __ATOMIC_RELAXED);
	names[id].is_on = is_on;
	__atomic_store_n(&switches[id], is_on ? JUDDER_ON_ : JUDDER_OFF_, __ATOMIC_RELAXED);
}

bool
names_add_site(struct judder_site_ *site)
{
	uint16_t category_id = names_add_word(site->category);

	names[category_id].is_category = true;
	set_switch(category_id);
	if (!site->name_id) {
		uint16_t name_id =
			site->name[0] ? intern(category_id, site->name, SHM_NAME_MAX) : 0;

		site->name_id = name_id ? name_id : category_id;
	}
	__atomic_store_n(&site->state, &switches[category_id], __ATOMIC_RELEASE);
	return names[category_id].is_on;
}

void
names_set_switches(bool (*is_on)(const char *category))
{
	switch_rule = is_on;
	for (uint32_t id = 1; id <= n_names; id++)
		if (names[id].is_category)
			set_switch((uint16_t)id);
}

void
names_ask_again(void)
{
	for (uint32_t id = 1; id <= n_names; id++)
		if (names[id].is_category)
			__atomic_store_n(&switches[id], JUDDER_ASK_, __ATOMIC_RELAXED);
}

static _Atomic bool has_said_goodbye;

#ifdef __SANITIZE_THREAD__
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);
#else
#define AnnotateIgnoreWritesBegin(file, line)
#define AnnotateIgnoreWritesEnd(file, line)
#endif

/* Another thread finds the old page or the new, but ThreadSanitizer takes this for a write. */
static struct shm_names *
map_over_shared(int flags, int fd)
{
	struct shm_names *mapping;

	AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
	mapping = mmap(shared, sizeof(*shared), PROT_READ | PROT_WRITE,
		       flags | (shared ? MAP_FIXED : 0), fd, 0);
	AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
	return mapping;
}

int
names_share(void)
{
	autoclose int fd = sealed_memfd("judder-names", sizeof(*shared));
	struct shm_names *mapping;

	if (fd < 0)
		return fd;
	mapping = map_over_shared(MAP_SHARED, fd);
	if (mapping == MAP_FAILED)
		return -errno;
	mapping->magic = SHM_NAMES_MAGIC;
	mapping->version = SHM_VERSION;
	__atomic_store_n(&mapping->goodbye, SHM_GOODBYE_OWED, __ATOMIC_SEQ_CST);
	__atomic_store_n(&shared, mapping, __ATOMIC_SEQ_CST);
	/* Last, since another thread may be exiting, and takes no lock to say so. */
	if (has_said_goodbye)
		names_say_goodbye();
	is_shared = true;
	publish_from(0);
	return steal_fd(&fd);
}

void
names_unshare(void)
{
	if (shared)
		map_over_shared(MAP_PRIVATE | MAP_ANONYMOUS, -1);
	is_shared = false;
}

void
names_recover(void)
{
	const char *text;

	if (n_names > 0)
		used_bytes = names[n_names].offset + sizeof(struct shm_name) +
			     entry_of((uint16_t)n_names, &text).length;
}

struct shm_names *
names_shared(void)
{
	return __atomic_load_n(&shared, __ATOMIC_ACQUIRE);
}

void
names_say_goodbye(void)
{
	struct shm_names *mapping;

	has_said_goodbye = true;
	mapping = __atomic_load_n(&shared, __ATOMIC_SEQ_CST);
	if (mapping)
		__atomic_store_n(&mapping->goodbye, SHM_GOODBYE_SAID, __ATOMIC_SEQ_CST);
}

void
names_count_dropped(void)
{
	struct shm_names *mapping = names_shared();

	if (mapping)
		__atomic_fetch_add(&mapping->dropped, 1, __ATOMIC_RELAXED);
}

uint64_t
names_swap_sample_time(const struct judder_site_ *site, uint64_t now_ns)
{
	const struct name *category = &names[site->state - switches];
	uint64_t previous_ns =
		__atomic_exchange_n(&names[site->name_id].last_sample_ns, now_ns, __ATOMIC_RELAXED);

	/* While the category was off, samples went unseen. */
	if (previous_ns < __atomic_load_n(&category->on_since_ns, __ATOMIC_RELAXED))
		return now_ns;
	return previous_ns < now_ns ? previous_ns : now_ns;
}
