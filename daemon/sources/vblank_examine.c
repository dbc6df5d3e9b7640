/* A card is opened just when and how the daemon opens it, and no interrupt is turned on. */
#include "daemon/sources/vblank_examine.h"

#include <string.h>

#include "daemon/sources/connector.h"
#include "daemon/sources/gpu_device.h"
#include "daemon/sources/vblank_card.h"
#include "daemon/sources/vblank_node.h"

#define NVIDIA_FIX \
	"echo 'options nvidia-drm modeset=1 vblank=1' > /etc/modprobe.d/nvidia-drm-vblank.conf"

struct examined_card {
	struct examination *examination;
	const char *directory;
	struct node_path node;
};

static void
report(const struct examined_card *card, enum finding_state state, const char *detail,
       const char *fix)
{
	struct examination *examination = card->examination;
	const char *subject = card->node.text + strlen(examination->files->root);

	examination->found(examination, &(struct finding){ state, subject, detail, fix });
}

static void
report_denial(const struct examined_card *card)
{
	char group[64], detail[256], fix[2 * PATH_MAX + 256];
	const char *user = card->examination->user, *node = card->node.text;

	if (vblank_node_group(node, group, sizeof(group))) {
		snprintf(detail, sizeof(detail),
			 "only group %s may open it; joining counts from the next login", group);
		snprintf(fix, sizeof(fix), "usermod -aG %s %s", group, user);
		report(card, FINDING_FIXABLE, detail, fix);
	} else {
		snprintf(fix, sizeof(fix),
			 "chgrp video %s && chmod g+rw %s && usermod -aG video %s", node, node,
			 user);
		report(card, FINDING_FIXABLE, vblank_explain(-EACCES), fix);
	}
}

static void
report_error(const struct examined_card *card, int error)
{
	char fix[PATH_MAX + 128];

	if (error == -EACCES) {
		report_denial(card);
	} else if (error == -ENOENT || error == -EPERM) {
		snprintf(fix, sizeof(fix),
			 "give a container --device %s, and a service DeviceAllow=char-drm rw",
			 card->node.text);
		report(card, FINDING_FIXABLE,
		       error == -ENOENT ? "the node is missing" : "opening it is not permitted",
		       fix);
	} else if (error == -EBUSY) {
		report(card, FINDING_FIXABLE, "this kernel lets only root give up DRM master",
		       "start the compositor before judderd");
	} else if (error == -EOPNOTSUPP && vblank_card_needs_nvidia_switch(card->examination->files,
									   card->directory, true)) {
		report(card, FINDING_FIXABLE, "nvidia-drm has to be loaded with vblank=1",
		       NVIDIA_FIX);
	} else {
		report(card, FINDING_ABSENT, vblank_explain(error), NULL);
	}
}

/* NULL if it is lit. */
static const char *
why_dark(const struct gpu_files *files, const char *connector)
{
	if (connector_says(files, connector, "status", "disconnected"))
		return "unplugged";
	if (!connector_says(files, connector, "enabled", "enabled"))
		return "off";
	return connector_says(files, connector, "dpms", "On") ? NULL : "blanked";
}

/* `has_lit` if the lit ones have been written already. */
static void
list_outputs(const struct examined_card *card, const struct gpu_paths *connectors, bool has_lit,
	     FILE *text)
{
	const char *separator = has_lit ? ", " : "";

	ARRAY_FOR_EACH (connector, &connectors->found) {
		const char *state = why_dark(card->examination->files, *connector);

		if (!state && has_lit)
			continue;
		fprintf(text, "%s%s %s", separator, strchr(strrchr(*connector, '/'), '-') + 1,
			state ?: "on");
		separator = ", ";
	}
}

static void
report_outputs(const struct examined_card *card, const struct gpu_paths *connectors,
	       const struct vblank_node *node)
{
	char detail[1024] = "";
	FILE *text = fmemopen(detail, sizeof(detail) - 1, "w");

	if (text) {
		list_outputs(card, connectors, node && vblank_node_describe(node, false, text),
			     text);
		if (!node)
			fputs("; whether its driver has vblank shows only once the card is in use",
			      text);
		fclose(text);
	}
	report(card, FINDING_WORKS, detail, NULL);
}

static bool
may_be_opened(const struct examined_card *card)
{
	const struct gpu_files *files = card->examination->files;

	return !files->root[0] && !gpu_is_asleep(files, card->directory) &&
	       gpu_count_lit_outputs(files, card->directory) > 0;
}

static void
examine_card(const struct examined_card *card)
{
	const struct gpu_files *files = card->examination->files;
	CLEANUP(gpu_paths_clear) struct gpu_paths connectors = { 0 };
	CLEANUP(vblank_node_closep) struct vblank_node *node = NULL;
	int r = vblank_node_access(card->node.text);

	gpu_files_find(files, card->directory, "card*-*", &connectors);
	if (r == 0 && may_be_opened(card))
		r = vblank_node_open(card->node.text, &node);
	else if (r == 0 && vblank_card_needs_nvidia_switch(files, card->directory, false))
		r = -EOPNOTSUPP;

	if (connectors.found.count == 0) {
		report(card, FINDING_ABSENT, "it has no outputs", NULL);
	} else if (r < 0) {
		report_error(card, r);
	} else {
		if (node)
			vblank_node_rescan(node);
		report_outputs(card, &connectors, node);
	}
}

void
vblank_examine(struct examination *examination)
{
	CLEANUP(gpu_paths_clear) struct gpu_paths cards = { 0 };

	vblank_cards_find(examination->files, &cards);
	if (cards.found.count == 0)
		examination->found(examination,
				   &(struct finding){ FINDING_ABSENT, "",
						      "this machine has no DRM card", NULL });
	ARRAY_FOR_EACH (directory, &cards.found)
		examine_card(&(struct examined_card){
			examination, *directory,
			vblank_card_node(examination->files, *directory) });
}
