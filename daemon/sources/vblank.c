/*
 * The vblank source: finds the cards, and decides when each one's node is open.
 *
 * A node is open only while sysfs shows one of its outputs lit. Whoever lit it is usually master
 * already, so opening cannot race with a compositor's start; and a dark card gets no ioctl, each
 * of which would wake its GPU or keep it from falling asleep.
 */
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "daemon/sources/gpu_device.h"
#include "daemon/sources/polled_source.h"
#include "daemon/sources/source_types.h"
#include "daemon/sources/vblank_node.h"

#define RESCAN_PERIOD_NS NS_PER_S

static const struct gpu_files machine = { .root = "", .now_ns = monotonic_ns };

struct card {
	struct card *prev, *next;
	char directory[64]; /* in sysfs */
	char node_path[64];
	ino_t inode; /* of the directory, as a new driver's card may take over the name */
	bool present;
	unsigned n_lit;
	int access_error;
	int open_error; /* not tried again until the outputs have been off, if at all */
	struct vblank_node *node;
};

struct vblank {
	struct source_host *host;
	struct card *cards;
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
	const char *name = strrchr(directory, '/') + 1;
	struct stat status;
	struct card *card;

	/* card0-DP-1 is a connector. */
	if (strchr(name, '-') || stat(directory, &status) < 0)
		return;
	DL_SEARCH_SCALAR(vblank->cards, card, inode, status.st_ino);
	if (!card) {
		card = calloc(1, sizeof(*card));
		if (!card)
			return;
		card->inode = status.st_ino;
		snprintf(card->directory, sizeof(card->directory), "%s", directory);
		snprintf(card->node_path, sizeof(card->node_path), "/dev/dri/%s", name);
		DL_APPEND(vblank->cards, card);
	}
	card->present = true;
}

static void
list_cards(struct vblank *vblank)
{
	CLEANUP(globfree) glob_t found = { 0 };
	struct card *card, *next;

	if (glob("/sys/class/drm/card[0-9]*", 0, NULL, &found) == 0) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			note_card(vblank, found.gl_pathv[i]);
	}
	DL_FOREACH_SAFE (vblank->cards, card, next) {
		if (card->present)
			card->present = false;
		else
			remove_card(vblank, card);
	}
}

/* Returns whether the card is open and may be sent ioctls. */
static bool
open_or_close(struct card *card)
{
	/* udev sets the node's group some time after the card appears. */
	card->access_error =
		faccessat(AT_FDCWD, card->node_path, R_OK, AT_EACCESS) < 0 ? -errno : 0;
	/* Closing wakes a GPU too. */
	if (card->open_error == -EOPNOTSUPP || gpu_is_asleep(&machine, card->directory))
		return false;

	card->n_lit = gpu_count_lit_outputs(&machine, card->directory);
	if (card->n_lit == 0) {
		close_node(card);
		card->open_error = 0;
	} else if (!card->node && !card->access_error && !card->open_error) {
		card->open_error = vblank_node_open(card->node_path, &card->node);
	}
	return card->node != NULL;
}

static void
rescan(struct vblank *vblank)
{
	struct card *card;

	list_cards(vblank);
	DL_FOREACH (vblank->cards, card) {
		if (!open_or_close(card))
			continue;
		vblank_node_rescan(card->node, card->n_lit);
		/* The kernel brings the text console back only when the card's last user closes it.
		 */
		if (vblank_node_was_deserted(card->node))
			close_node(card);
	}
}

static uint64_t
collect(struct vblank *vblank)
{
	uint64_t delay_ns = UINT64_MAX;
	struct card *card;

	DL_FOREACH (vblank->cards, card) {
		uint64_t wanted_ns =
			card->node ? vblank_node_collect(card->node, vblank->host) : UINT64_MAX;

		delay_ns = MIN(delay_ns, wanted_ns);
	}
	return delay_ns;
}

static uint64_t
vblank_poll(void *state)
{
	struct vblank *vblank = state;
	uint64_t delay_ns = collect(vblank);

	if (monotonic_ns() >= vblank->rescan_due_ns) {
		rescan(vblank);
		vblank->rescan_due_ns = monotonic_ns() + RESCAN_PERIOD_NS;
		delay_ns = collect(vblank);
	}
	vblank->no_card_delay_ns =
		vblank->cards ? 0 : polled_source_back_off(vblank->no_card_delay_ns);
	return vblank->cards ? MIN(delay_ns, RESCAN_PERIOD_NS) : vblank->no_card_delay_ns;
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

static const char *
explain(int error)
{
	switch (error) {
	case -EACCES:
		return "permission denied: add the daemon's user to group video";
	case -EPERM:
		return "not permitted: allow the service or container to use DRM devices";
	case -ENOENT:
		return "no such node: pass the device into the container";
	case -EOPNOTSUPP:
		return "its driver has no vblank support";
	case -EBUSY:
		return "cannot give up DRM master on this kernel: start the compositor first";
	default:
		return strerror(-error);
	}
}

/* Returns whether the card can be recorded. */
static bool
describe_card(const struct card *card, FILE *text)
{
	int error = card->open_error ? card->open_error : card->access_error;

	fprintf(text, "%s: ", card->node_path);
	if (error && !card->node) {
		fputs(explain(error), text);
		return false;
	}
	if (!card->node || !vblank_node_describe(card->node, text))
		fputs("waiting for an output", text);
	return true;
}

static void
vblank_status(void *state, struct source_status *status)
{
	autofclose FILE *text = fmemopen(status->detail, sizeof(status->detail) - 1, "w");
	const struct vblank *vblank = state;
	const struct card *card;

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
};
