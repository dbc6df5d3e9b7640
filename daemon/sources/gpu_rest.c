#include "daemon/sources/gpu_rest.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/sources/source.h"

/* A GPU counts as in use for this long after it worked or woke, and for two periods at least. */
#define LINGER_NS NS_PER_S
#define LOOK_NS (250 * NS_PER_MS)
/* Drivers add timers of their own to the delay, and the kernel rounds it up to a second. */
#define MARGIN_NS (2 * NS_PER_S)
/* NVIDIA's driver has no delay in sysfs. It waits for up to three of its own timers, 5 s each. */
#define NVIDIA_DELAY_MS 18000
#define MAX_DELAY_MS (INT64_C(3600) * 1000)
#define SLEEP_CHECK_PERIOD_NS NS_PER_S

/* Global, since sources share no object and a stopped one may outlive the daemon's. */
static pthread_mutex_t board_lock = PTHREAD_MUTEX_INITIALIZER;
static struct pinned_note {
	struct gpu_busy_note note;
	uint64_t news; /* the count of all news, as of the last that this process had of the GPU */
} board[GPU_MAX_DEVICES];
static uint64_t n_news;

static uint32_t
key_of(const struct gpu_device *device)
{
	return text_hash(device->label, strlen(device->label));
}

/* Its own, or else the oldest. */
static struct pinned_note *
find_note(uint32_t gpu)
{
	struct pinned_note *oldest = board;

	for (struct pinned_note *pinned = board; pinned < board + GPU_MAX_DEVICES; pinned++) {
		if (pinned->note.gpu == gpu)
			return pinned;
		if (pinned->note.at_ns < oldest->note.at_ns)
			oldest = pinned;
	}
	return oldest;
}

static void
pin(struct gpu_busy_note note, bool is_news)
{
	struct pinned_note *pinned;

	pthread_mutex_lock(&board_lock);
	pinned = find_note(note.gpu);
	if (pinned->note.gpu != note.gpu || pinned->note.at_ns < note.at_ns)
		*pinned = (struct pinned_note){ note, is_news ? ++n_news : 0 };
	pthread_mutex_unlock(&board_lock);
}

void
gpu_note_busy(const struct gpu_device *device, uint64_t at_ns)
{
	pin((struct gpu_busy_note){ key_of(device), at_ns }, true);
}

void
gpu_adopt_busy_note(struct gpu_busy_note note)
{
	pin(note, false);
}

size_t
gpu_busy_news(uint64_t *seen, struct gpu_busy_note notes[GPU_MAX_DEVICES])
{
	size_t count = 0;

	pthread_mutex_lock(&board_lock);
	for (size_t i = 0; *seen < n_news && i < GPU_MAX_DEVICES; i++) {
		if (board[i].news > *seen)
			notes[count++] = board[i].note;
	}
	*seen = n_news;
	pthread_mutex_unlock(&board_lock);
	return count;
}

uint64_t
gpu_last_busy_ns(const struct gpu_device *device)
{
	uint32_t gpu = key_of(device);
	struct gpu_busy_note note;

	pthread_mutex_lock(&board_lock);
	note = find_note(gpu)->note;
	pthread_mutex_unlock(&board_lock);
	return note.gpu == gpu ? note.at_ns : 0;
}

uint64_t
gpu_last_busy_of_any_ns(void)
{
	uint64_t at_ns = 0;

	pthread_mutex_lock(&board_lock);
	for (size_t i = 0; i < GPU_MAX_DEVICES; i++)
		at_ns = MAX(at_ns, board[i].note.at_ns);
	pthread_mutex_unlock(&board_lock);
	return at_ns;
}

static int64_t
read_autosuspend_ms(const struct gpu_files *files, const struct gpu_device *device)
{
	const char *directory = device->directory;
	int64_t delay_ms = 0; /* a device that has no delay fails the read */
	char power[PATH_MAX], text[32];

	gpu_power_directory(directory, power);
	gpu_files_read_text(files, power, "control", text, sizeof(text));
	if (strcmp(text, "on") == 0 || gpu_count_lit_outputs(files, directory) > 0)
		return -1;
	gpu_files_read_number(files, power, "autosuspend_delay_ms", &delay_ms);
	if (strcmp(device->driver, GPU_NVIDIA_DRIVER) == 0 && delay_ms >= 0)
		delay_ms = MAX(delay_ms, NVIDIA_DELAY_MS);
	return MIN(delay_ms, MAX_DELAY_MS);
}

enum gpu_turn
gpu_take_turn(const struct gpu_files *files, struct gpu_device *device, uint64_t period_ns,
	      uint64_t *next_look_ns)
{
	uint64_t now_ns = files->now_ns(), idle_from_ns, silence_ns, cycle_ns, look_ns;
	enum gpu_power_state state = gpu_read_power_state(files, device->directory);

	if (state == GPU_POWER_ASLEEP) {
		device->was_asleep = true;
		return GPU_ASLEEP;
	}
	if (device->was_asleep || !device->woke_ns)
		device->woke_ns = now_ns;
	device->was_asleep = false;
	idle_from_ns =
		MAX(device->woke_ns, gpu_last_busy_ns(device)) + MAX(LINGER_NS, 2 * period_ns);
	if (state == GPU_POWER_UNMANAGED || now_ns < idle_from_ns)
		return GPU_READABLE;

	if (!device->sleep_checked_ns ||
	    now_ns - device->sleep_checked_ns >= SLEEP_CHECK_PERIOD_NS) {
		device->autosuspend_ms = read_autosuspend_ms(files, device);
		device->sleep_checked_ns = now_ns;
	}
	if (device->autosuspend_ms < 0)
		return GPU_READABLE;

	silence_ns = (uint64_t)device->autosuspend_ms * NS_PER_MS + MARGIN_NS;
	cycle_ns = silence_ns + LOOK_NS;
	if (files->beat_ns)
		cycle_ns = source_next_tick(cycle_ns - 1, files->beat_ns);
	look_ns = now_ns - now_ns % cycle_ns;
	if (now_ns < look_ns + LOOK_NS && look_ns >= idle_from_ns + silence_ns)
		return GPU_READABLE;
	*next_look_ns = look_ns + cycle_ns;
	return GPU_RESTING;
}
