#include "daemon/store/memory.h"

#include <inttypes.h>
#include <string.h>

#include "base/atomic_file.h"
#include "base/io.h"
#include "base/log.h"
#include "base/thread.h"
#include "daemon/store/day_tally.h"
#include "daemon/store/state_file.h"

#define CLOCK_SECTION "clock"
#define WRITTEN_SECTION "written"
#define CHANGED_SECTION "changed"

/* So many changes are written at once, and from then on one in each interval. */
#define WRITE_BURST 10
#define WRITE_INTERVAL_NS (5 * NS_PER_MINUTE)
/* Without a wall clock, a power cut loses the age since the last of these. They grow apart. */
#define CHECKPOINT_MIN_NS NS_PER_MINUTE
#define CHECKPOINT_MAX_NS (15 * NS_PER_MINUTE)

struct memory {
	const char *state_dir;
	pthread_mutex_t write_lock; /* taken first */
	int write_error;

	pthread_mutex_t lock;
	struct state_file file;
	struct age_clock clock;
	struct day_tally written;
	bool is_dirty;
	uint64_t changed_age_ns, horizon_ns;
	uint64_t opened_ns, flushed_ns, paid_until_ns; /* monotonic */
};

static uint64_t
age_now(struct memory *memory)
{
	return age_clock_read(&memory->clock, machine_time_now());
}

int
memory_open(const char *state_dir, struct memory **out)
{
	struct memory *memory = calloc(1, sizeof(*memory));
	char boot_id[BOOT_ID_BYTES];
	int r;

	if (!memory)
		return -ENOMEM;
	memory->state_dir = state_dir;
	memory->opened_ns = memory->flushed_ns = monotonic_ns();
	pthread_mutex_init(&memory->write_lock, NULL);
	pthread_mutex_init(&memory->lock, NULL);
	r = state_dir ? state_file_read(&memory->file, state_dir) : 0;
	if (r < 0 && r != -ENOENT && r != -ENOTDIR)
		log_warning("cannot read %s/" STATE_FILE_NAME
			    ": %s; cooldowns and daily limits may start afresh",
			    state_dir, r == -EBADMSG ? "it is damaged" : strerror(-r));
	if (read_text_file(BOOT_ID_PATH, boot_id, sizeof(boot_id)) <= 0)
		snprintf(boot_id, sizeof(boot_id), BOOT_ID_UNKNOWN);
	age_clock_resume(&memory->clock, state_file_get(&memory->file, CLOCK_SECTION), boot_id,
			 machine_time_now());
	day_tally_parse(&memory->written, state_file_get(&memory->file, WRITTEN_SECTION),
			age_now(memory));
	state_parse_numbers(state_file_get(&memory->file, CHANGED_SECTION), &memory->changed_age_ns,
			    1);
	*out = memory;
	return 0;
}

void
memory_free(struct memory *memory)
{
	if (memory)
		state_file_deinit(&memory->file);
	free(memory);
}

void
memory_sweep(struct memory *memory)
{
	LOCKED(&memory->write_lock);

	atomic_file_sweep(memory->state_dir);
}

uint64_t
memory_age_ns(struct memory *memory)
{
	LOCKED(&memory->lock);

	return age_now(memory);
}

const char *
memory_boot_id(const struct memory *memory)
{
	return memory->clock.boot_id;
}

void
memory_set_horizon(struct memory *memory, uint64_t horizon_ns)
{
	LOCKED(&memory->lock);

	memory->horizon_ns = horizon_ns;
}

char *
memory_get(struct memory *memory, const char *name)
{
	LOCKED(&memory->lock);
	const char *text = state_file_get(&memory->file, name);

	return text ? strdup(text) : NULL;
}

static void
mark_changed(struct memory *memory)
{
	memory->is_dirty = true;
	memory->changed_age_ns = age_now(memory);
}

bool
memory_set(struct memory *memory, const char *name, const char *text)
{
	LOCKED(&memory->lock);
	bool has_changed = state_file_set(&memory->file, name, text) > 0;

	if (has_changed)
		mark_changed(memory);
	return has_changed;
}

void
memory_count_written(struct memory *memory, uint64_t bytes)
{
	LOCKED(&memory->lock);

	day_tally_add(&memory->written, age_now(memory), bytes);
	mark_changed(memory);
}

uint64_t
memory_written_today(struct memory *memory)
{
	LOCKED(&memory->lock);

	return day_tally_total(&memory->written, age_now(memory));
}

/* True if the age must be written for the next boot to know it, and somebody will ask. */
static bool
needs_checkpoints(struct memory *memory)
{
	/* The saved age too, so that the horizon's end is itself written down. */
	uint64_t saved_age_ns = age_now(memory);

	state_parse_numbers(state_file_get(&memory->file, CLOCK_SECTION), &saved_age_ns, 1);
	return memory->changed_age_ns &&
	       saved_age_ns - MIN(memory->changed_age_ns, saved_age_ns) < memory->horizon_ns &&
	       !age_clock_trusts_wall(&memory->clock, machine_time_now());
}

static char *
take_contents(struct memory *memory)
{
	LOCKED(&memory->lock);
	char clock[AGE_CLOCK_TEXT_BYTES], written[DAY_TALLY_TEXT_BYTES], changed[24];

	if (!memory->state_dir || (!memory->is_dirty && !needs_checkpoints(memory)))
		return NULL;
	memory->is_dirty = false;
	memory->flushed_ns = monotonic_ns();
	age_clock_format(&memory->clock, machine_time_now(), clock);
	day_tally_format(&memory->written, written);
	snprintf(changed, sizeof(changed), "%" PRIu64, memory->changed_age_ns);
	if (state_file_set(&memory->file, CLOCK_SECTION, clock) < 0 ||
	    state_file_set(&memory->file, WRITTEN_SECTION, written) < 0 ||
	    state_file_set(&memory->file, CHANGED_SECTION, changed) < 0)
		return NULL;
	return state_file_format(&memory->file);
}

static void
retry_later(struct memory *memory)
{
	LOCKED(&memory->lock);

	memory->is_dirty = true;
	memory->paid_until_ns = monotonic_ns() + WRITE_BURST * WRITE_INTERVAL_NS;
}

void
memory_flush(struct memory *memory)
{
	LOCKED(&memory->write_lock);
	autofree char *contents = take_contents(memory);
	int r;

	if (!contents)
		return;
	r = state_file_write(memory->state_dir, contents);
	if (r < 0 && r != memory->write_error)
		log_warning("cannot write %s/" STATE_FILE_NAME
			    ": %s; a restart would forget cooldowns and daily limits",
			    memory->state_dir, strerror(-r));
	if (r < 0)
		retry_later(memory);
	memory->write_error = r;
}

/* 0 for now, in which case the write is paid for. */
static uint64_t
next_flush_ns(struct memory *memory)
{
	LOCKED(&memory->lock);
	uint64_t now_ns = monotonic_ns(), credit_ns = (WRITE_BURST - 1) * WRITE_INTERVAL_NS;
	uint64_t run_ns = memory->flushed_ns - memory->opened_ns, due_ns = UINT64_MAX;
	uint64_t uptime_ns = boottime_ns();

	if (!memory->state_dir)
		return UINT64_MAX;
	if (needs_checkpoints(memory))
		due_ns =
			memory->flushed_ns + MAX(CHECKPOINT_MIN_NS, MIN(run_ns, CHECKPOINT_MAX_NS));
	if (memory->is_dirty)
		due_ns = memory->paid_until_ns - MIN(credit_ns, memory->paid_until_ns);
	if (due_ns <= now_ns) {
		memory->paid_until_ns = MAX(memory->paid_until_ns, now_ns) + WRITE_INTERVAL_NS;
		return 0;
	}
	/* The clock must be read when its time for being set is over. */
	if (!memory->clock.knows_time_off && uptime_ns < AGE_CLOCK_SETTLE_NS)
		return MIN(due_ns, now_ns + AGE_CLOCK_SETTLE_NS - uptime_ns);
	return due_ns;
}

uint64_t
memory_flush_if_due(struct memory *memory)
{
	uint64_t next_ns = next_flush_ns(memory);

	if (next_ns == 0)
		memory_flush(memory);
	return next_ns;
}
