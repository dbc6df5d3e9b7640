#include "daemon/sources/fdinfo_credit.h"

#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

/* These open a device for the compositor, or keep a copy of its descriptor. */
#define BROKERS "systemd systemd-logind elogind elogind-daemon seatd weston-launch"
/* These open a device for an app, and map it for their own drawing. */
#define X_SERVERS "X Xorg Xwayland"

/* Reading maps can hold up the process's own mmap(), so a mapping is trusted for a while. */
#define MAPPING_LIFE_NS (60 * NS_PER_S)
#define MAX_CANDIDATES 32
#define NOTABLE_TICKS 2

/* Fields of /proc/PID/stat, counted from 1. */
enum {
	STAT_NAME = 2,
	STAT_USER_TICKS = 14,
	STAT_SYSTEM_TICKS = 15,
	STAT_START_TICKS = 22,
};

/* A sign outweighs all those before it. */
enum sign {
	SIGN_HAS_NO_OTHER_CLIENT = 1 << 0,
	SIGN_IS_NO_X_SERVER = 1 << 1,
	SIGN_MAY_MAP_NODE = 1 << 2, /* its maps cannot be read */
	SIGN_MAPS_NODE = 1 << 3,
	SIGN_IS_NAMED = 1 << 4,
};

struct candidate {
	struct fdinfo_descriptor *descriptor;
	unsigned signs;
	uint64_t recent_ticks; /* of CPU time, since it was last a candidate */
	uint64_t start_ticks;
	bool has_hardly_run; /* in all its life */
};

struct candidates {
	struct candidate items[MAX_CANDIDATES];
	size_t count;
};

static bool
is_broker(const struct fdinfo_descriptor *descriptor)
{
	return text_has_word(BROKERS, descriptor->process);
}

static bool
holds(const struct fdinfo_descriptor *descriptor, const struct fdinfo_client *client)
{
	return descriptor->client == client && !descriptor->is_closed;
}

/* One descriptor for each process. In a crowd, the later ones give way to the one in use. */
static void
gather(struct fdinfo_descriptors *descriptors, const struct fdinfo_client *client, bool brokers,
       struct candidates *candidates)
{
	ARRAY_FOR_EACH (descriptor, &descriptors->list) {
		size_t at = 0;

		if (!holds(descriptor, client) || is_broker(descriptor) != brokers)
			continue;
		while (at < candidates->count &&
		       candidates->items[at].descriptor->pid != descriptor->pid)
			at++;
		if (at == candidates->count && at < MAX_CANDIDATES)
			candidates->items[candidates->count++].descriptor = descriptor;
		else if (descriptor->is_chosen)
			candidates->items[MIN(at, MAX_CANDIDATES - 1)].descriptor = descriptor;
	}
}

static bool
names_node(const char *line, const struct fdinfo_node *node)
{
	const char *name = strrchr(line, '/');
	size_t length = strlen(node->name);

	if (!name || (!strstr(line, "/dev/dri/") && !strstr(line, "/dev/accel/")))
		return false;
	return length == 0 ||
	       (strncmp(name + 1, node->name, length) == 0 && name[1 + length] == '\n');
}

/* Drawing takes buffers, which are mapped through the node. A witness gets only that line. */
static unsigned
look_for_mapping(const struct gpu_files *files, struct fdinfo_descriptor *descriptor)
{
	uint64_t now_ns = files->now_ns(), *mapped_ns = &descriptor->evidence.mapped_ns;
	autofclose FILE *maps = NULL;
	autofree char *line = NULL;
	char path[PATH_MAX];
	size_t capacity = 0;
	ssize_t length;

	/* Each tree of a capture has to stand alone. */
	if (*mapped_ns && now_ns - *mapped_ns < MAPPING_LIFE_NS && !files->witness &&
	    !files->is_replay)
		return SIGN_MAPS_NODE;
	snprintf(path, sizeof(path), "%s/proc/%d/maps", files->root, descriptor->pid);
	maps = fopen(path, "re");
	if (!maps)
		return SIGN_MAY_MAP_NODE;
	do
		length = getline(&line, &capacity, maps);
	while (length > 0 && !names_node(line, &descriptor->node));
	if (ferror(maps))
		return SIGN_MAY_MAP_NODE;
	if (files->witness)
		files->witness(files->context, path + strlen(files->root), length > 0 ? line : "",
			       MAX(length, 0));
	*mapped_ns = length > 0 ? now_ns : 0;
	return length > 0 ? SIGN_MAPS_NODE : 0;
}

static void
read_times(const struct gpu_files *files, struct candidate *candidate)
{
	struct fdinfo_evidence *evidence = &candidate->descriptor->evidence;
	uint64_t fields[STAT_START_TICKS + 1] = { 0 }, ticks;
	char directory[32], text[2048];
	const char *blank;

	snprintf(directory, sizeof(directory), "/proc/%d", candidate->descriptor->pid);
	gpu_files_read_text(files, directory, "stat", text, sizeof(text));
	blank = strrchr(text, ')'); /* the name may hold anything */
	for (size_t i = STAT_NAME + 1; blank && i < ARRAY_SIZE(fields); i++) {
		blank = strchr(blank + 1, ' ');
		fields[i] = blank ? strtoull(blank, NULL, 10) : 0;
	}
	ticks = fields[STAT_USER_TICKS] + fields[STAT_SYSTEM_TICKS];
	candidate->recent_ticks = ticks - MIN(ticks, evidence->cpu_ticks);
	candidate->start_ticks = fields[STAT_START_TICKS];
	candidate->has_hardly_run = blank && ticks < NOTABLE_TICKS;
	evidence->cpu_ticks = MAX(ticks, evidence->cpu_ticks);
}

static bool
is_shared(const struct fdinfo_descriptors *descriptors, const struct fdinfo_descriptor *held)
{
	ARRAY_FOR_EACH (other, &descriptors->list) {
		if (holds(other, held->client) && other->pid != held->pid && !is_broker(other))
			return true;
	}
	return false;
}

/* A process with a client of its own on that GPU has no need of the shared one. */
static bool
has_own_client(const struct fdinfo_descriptors *descriptors, const struct fdinfo_descriptor *shared)
{
	const struct fdinfo_key *key = &shared->client->key;

	ARRAY_FOR_EACH (other, &descriptors->list) {
		if (other->pid == shared->pid && other->client && !other->is_closed &&
		    strcmp(other->client->key.driver, key->driver) == 0 &&
		    strcmp(other->client->key.pdev, key->pdev) == 0 &&
		    !is_shared(descriptors, other))
			return true;
	}
	return false;
}

static void
weigh(const struct fdinfo_descriptors *descriptors, struct candidate *candidate)
{
	struct fdinfo_descriptor *descriptor = candidate->descriptor;
	const char *process = descriptor->process, *name = descriptor->client->reading.client_name;

	candidate->signs = look_for_mapping(descriptors->files, descriptor);
	if (process[0] && strncmp(name, process, strlen(process)) == 0)
		candidate->signs |= SIGN_IS_NAMED;
	if (!text_has_word(X_SERVERS, process))
		candidate->signs |= SIGN_IS_NO_X_SERVER;
	read_times(descriptors->files, candidate);
	/* An idle fork has its parent's mappings, and none of the clients that it opened later. */
	if (!candidate->has_hardly_run && !has_own_client(descriptors, descriptor))
		candidate->signs |= SIGN_HAS_NO_OTHER_CLIENT;
}

/* Only by a margin, so that a client does not move to and fro. */
static bool
is_busier(const struct candidate *a, const struct candidate *b)
{
	return a->recent_ticks / 2 >= b->recent_ticks + NOTABLE_TICKS;
}

static bool
is_likelier(const struct candidate *a, const struct candidate *b)
{
	if (a->signs != b->signs)
		return a->signs > b->signs;
	if (is_busier(a, b) || is_busier(b, a))
		return is_busier(a, b);
	if (a->descriptor->is_chosen != b->descriptor->is_chosen)
		return a->descriptor->is_chosen;
	/* Descriptors are handed down, from a launcher to its app. */
	if (a->start_ticks != b->start_ticks)
		return a->start_ticks > b->start_ticks;
	return a->descriptor->pid < b->descriptor->pid;
}

struct fdinfo_descriptor *
fdinfo_find_user(struct fdinfo_descriptors *descriptors, const struct fdinfo_client *client,
		 bool *is_contested)
{
	struct candidates candidates = { 0 };
	const struct candidate *best = candidates.items;

	gather(descriptors, client, false, &candidates);
	*is_contested = candidates.count > 1;
	if (candidates.count == 0)
		gather(descriptors, client, true, &candidates);
	ARRAY_FOR_EACH (candidate, &candidates) {
		if (*is_contested)
			weigh(descriptors, candidate);
		if (is_likelier(candidate, best))
			best = candidate;
	}
	return best->descriptor;
}
