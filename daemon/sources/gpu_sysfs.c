#include "daemon/sources/gpu_sysfs.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/io.h"

struct attribute {
	char text[32]; /* "" if it cannot be read */
};

static struct attribute
read_attribute(const char *directory, const char *name)
{
	struct attribute value;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	if (read_text_file(path, value.text, sizeof(value.text)) < 0)
		value.text[0] = '\0';
	return value;
}

bool
gpu_exists(void)
{
	CLEANUP(globfree) glob_t nodes = { 0 };

	return glob("/sys/class/{drm/card,drm/renderD,accel/accel}[0-9]*", GLOB_BRACE | GLOB_NOSORT,
		    NULL, &nodes) == 0;
}

bool
gpu_is_asleep(const char *node_directory)
{
	struct attribute status = read_attribute(node_directory, "device/power/runtime_status");

	/* A kernel without power management has no such file. */
	return status.text[0] && strcmp(status.text, "active") != 0 &&
	       strcmp(status.text, "unsupported") != 0;
}

unsigned
gpu_count_lit_outputs(const char *card_directory)
{
	CLEANUP(globfree) glob_t connectors = { 0 };
	char pattern[PATH_MAX];
	unsigned count = 0;

	snprintf(pattern, sizeof(pattern), "%s/card*-*", card_directory);
	if (glob(pattern, GLOB_NOSORT, NULL, &connectors) != 0)
		return 0;
	for (size_t i = 0; i < connectors.gl_pathc; i++) {
		const char *connector = connectors.gl_pathv[i];

		count += strcmp(read_attribute(connector, "enabled").text, "enabled") == 0 &&
			 strcmp(read_attribute(connector, "dpms").text, "On") == 0;
	}
	return count;
}
