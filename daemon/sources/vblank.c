/*
 * The vblank source: finds the cards, and decides when each one's node is open.
 *
 * A node is open only while sysfs shows one of its outputs lit. Whoever lit it is usually master
 * already, so opening cannot race with a compositor's start; and a dark card gets no ioctl, each
 * of which would wake its GPU or keep it from falling asleep.
 */
#include <string.h>
#include <sys/stat.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/sources/gpu_device.h"
#include "daemon/sources/polled_source.h"
#include "daemon/sources/source_types.h"
#include "daemon/sources/vblank_activity.h"
#include "daemon/sources/vblank_card.h"
#include "daemon/sources/vblank_examine.h"
#include "daemon/sources/vblank_node.h"

#define RESCAN_PERIOD_NS NS_PER_S
/* A run of frames may well begin before its modeset. */
#define EARLY_RESCAN_PERIOD_NS (200 * NS_PER_MS)

/* Not $JUDDER_GPU_ROOT: no tree of files can stand in for a node. */
static const struct gpu_files machine = { .root = "", .now_ns = monotonic_ns };

struct card {
	struct card *prev, *next;
	char directory[64]; /* in sysfs */
	ino_t inode;        /* of the directory, as a new driver's card may take over the name */
	bool is_present, is_asleep;
	int access_error;
	int open_error;
	char trouble[200]; /* why it cannot be recorded, or "" */
	uint64_t closed_until_ns;
	struct vblank_node *node;
};

struct vblank {
	struct source_host *host;
	struct card *cards;
	struct activity frames;
	uint64_t rescan_due_ns;
	uint64_t no_card_delay_ns;
};

static void
close_node(struct card *card)
{
	if (card->node)
		vblank_node_close(STEAL(card->node));
}

static void
remove_card(struct vblank *vblank, struct card *card)
{
	close_node(card);
	DL_DELETE(vblank->cards, card);
	free(card);
}

static void
note_card(struct vblank *vblank, const char *directory)
{
	struct stat status;
	struct card *card;

	if (stat(directory, &status) < 0)
		return;
	DL_SEARCH_SCALAR(vblank->cards, card, inode, status.st_ino);
	if (!card) {
		card = calloc(1, sizeof(*card));
		if (!card)
			return;
		card->inode = status.st_ino;
		text_copy(card->directory, sizeof(card->directory), directory);
		DL_APPEND(vblank->cards, card);
	}
	card->is_present = true;
}

static void
list_cards(struct vblank *vblank)
{
	CLEANUP(gpu_paths_clear) struct gpu_paths directories = { 0 };
	struct card *card, *next;

	vblank_cards_find(&machine, &directories);
	ARRAY_FOR_EACH (directory, &directories.found)
		note_card(vblank, *directory);
	DL_FOREACH_SAFE (vblank->cards, card, next) {
		if (card->is_present)
			card->is_present = false;
		else
			remove_card(vblank, card);
	}
}

static void
explain_trouble(struct card *card, const char *node)
{
	int error = card->open_error ?: card->access_error;
	char group[64];

	if (!card->node && !vblank_card_has_outputs(&machine, card->directory))
		text_copy(card->trouble, sizeof(card->trouble), "it has no outputs");
	else if (!error)
		card->trouble[0] = '\0';
	else if (error == -EACCES && vblank_node_group(node, group, sizeof(group)))
		snprintf(card->trouble, sizeof(card->trouble),
			 "permission denied: add the daemon's user to group %s", group);
	else if (error == -EOPNOTSUPP &&
		 vblank_card_needs_nvidia_switch(&machine, card->directory, true))
		text_copy(card->trouble, sizeof(card->trouble), "load nvidia-drm with vblank=1");
	else
		text_copy(card->trouble, sizeof(card->trouble), vblank_explain(error));
}

/* Other failures come after a moment as master, and are not repeated until the outputs were off. */
static bool
is_worth_retrying(int open_error)
{
	return open_error == -EMFILE || open_error == -ENFILE || open_error == -ENOMEM ||
	       open_error == -ENODEV || open_error == -ENXIO;
}

static bool
may_open(const struct card *card)
{
	return !card->access_error && (!card->open_error || is_worth_retrying(card->open_error)) &&
	       monotonic_ns() >= card->closed_until_ns;
}

static void
open_or_close(struct card *card)
{
	struct node_path node = vblank_card_node(&machine, card->directory);

	if (card->open_error == -EOPNOTSUPP)
		return;
	/* udev sets the node's group some time after the card appears. */
	card->access_error = vblank_node_access(node.text);
	card->is_asleep = gpu_is_asleep(&machine, card->directory);
	if (card->is_asleep) {
		/* Closing would wake it too. */
	} else if (gpu_count_lit_outputs(&machine, card->directory) == 0) {
		close_node(card);
		card->open_error = 0;
	} else if (!card->node && may_open(card)) {
		card->open_error = vblank_node_open(node.text, &card->node);
	}
	explain_trouble(card, node.text);
}

static bool
takes_ioctls(const struct card *card)
{
	return card->node && !card->is_asleep;
}

static void
rescan(struct vblank *vblank, uint64_t now_ns)
{
	uint64_t period_ns = RESCAN_PERIOD_NS;
	struct card *card;

	list_cards(vblank);
	DL_FOREACH (vblank->cards, card) {
		open_or_close(card);
		if (takes_ioctls(card))
			vblank_node_rescan(card->node);
	}
	if (vblank->frames.last_ns + EARLY_RESCAN_PERIOD_NS > now_ns &&
	    vblank->frames.first_ns + RESCAN_PERIOD_NS > now_ns)
		period_ns = EARLY_RESCAN_PERIOD_NS;
	vblank->no_card_delay_ns =
		vblank->cards ? 0 : polled_source_back_off(vblank->no_card_delay_ns);
	vblank->rescan_due_ns = source_next_tick(now_ns, MAX(period_ns, vblank->no_card_delay_ns));
}

/* Returns when to poll next. */
static uint64_t
queue(struct vblank *vblank, uint64_t now_ns)
{
	uint64_t due_ns = UINT64_MAX;
	struct card *card;

	DL_FOREACH (vblank->cards, card) {
		uint64_t card_due_ns;

		if (!takes_ioctls(card))
			continue;
		card_due_ns = vblank_node_queue(card->node, activity_end_ns(&vblank->frames));
		due_ns = MIN(due_ns, card_due_ns);
		/*
		 * The kernel brings the text console back, or frees the numbers of a removed card
		 * and its connectors, only when the last user closes it.
		 */
		if (vblank_node_is_deserted(card->node) || vblank_node_is_gone(card->node)) {
			close_node(card);
			card->closed_until_ns = now_ns + RESCAN_PERIOD_NS / 2;
		}
	}
	return due_ns;
}

static uint64_t
vblank_poll(void *state)
{
	struct vblank *vblank = state;
	bool has_new_run = activity_note(&vblank->frames, vblank->host->rendered_ns);
	uint64_t now_ns = monotonic_ns(), due_ns;
	struct card *card;

	DL_FOREACH (vblank->cards, card) {
		if (card->node)
			vblank_node_collect(card->node, vblank->host);
	}
	/* The first frames after a rest often come with the display's waking. */
	if (has_new_run || now_ns >= vblank->rescan_due_ns)
		rescan(vblank, now_ns);
	due_ns = queue(vblank, now_ns);
	vblank->host->skips_beat = due_ns != UINT64_MAX;
	due_ns = MIN(due_ns, vblank->rescan_due_ns);
	now_ns = monotonic_ns();
	return MAX(due_ns, now_ns) - now_ns;
}

/* Opens what it can at once, so that a command started when we are ready does not race with it. */
static int
vblank_open(void *state, struct source_host *host)
{
	struct vblank *vblank = state;
	struct card *card;

	vblank->host = host;
	list_cards(vblank);
	DL_FOREACH (vblank->cards, card)
		open_or_close(card);
	return 0;
}

static void
vblank_close(void *state)
{
	struct vblank *vblank = state;

	while (vblank->cards)
		remove_card(vblank, vblank->cards);
}

/* Returns whether the card can be recorded. */
static bool
describe_card(const struct card *card, FILE *text)
{
	fprintf(text, "%s: ", vblank_card_node(&machine, card->directory).text);
	if (card->trouble[0] && !card->node) {
		fputs(card->trouble, text);
		return false;
	}
	if (card->is_asleep)
		fputs("asleep", text);
	else if (!card->node || !vblank_node_describe(card->node, true, text))
		fputs("waiting for an output", text);
	return true;
}

static void
vblank_status(void *state, struct source_status *status)
{
	autofclose FILE *text = fmemopen(status->detail, sizeof(status->detail) - 1, "w");
	const struct vblank *vblank = state;
	const struct card *card;

	status->is_absent = !vblank->cards;
	if (!text)
		return;
	if (!vblank->cards)
		fputs("this machine has no DRM card", text);
	DL_FOREACH (vblank->cards, card) {
		status->available |= describe_card(card, text);
		if (card->next)
			fputs("; ", text);
	}
}

static int
vblank_start(struct source_host *host, void **handle)
{
	static const struct polled_source_type polled = {
		.thread_name = "vblank",
		.state_size = sizeof(struct vblank),
		.open = vblank_open,
		.poll = vblank_poll,
		.status = vblank_status,
		.close = vblank_close,
	};

	return polled_source_start(&polled, host, handle);
}

const struct source_type vblank_source = {
	.name = "vblank",
	.start = vblank_start,
	POLLED_SOURCE_CALLS,
	.follows_rendering = true,
	.examine = vblank_examine,
};
