/* Not libpci, which would be a dependency of every device for the sake of one look-up. */
#include "cli/gpu_model.h"

#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

#define COMPATIBLE_KEY "OF_COMPATIBLE_0="

/* A line "VVVV  vendor" is followed by a line "\tDDDD  device" for each of its devices. */
static bool
find_in_pci_ids(const char *path, const char *id, char *model, size_t size)
{
	autofclose FILE *file = fopen(path, "re");
	bool is_vendor = false;
	char line[512];

	while (file && strlen(id) == strlen("VVVV:DDDD") && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "\n")] = '\0';
		if (strlen(line) <= strlen("\tDDDD  ") || line[0] == '#')
			continue;
		if (line[0] != '\t') {
			is_vendor = strncasecmp(line, id, 4) == 0;
		} else if (is_vendor && strncasecmp(line + 1, id + strlen("VVVV:"), 4) == 0) {
			text_copy(model, size, line + strlen("\tDDDD  "));
			return true;
		}
	}
	return false;
}

static void
find_in_device_tree(const struct gpu_files *files, const struct gpu_device *device, char *model,
		    size_t size)
{
	char text[4097], *value;

	gpu_files_read_text(files, device->directory, "device/uevent", text, sizeof(text));
	value = strstr(text, COMPATIBLE_KEY);
	if (value) {
		value += strlen(COMPATIBLE_KEY);
		text_copy(model, size, strsep(&value, "\n"));
	}
}

void
gpu_find_model(const struct gpu_files *files, const struct gpu_device *device, char *model,
	       size_t size)
{
	static const char *const places[] = { "/usr/share/misc", "/usr/share/hwdata" };
	const char *roots[] = { files->is_replay ? "" : files->root, "" };
	char path[PATH_MAX];

	model[0] = '\0';
	if (!device->pci_id[0]) {
		find_in_device_tree(files, device, model, size);
		return;
	}
	/* A tree that stands in for this machine need not have a list of its own. */
	for (size_t i = roots[0][0] ? 0 : 1; i < ARRAY_SIZE(roots); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(places); j++) {
			snprintf(path, sizeof(path), "%s%s/pci.ids", roots[i], places[j]);
			if (find_in_pci_ids(path, device->pci_id, model, size))
				return;
		}
	}
}
