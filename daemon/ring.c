#include "daemon/ring.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <utlist.h>
#include <zlib.h>

#include "base/array.h"
#include "base/io.h"
#include "base/macros.h"
#include "base/text.h"
#include "daemon/ring_users.h"

/* How many of the running producers' pages one of the departed's counts for. */
#define DEPARTED_WEIGHT 3

struct ring {
	char *path;
	struct ring_page *mapping; /* the header, then the pages */
	size_t n_pages, pages_per_chunk;
	size_t n_touched; /* later pages are free, and have never been written */
	uint32_t *freed;
	size_t n_freed;
	struct ring_users users;
	uint64_t n_chunks_opened;
	struct ring_chunk *chunks;
	struct ring_chunk *set_aside; /* in the order in which they left */
	size_t n_pages_set_aside;
	ARRAY_OF(struct ring_owner *) owners; /* those with chunks, in no order */
};

/* Held while a chunk's bytes are read by a snapshot, or moved to the heap. */
static pthread_mutex_t chunk_bytes_lock = PTHREAD_MUTEX_INITIALIZER;

static size_t
mapping_size(const struct ring *ring)
{
	return (ring->n_pages + 1) * RING_PAGE_BYTES;
}

static int
create_file(struct ring *ring, const char *path)
{
	autoclose int fd = -1;
	int r;

	ring->path = strdup(path);
	if (!ring->path)
		return -ENOMEM;
	unlink(path);
	fd = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	/* Reserved now, because a full filesystem would later raise SIGBUS. */
	r = posix_fallocate(fd, 0, (off_t)mapping_size(ring));
	return r ? -r : steal_fd(&fd);
}

int
ring_new(const char *path, const char *session, uint64_t bytes, struct ring **out)
{
	CLEANUP(ring_freep) struct ring *ring = calloc(1, sizeof(*ring));
	struct ring_file_header header = { .version = RING_VERSION, .page_bytes = RING_PAGE_BYTES };
	autoclose int fd = -1;
	void *mapping;

	if (!ring)
		return -ENOMEM;
	ring->n_pages = bytes / RING_PAGE_BYTES;
	ring->pages_per_chunk = MAX(2, MIN(ring->n_pages / 32, CHUNK_PAGES_MAX));
	ring->freed = calloc(ring->n_pages, sizeof(*ring->freed));
	if (!ring->freed)
		return -ENOMEM;
	if (path && (fd = create_file(ring, path)) < 0)
		return fd;
	mapping = mmap(NULL, mapping_size(ring), PROT_READ | PROT_WRITE,
		       path ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
	if (mapping == MAP_FAILED)
		return -errno;
	ring->mapping = mapping;

	memcpy(header.magic, RING_MAGIC, sizeof(header.magic));
	header.n_pages = (uint32_t)ring->n_pages;
	read_text_file(BOOT_ID_PATH, header.boot_id, sizeof(header.boot_id));
	text_copy(header.session, sizeof(header.session), session);
	memcpy(mapping, &header, sizeof(header));
	*out = STEAL(ring);
	return 0;
}

uint32_t
ring_header_checksum(const struct ring_file_header *header)
{
	struct ring_file_header copy = *header;

	copy.checksum = 0;
	return (uint32_t)crc32(0, (const uint8_t *)&copy, sizeof(copy));
}

void
ring_set_start(struct ring *ring, struct trace_clocks started)
{
	struct ring_file_header header;

	memcpy(&header, ring->mapping, sizeof(header));
	header.started_boottime_ns = started.boottime_ns;
	header.started_monotonic_ns = started.monotonic_ns;
	header.started_realtime_ns = started.realtime_ns;
	header.checksum = ring_header_checksum(&header);
	memcpy(ring->mapping, &header, sizeof(header));
}

int
ring_rename(struct ring *ring, const char *path)
{
	autofree char *copy = strdup(path);

	if (!copy || rename(ring->path, path) < 0)
		return -errno;
	free(ring->path);
	ring->path = STEAL(copy);
	return 0;
}

static size_t
gather_pages(const struct ring_chunk *chunk, uint8_t *out)
{
	size_t size = 0;

	for (uint32_t i = 0; i < chunk->n_pages; i++) {
		size_t used = (uint32_t)chunk->pages[i]->commit;

		memcpy(out + size, chunk->pages[i]->bytes, used);
		size += used;
	}
	return size;
}

ssize_t
ring_chunk_read(struct ring_chunk *chunk, uint8_t *out)
{
	ssize_t size = -ENOMEM;

	pthread_mutex_lock(&chunk_bytes_lock);
	if (!chunk->has_left_ring) {
		size = (ssize_t)gather_pages(chunk, out);
	} else if (chunk->copy) {
		memcpy(out, chunk->copy, chunk->copy_size);
		size = (ssize_t)chunk->copy_size;
	}
	pthread_mutex_unlock(&chunk_bytes_lock);
	return size;
}

static void
move_to_heap(struct ring_chunk *chunk)
{
	uint8_t *copy = malloc(MAX(chunk->n_pages, 1) * (size_t)RING_PAGE_BYTES);
	size_t size = copy ? gather_pages(chunk, copy) : 0;

	pthread_mutex_lock(&chunk_bytes_lock);
	chunk->copy = copy;
	chunk->copy_size = size;
	chunk->has_left_ring = true;
	pthread_mutex_unlock(&chunk_bytes_lock);
}

static void
remove_chunk(struct ring *ring, struct ring_chunk *chunk)
{
	struct ring_owner *owner = chunk->owner;

	if (chunk->n_references > 0)
		move_to_heap(chunk);
	/* The first page first: what is left of a chunk must not look like one. */
	for (uint32_t i = 0; i < chunk->n_pages; i++) {
		__atomic_store_n(&chunk->pages[i]->chunk_id, 0, __ATOMIC_RELEASE);
		ring->freed[ring->n_freed++] = (uint32_t)(chunk->pages[i] - ring->mapping);
	}
	DL_DELETE(ring->chunks, chunk);
	DL_DELETE2(owner->chunks, chunk, owner_prev, owner_next);
	ring_users_take(&ring->users, owner->uid, owner->has_departed, chunk->n_pages);
	owner->n_pages -= chunk->n_pages;
	if (owner->open == chunk)
		owner->open = NULL;
	if (owner->chunks) {
		owner->oldest_id = owner->chunks->id;
	} else {
		ring->owners.items[owner->place] = ring->owners.items[--ring->owners.count];
		ring->owners.items[owner->place]->place = owner->place;
	}
	if (chunk->n_references == 0)
		free(chunk);
}

void
ring_free(struct ring *ring)
{
	if (!ring)
		return;
	while (ring->chunks)
		remove_chunk(ring, ring->chunks);
	if (ring->mapping)
		munmap(ring->mapping, mapping_size(ring));
	if (ring->path)
		unlink(ring->path);
	free(ring->users.all.items);
	free(ring->path);
	free(ring->freed);
	free(ring->owners.items);
	free(ring);
}

uint64_t
ring_used_bytes(const struct ring *ring)
{
	return (uint64_t)(ring->n_touched - ring->n_freed) * RING_PAGE_BYTES;
}

static bool
holds_more(const struct ring_owner *owner, const struct ring_owner *other)
{
	return !other || owner->n_pages > other->n_pages ||
	       (owner->n_pages == other->n_pages && owner->oldest_id < other->oldest_id);
}

/* There always is one, since a ring has more pages than the one chunk that is exempt. */
static struct ring_owner *
choose_victim(const struct ring *ring, const struct ring_owner *asker)
{
	struct ring_owner *live = NULL, *largest_departed = NULL, *oldest_departed = NULL;
	size_t departed_pages = 0;
	struct ring_user exempt = { asker->uid,
				    { asker->chunks == asker->open ? asker->n_pages : 0 } };
	struct ring_user live_user = ring_users_fullest(&ring->users, false, exempt);
	struct ring_user departed_user = ring_users_fullest(&ring->users, true, exempt);

	for (size_t i = 0; i < ring->owners.count; i++) {
		struct ring_owner *owner = ring->owners.items[i];

		if (owner->chunks == asker->open)
			continue;
		if (!owner->has_departed) {
			if (owner->uid == live_user.uid && holds_more(owner, live))
				live = owner;
			continue;
		}
		departed_pages += owner->n_pages;
		if (owner->uid != departed_user.uid)
			continue;
		if (holds_more(owner, largest_departed))
			largest_departed = owner;
		if (!oldest_departed || owner->oldest_id < oldest_departed->oldest_id)
			oldest_departed = owner;
	}
	if (!largest_departed ||
	    (live && live_user.n_pages[false] > DEPARTED_WEIGHT * departed_pages))
		return live;
	/* A flood is still a flood when it has left; the rest go in order of age. */
	return largest_departed->n_pages > ring->n_pages / 8 ? largest_departed : oldest_departed;
}

static void
evict(struct ring *ring, struct ring_chunk *chunk)
{
	struct ring_owner *owner = chunk->owner;
	bool is_held = chunk->n_holds > 0 && ring->n_pages_set_aside < 2 * ring->n_pages;
	uint32_t n_events = chunk->n_events;

	remove_chunk(ring, chunk);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a hold is also a reference */
	if (!is_held || !chunk->copy) {
		owner->n_overwritten += n_events;
		return;
	}
	chunk->is_set_aside = true;
	owner->n_set_aside++;
	ring->n_pages_set_aside += chunk->n_pages;
	DL_APPEND(ring->set_aside, chunk);
}

/* To the pages after `last`. Returns the new last. */
static struct ring_page *
move_pages(struct ring_chunk *chunk, struct ring_page *last)
{
	pthread_mutex_lock(&chunk_bytes_lock);
	for (uint32_t i = 0; i < chunk->n_pages; i++)
		chunk->pages[i] = memcpy(++last, chunk->pages[i], sizeof(*last));
	pthread_mutex_unlock(&chunk_bytes_lock);
	return last;
}

int
ring_resize(struct ring *ring, struct ring *spare)
{
	struct ring_page *last = spare->mapping;
	struct ring_chunk *chunk;

	while (ring->n_touched - ring->n_freed > spare->n_pages)
		evict(ring, choose_victim(ring, &(struct ring_owner){ 0 })->chunks);
	DL_FOREACH (ring->chunks, chunk) {
		chunk->owner->open = NULL;
		last = move_pages(chunk, last);
	}
	munmap(ring->mapping, mapping_size(ring));
	free(ring->freed);
	ring->mapping = STEAL(spare->mapping);
	ring->freed = STEAL(spare->freed);
	ring->n_pages = spare->n_pages;
	ring->pages_per_chunk = spare->pages_per_chunk;
	ring->n_touched = (size_t)(last - ring->mapping);
	ring->n_freed = 0;
	return rename(spare->path, ring->path) < 0 ? -errno : 0;
}

int
ring_open_chunk(struct ring *ring, struct ring_owner *owner)
{
	struct ring_chunk *chunk = calloc(1, sizeof(*chunk));

	owner->open = NULL;
	if (!chunk || (!owner->chunks && ARRAY_APPEND(&ring->owners, owner) < 0)) {
		free(chunk);
		return -ENOMEM;
	}
	owner->open = chunk;
	chunk->id = ++ring->n_chunks_opened;
	chunk->owner = owner;
	if (!owner->chunks) {
		owner->oldest_id = chunk->id;
		owner->place = ring->owners.count - 1;
	}
	DL_APPEND(ring->chunks, chunk);
	DL_APPEND2(owner->chunks, chunk, owner_prev, owner_next);
	return 0;
}

bool
ring_chunk_is_full(const struct ring *ring, const struct ring_chunk *chunk)
{
	return chunk->n_pages == ring->pages_per_chunk;
}

struct ring_page *
ring_add_page(struct ring *ring, struct ring_owner *owner)
{
	struct ring_chunk *chunk = owner->open;
	struct ring_page *page;

	if (ring_chunk_is_full(ring, chunk))
		return NULL;
	while (ring->n_freed == 0 && ring->n_touched == ring->n_pages) {
		struct ring_owner *victim = choose_victim(ring, owner);

		if (!victim)
			return NULL;
		evict(ring, victim->chunks);
	}
	if (ring_users_add(&ring->users, owner->uid, false, 1) < 0)
		return NULL;
	page = ring->mapping + (ring->n_freed ? ring->freed[--ring->n_freed] : ++ring->n_touched);
	page->commit = 0;
	page->index = chunk->n_pages;
	__atomic_store_n(&page->chunk_id, chunk->id, __ATOMIC_RELEASE);
	chunk->pages[chunk->n_pages++] = page;
	owner->n_pages++;
	return page;
}

static struct ring_page *
last_page(const struct ring_owner *owner)
{
	return owner->open->pages[owner->open->n_pages - 1];
}

struct ring_addition
ring_commit(struct ring_owner *owner, const uint8_t *end)
{
	struct ring_page *page = last_page(owner);
	uint64_t before = page->commit;
	uint32_t committed = (uint32_t)before, used = (uint32_t)(end - page->bytes);
	uint64_t crc = crc32(before >> 32, page->bytes + committed, used - committed);

	__atomic_store_n(&page->commit, crc << 32 | used, __ATOMIC_RELEASE);
	return (struct ring_addition){ page->bytes + committed, before, crc << 32 | used };
}

void
ring_commit_copy(struct ring_owner *owner, struct ring_addition addition)
{
	struct ring_page *page = last_page(owner);
	uint8_t *at = page->bytes + (uint32_t)page->commit;
	uint32_t size = (uint32_t)addition.after - (uint32_t)addition.before;

	memcpy(at, addition.bytes, size);
	/* The same bytes lead from the same checksum to the same checksum. */
	if (page->commit == addition.before)
		__atomic_store_n(&page->commit, addition.after, __ATOMIC_RELEASE);
	else
		ring_commit(owner, at + size);
}

void
ring_depart(struct ring *ring, struct ring_owner *owner)
{
	owner->open = NULL;
	owner->has_departed = true;
	/* In this order the user is never new. */
	ring_users_add(&ring->users, owner->uid, true, owner->n_pages);
	ring_users_take(&ring->users, owner->uid, false, owner->n_pages);
}

static int
reference_oldest(struct ring *ring, uint64_t bytes, struct chunk_list *out)
{
	struct ring_chunk *chunk;
	size_t count = 0;

	DL_COUNT(ring->set_aside, chunk, count);
	for (chunk = ring->chunks; chunk && bytes > 0; chunk = chunk->next, count++)
		bytes -= MIN(bytes, (uint64_t)chunk->n_pages * RING_PAGE_BYTES);
	*out = (struct chunk_list){ .chunks = calloc(count + 1, sizeof(struct ring_chunk *)) };
	if (!out->chunks)
		return -ENOMEM;
	DL_FOREACH (ring->set_aside, chunk) {
		chunk->n_references++;
		out->chunks[out->count++] = chunk;
	}
	for (chunk = ring->chunks; chunk && out->count < count; chunk = chunk->next) {
		if (chunk->owner->open == chunk)
			chunk->owner->open = NULL;
		chunk->n_references++;
		out->chunks[out->count++] = chunk;
	}
	return 0;
}

int
ring_reference_all(struct ring *ring, struct chunk_list *out)
{
	return reference_oldest(ring, UINT64_MAX, out);
}

int
ring_take_oldest(struct ring *ring, uint64_t bytes, struct chunk_list *out)
{
	int r = reference_oldest(ring, bytes, out);

	for (size_t i = 0; i < out->count; i++)
		remove_chunk(ring, out->chunks[i]);
	return r;
}

void
ring_hold(struct ring *ring, struct chunk_list *hold)
{
	uint64_t held_id = hold->count ? hold->chunks[hold->count - 1]->id : 0;
	struct ring_chunk *chunk, **grown;
	size_t count;

	DL_COUNT(ring->chunks, chunk, count);
	grown = reallocarray(hold->chunks, hold->count + count + 1, sizeof(struct ring_chunk *));
	if (!grown)
		return;
	hold->chunks = grown;
	DL_FOREACH (ring->chunks, chunk) {
		if (chunk->id <= held_id)
			continue;
		chunk->n_holds++;
		chunk->n_references++;
		hold->chunks[hold->count++] = chunk;
	}
}

void
ring_release(struct ring *ring, struct chunk_list *hold)
{
	for (size_t i = 0; i < hold->count; i++) {
		struct ring_chunk *chunk = hold->chunks[i];

		if (--chunk->n_holds > 0 || !chunk->is_set_aside)
			continue;
		chunk->owner->n_overwritten += chunk->n_events;
		chunk->owner->n_set_aside--;
		ring->n_pages_set_aside -= chunk->n_pages;
		DL_DELETE(ring->set_aside, chunk);
	}
	chunk_list_release(hold);
}

void
chunk_list_release(struct chunk_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct ring_chunk *chunk = list->chunks[i];

		if (--chunk->n_references == 0 && chunk->has_left_ring) {
			free(chunk->copy);
			free(chunk);
		}
	}
	free(list->chunks);
	*list = (struct chunk_list){ 0 };
}
