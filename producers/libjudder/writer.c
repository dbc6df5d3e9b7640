/*
 * The usual path writes while `head` is short of `limit`. Everything else (a new connection, the
 * daemon's progress, a full buffer) is looked at only when that or the epoch says so.
 */
#include "producers/libjudder/writer.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "judder.h"
#include "producers/libjudder/descriptors.h"
#include "producers/libjudder/lifecycle.h"
#include "producers/libjudder/link.h"
#include "producers/libjudder/lock.h"
#include "producers/libjudder/names.h"

#define BUFFER_VARIABLE "JUDDER_THREAD_BUFFER"
#define BUFFER_DEFAULT_BYTES (512 * KIB)
#define ATTACH_RETRY_NS (10 * NS_PER_MS)
/* After a trigger the daemon looks again by itself, for longer than this. */
#define HURRY_PAUSE_NS (50 * NS_PER_MS)
#define CLOCK_WORDS 2
/* Kept for ends, so that a span that was begun can be closed when the buffer is full. */
#define END_RESERVE_WORDS 1024
#define DROPPED_BEGINS_MAX 256

_Static_assert((int)JUDDER_BEGIN_ == SHM_BEGIN && (int)JUDDER_END_ == SHM_END &&
		       (int)JUDDER_INSTANT_ == SHM_INSTANT,
	       "judder_plain_() passes its type on");

struct attachment {
	struct attachment *prev, *next;
	size_t size;
	struct shm_buffer *shared;
	uint32_t id, connection;
	int32_t tid;
	bool has_announced_clock;
	bool has_asked_for_drain;
	uint32_t head_when_asked;
	uint64_t hurry_after_ns; /* CLOCK_MONOTONIC_COARSE */
	/* The begins that were dropped since the last record, and are still open. */
	uint32_t n_dropped_begins;
	uint16_t dropped_begins[DROPPED_BEGINS_MAX];
};

/* The gate is one of these, or the epoch for which judder_plain_() may write by itself. */
#define GATE_SHUT 0
#define GATE_INSIDE 1

_Static_assert(GATE_INSIDE < LINK_EPOCH_FIRST, "no epoch opens a gate that is shut");

struct writer {
	uint32_t gate;
	uint32_t head, limit, mask;
	uint64_t last_tick;
	struct shm_buffer *shared;
	uint32_t epoch;
	bool uses_cpu_counter;
	struct attachment *attachment;
	uint64_t attach_after_ns;
};

/* initial-exec needs no call and no allocation; under dlopen it draws on a small shared reserve. */
static __thread struct writer writer __attribute__((tls_model("initial-exec")));

static struct attachment *attachments;
static uint32_t n_attached;

bool
writer_enter(void)
{
	if (writer.gate == GATE_INSIDE)
		return false;
	writer.gate = GATE_INSIDE;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return true;
}

void
writer_leave(void)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	writer.gate = writer.uses_cpu_counter ? writer.epoch : GATE_SHUT;
}

int32_t
writer_tid(void)
{
	return writer.attachment ? writer.attachment->tid : gettid();
}

static uint32_t
words_per_buffer(void)
{
	static uint32_t n_words;
	uint64_t bytes = BUFFER_DEFAULT_BYTES;
	const char *setting;

	if (n_words)
		return n_words;
	setting = secure_getenv(BUFFER_VARIABLE);
	if (setting)
		parse_size(setting, &bytes);
	for (n_words = SHM_BUFFER_MIN_WORDS; n_words < SHM_BUFFER_MAX_WORDS; n_words *= 2)
		if (n_words * sizeof(uint64_t) >= bytes)
			break;
	return n_words;
}

static void
attachment_free(struct attachment *attachment)
{
	DL_DELETE(attachments, attachment);
	munmap(attachment->shared, attachment->size);
	free(attachment);
}

static void
detach(void)
{
	if (writer.attachment)
		attachment_free(writer.attachment);
	writer = (struct writer){ .gate = GATE_INSIDE };
}

static int
attach(void)
{
	uint32_t n_words = words_per_buffer();
	size_t size = sizeof(struct shm_buffer) + n_words * sizeof(uint64_t);
	autofree struct attachment *attachment = calloc(1, sizeof(*attachment));
	autoclose int fd = sealed_memfd("judder-thread", size);
	struct shm_buffer *shared;

	if (!attachment || fd < 0 || !lifecycle_watch_thread())
		return -ENOMEM;
	shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		return -ENOMEM;
	shared->magic = SHM_BUFFER_MAGIC;
	shared->version = SHM_VERSION;
	shared->n_words = n_words;
	prctl(PR_GET_NAME, shared->thread_name);
	if (link_add_thread(++n_attached, fd) < 0) {
		munmap(shared, size);
		return -EAGAIN;
	}

	attachment->size = size;
	attachment->shared = writer.shared = shared;
	attachment->id = n_attached;
	attachment->connection = link_connection();
	attachment->tid = gettid();
	writer.mask = n_words - 1;
	writer.attachment = STEAL(attachment);
	DL_APPEND(attachments, writer.attachment);
	return 0;
}

/* Gives the thread a buffer for the present connection, and the right clock. */
static void
follow_link(void)
{
	library_lock();
	if (writer.attachment && writer.attachment->connection != link_connection())
		detach();
	writer.epoch = link_epoch;
	writer.attach_after_ns = 0;
	if (!writer.attachment && link_connection() && (!link_can_add_thread() || attach() < 0))
		writer.attach_after_ns = monotonic_ns() + ATTACH_RETRY_NS;
	if (writer.attachment) {
		writer.uses_cpu_counter = link_uses_cpu_counter();
		writer.attachment->has_announced_clock = false;
	}
	library_unlock();
}

/* Not while the daemon is still at the last request: a message costs hundreds of spans. */
static void
ask_for_drain(struct attachment *attachment)
{
	if (attachment->has_asked_for_drain || !library_try_lock())
		return;
	if (attachment->connection == link_connection())
		link_ask_for_drain(attachment->id);
	library_unlock();
	attachment->has_asked_for_drain = true;
	attachment->head_when_asked = writer.head;
}

/* A request is forgotten as soon as it is met, long before the counts could wrap past it. */
static uint32_t
read_tail(struct attachment *attachment)
{
	uint32_t tail = __atomic_load_n(&writer.shared->tail, __ATOMIC_ACQUIRE);

	if ((int32_t)(attachment->head_when_asked - tail) <= 0)
		attachment->has_asked_for_drain = false;
	return tail;
}

void
writer_hurry(void)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
	struct attachment *attachment;

	if (!writer_enter())
		return;
	attachment = writer.attachment;
	if (attachment && now_ns >= attachment->hurry_after_ns &&
	    read_tail(attachment) != writer.head) {
		ask_for_drain(attachment);
		if (attachment->has_asked_for_drain)
			attachment->hurry_after_ns = now_ns + HURRY_PAUSE_NS;
	}
	writer_leave();
}

static void
drop(struct attachment *attachment, enum shm_type type, uint16_t name_id)
{
	if (type == SHM_BEGIN) {
		if (attachment->n_dropped_begins < DROPPED_BEGINS_MAX)
			attachment->dropped_begins[attachment->n_dropped_begins] = name_id;
		attachment->n_dropped_begins++;
	} else if (type == SHM_END && attachment->n_dropped_begins > 0) {
		attachment->n_dropped_begins--;
	}
	__atomic_store_n(&writer.shared->dropped, writer.shared->dropped + 1, __ATOMIC_RELEASE);
}

static ALWAYS_INLINE void
put_word(uint64_t word)
{
	writer.shared->words[writer.head++ & writer.mask] = word;
}

static ALWAYS_INLINE uint64_t
first_word(uint32_t type, uint16_t name_id, uint64_t ticks)
{
	return type | (uint32_t)name_id << SHM_NAME_SHIFT | ticks << SHM_TICKS_SHIFT;
}

enum room {
	ROOM_NONE,
	ROOM_FOR_ONE_END,
	ROOM_UP_TO_LIMIT,
};

static NOINLINE enum room
make_room(enum shm_type type, uint16_t name_id, uint32_t n_words)
{
	uint32_t capacity, used, n_dropped_begins;
	struct attachment *attachment;

	if (writer.epoch != __atomic_load_n(&link_epoch, __ATOMIC_RELAXED) ||
	    (writer.attach_after_ns && monotonic_ns() >= writer.attach_after_ns))
		follow_link();
	writer.limit = writer.head;
	attachment = writer.attachment;
	if (!attachment) {
		names_count_dropped();
		return ROOM_NONE;
	}

	capacity = writer.mask + 1;
	used = writer.head - read_tail(attachment);
	if (used >= capacity / 5)
		ask_for_drain(attachment);

	n_dropped_begins = MIN(attachment->n_dropped_begins, DROPPED_BEGINS_MAX);
	n_words += n_dropped_begins;
	if (used + n_words + END_RESERVE_WORDS > capacity ||
	    (type == SHM_END && n_dropped_begins)) {
		if (type == SHM_END && !n_dropped_begins && used + n_words <= capacity)
			return ROOM_FOR_ONE_END;
		drop(attachment, type, name_id);
		return ROOM_NONE;
	}

	writer.limit += MIN(capacity - used - END_RESERVE_WORDS, MAX(n_words, capacity / 16));
	for (uint32_t i = 0; i < n_dropped_begins; i++)
		put_word(first_word(SHM_DROPPED_BEGIN, attachment->dropped_begins[i], 0));
	attachment->n_dropped_begins = 0;
	return ROOM_UP_TO_LIMIT;
}

static void
write_inside(enum shm_type type, uint16_t name_id, struct payload *payload)
{
	uint32_t n_payload_words = payload ? payload_finish(payload) : 0;
	uint32_t n_words = CLOCK_WORDS + 1 + n_payload_words;
	enum room room = ROOM_UP_TO_LIMIT;
	uint64_t tick;

	if (writer.epoch != __atomic_load_n(&link_epoch, __ATOMIC_RELAXED) ||
	    writer.limit - writer.head < n_words)
		room = make_room(type, name_id, n_words);
	if (room == ROOM_NONE)
		return;

	tick = writer.uses_cpu_counter ? cpu_counter() : monotonic_ns();
	if ((tick - writer.last_tick) >> SHM_TICKS_BITS ||
	    !writer.attachment->has_announced_clock) {
		put_word(writer.uses_cpu_counter ? SHM_CLOCK_COUNTER : SHM_CLOCK_MONOTONIC);
		put_word(tick);
		writer.last_tick = tick;
		writer.attachment->has_announced_clock = true;
	}
	put_word(first_word(type | (payload ? SHM_HAS_PAYLOAD : 0), name_id,
			    tick - writer.last_tick));
	for (uint32_t i = 0; i < n_payload_words; i++)
		put_word(payload->words[i]);
	writer.last_tick = tick;
	__atomic_store_n(&writer.shared->head, writer.head, __ATOMIC_RELEASE);
	if (room == ROOM_FOR_ONE_END)
		writer.limit = writer.head;
}

NOINLINE void
writer_write(enum shm_type type, uint16_t name_id, struct payload *payload)
{
	if (!writer_enter()) {
		names_count_dropped();
		return;
	}
	write_inside(type, name_id, payload);
	writer_leave();
}

static NOINLINE __attribute__((cold)) void
leave_and_write(struct judder_site_ *site, uint32_t type)
{
	writer_leave();
	writer_write(type, site->name_id, NULL);
}

/* write_inside() for one word and the CPU's counter. Every instruction here shows in `make bench`.
 */
EXPORT __attribute__((aligned(64))) void
judder_plain_(struct judder_site_ *site, uint32_t type)
{
	uint32_t epoch = __atomic_load_n(&link_epoch, __ATOMIC_RELAXED), head;
	struct shm_buffer *shared;
	uint64_t tick, ticks;

	if (UNLIKELY(writer.gate != epoch)) {
		writer_write(type, site->name_id, NULL);
		return;
	}
	writer.gate = GATE_INSIDE;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	tick = cpu_counter();
	ticks = tick - writer.last_tick;
	head = writer.head;
	if (UNLIKELY(head == writer.limit || ticks >> SHM_TICKS_BITS)) {
		leave_and_write(site, type);
		return;
	}
	shared = writer.shared;
	shared->words[head & writer.mask] = first_word(type, site->name_id, ticks);
	__atomic_store_n(&shared->head, head + 1, __ATOMIC_RELEASE);
	writer.head = head + 1;
	writer.last_tick = tick;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	writer.gate = epoch;
}

void
writer_retire(void)
{
	if (!writer.attachment)
		return;
	prctl(PR_GET_NAME, writer.shared->thread_name);
	__atomic_store_n(&writer.shared->retired, 1, __ATOMIC_RELEASE);
	if (writer.attachment->connection == link_connection())
		link_ask_for_drain(writer.attachment->id);
	detach();
}

void
writer_forget_all(bool is_torn)
{
	struct attachment *attachment, *next;

	if (is_torn)
		attachments = writer.attachment = NULL;
	detach();
	DL_FOREACH_SAFE (attachments, attachment, next)
		attachment_free(attachment);
}
