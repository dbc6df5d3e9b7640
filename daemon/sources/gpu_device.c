/* Everything comes from plain files and none from links, so that a capture needs only those. */
#include "daemon/sources/gpu_device.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/sources/connector.h"

#define PCI_DEVICES "/sys/bus/pci/devices/"
#define UNKNOWN_DRIVER "unknown"

void
gpu_power_directory(const char *directory, char power[PATH_MAX])
{
	bool is_node = strncmp(directory, PCI_DEVICES, strlen(PCI_DEVICES)) != 0;

	snprintf(power, PATH_MAX, "%s%s/power", directory, is_node ? "/device" : "");
}

static void
complain(const char *directory, const char *name, const char *fault, const char *outcome)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/%s", directory, name) < PATH_MAX)
		log_warning_once(path, "cannot use %s: %s; %s", path, fault, outcome);
}

enum gpu_power_state
gpu_read_power_state(const struct gpu_files *files, const char *node_directory)
{
	char power[PATH_MAX], status[32];
	ssize_t r;

	gpu_power_directory(node_directory, power);
	r = gpu_files_read_text(files, power, "runtime_status", status, sizeof(status));
	/* A kernel without power management has no such file. */
	if (r == -ENOENT || strcmp(status, "unsupported") == 0)
		return GPU_POWER_UNMANAGED;
	if (strcmp(status, "active") == 0)
		return GPU_POWER_ACTIVE;
	if (!text_has_word("suspended suspending resuming", status))
		complain(power, "runtime_status",
			 r < 0 ? gpu_files_explain((int)r) : "it says neither active nor suspended",
			 "the GPU is taken to be asleep");
	return GPU_POWER_ASLEEP;
}

bool
gpu_is_asleep(const struct gpu_files *files, const char *node_directory)
{
	return gpu_read_power_state(files, node_directory) == GPU_POWER_ASLEEP;
}

unsigned
gpu_count_lit_outputs(const struct gpu_files *files, const char *card_directory)
{
	CLEANUP(gpu_paths_clear) struct gpu_paths connectors = { 0 };
	unsigned count = 0;

	gpu_files_find(files, card_directory, "card*-*", &connectors);
	ARRAY_FOR_EACH (connector, &connectors.found)
		count += connector_says(files, *connector, "enabled", "enabled") &&
			 connector_says(files, *connector, "dpms", "On");
	return count;
}

static bool
has_node(const struct gpu_device *device, const char *name)
{
	for (size_t i = 0; i < device->n_nodes; i++) {
		if (strcmp(device->nodes[i].name, name) == 0)
			return true;
	}
	return false;
}

static void
add_node(struct gpu_device *device, const struct gpu_files *files, const char *directory)
{
	struct gpu_node *node = &device->nodes[device->n_nodes];
	const char *name = strrchr(directory, '/') + 1;
	char text[32], *colon;
	unsigned long major;

	if (device->n_nodes == GPU_MAX_NODES || has_node(device, name))
		return;
	device->n_nodes++;
	text_copy(node->name, sizeof(node->name), name);
	gpu_files_read_text(files, directory, "dev", text, sizeof(text));
	major = strtoul(text, &colon, 10);
	if (*colon == ':')
		node->number = makedev(major, strtoul(colon + 1, NULL, 10));
}

static void
take_value(const char *line, const char *key, char *value, size_t size)
{
	if (strncmp(line, key, strlen(key)) == 0)
		text_copy(value, size, line + strlen(key));
}

/* Returns 0, or the negative errno of a read that left it without a name. */
static int
read_identity(struct gpu_device *device, const struct gpu_files *files, const char *directory,
	      const char *uevent)
{
	char text[4097], alias[sizeof(device->driver)] = UNKNOWN_DRIVER, *rest = text;
	ssize_t r = gpu_files_read_text(files, directory, uevent, text, sizeof(text));

	for (const char *line; (line = strsep(&rest, "\n"));) {
		take_value(line, "DRIVER=", device->driver, sizeof(device->driver));
		take_value(line, "PCI_SLOT_NAME=", device->pdev, sizeof(device->pdev));
		take_value(line, "PCI_ID=", device->pci_id, sizeof(device->pci_id));
		take_value(line, "MODALIAS=platform:", alias, sizeof(alias));
	}
	/* Virtual devices, such as vkms, are bound to no driver. */
	if (!device->driver[0])
		text_copy(device->driver, sizeof(device->driver), alias);
	return (int)MIN(r, 0);
}

/* One bad read must not rename a GPU, and with it all its counters. */
static void
recall_identity(struct gpu_device *device, const struct gpu_devices *before, int error)
{
	const char *fault = gpu_files_explain(error);

	ARRAY_FOR_EACH (old, &before->list) {
		if (strcmp(old->directory, device->directory) != 0 ||
		    strcmp(old->driver, UNKNOWN_DRIVER) == 0)
			continue;
		text_copy(device->driver, sizeof(device->driver), old->driver);
		text_copy(device->pdev, sizeof(device->pdev), old->pdev);
		text_copy(device->pci_id, sizeof(device->pci_id), old->pci_id);
		complain(device->directory, "device/uevent", fault, "the GPU keeps its name");
		return;
	}
	/* A virtual device's may be empty, or not there. */
	if (error != -ENOENT && error != -EBADMSG)
		complain(device->directory, "device/uevent", fault, "the GPU's driver is unknown");
}

static void
give_label(struct gpu_device *device, const struct gpu_devices *earlier)
{
	const char *place = device->pdev;

	ARRAY_FOR_EACH (other, &earlier->list) {
		if (!place[0] && strcmp(other->label, device->driver) == 0)
			place = device->nodes[0].name;
	}
	snprintf(device->label, sizeof(device->label), "%s%s%s", device->driver,
		 place[0] ? " " : "", place);
}

static int
add_device(struct gpu_devices *devices, const struct gpu_devices *before,
	   const struct gpu_files *files, const char *directory)
{
	CLEANUP(gpu_paths_clear) struct gpu_paths siblings = { 0 };
	const char *name = strrchr(directory, '/') + 1;
	struct gpu_device device = { 0 };
	int r;

	/* card0-DP-1 is a connector. */
	if (strchr(name, '-') || devices->list.count == GPU_MAX_DEVICES)
		return 0;
	ARRAY_FOR_EACH (known, &devices->list) {
		if (has_node(known, name))
			return 0;
	}
	if (gpu_files_find(files, directory, "device/{drm/card,drm/renderD,accel/accel}[0-9]*",
			   &siblings) < 0)
		return -ENOMEM;
	text_copy(device.directory, sizeof(device.directory), directory);
	add_node(&device, files, directory);
	ARRAY_FOR_EACH (sibling, &siblings.found)
		add_node(&device, files, *sibling);
	r = read_identity(&device, files, directory, "device/uevent");
	if (r < 0)
		recall_identity(&device, before, r);
	give_label(&device, devices);
	return ARRAY_APPEND(&devices->list, device);
}

struct gpu_device
gpu_device_of_nvidia(const char *pdev)
{
	struct gpu_device device = { .driver = GPU_NVIDIA_DRIVER };

	text_copy(device.pdev, sizeof(device.pdev), pdev);
	snprintf(device.directory, sizeof(device.directory), PCI_DEVICES "%s", device.pdev);
	give_label(&device, &(struct gpu_devices){ 0 });
	return device;
}

static int
add_nvidia_devices(struct gpu_devices *devices, const struct gpu_files *files)
{
	CLEANUP(gpu_paths_clear) struct gpu_paths bound = { 0 };

	if (gpu_files_find(files, "/sys/bus/pci/drivers/nvidia", "*:*", &bound) < 0 ||
	    gpu_files_find(files, "/proc/driver/nvidia/gpus", "*:*", &bound) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH (directory, &bound.found) {
		struct gpu_device device = gpu_device_of_nvidia(strrchr(*directory, '/') + 1);

		if (gpu_device_at_address(devices, device.pdev) ||
		    devices->list.count == GPU_MAX_DEVICES)
			continue;
		read_identity(&device, files, *directory, "uevent");
		if (ARRAY_APPEND(&devices->list, device) < 0)
			return -ENOMEM;
	}
	return 0;
}

static bool
is_same_device(const struct gpu_device *a, const struct gpu_device *b)
{
	return strcmp(a->directory, b->directory) == 0 && strcmp(a->label, b->label) == 0 &&
	       a->n_nodes == b->n_nodes;
}

int
gpu_devices_update(struct gpu_devices *devices, const struct gpu_files *files)
{
	CLEANUP(gpu_devices_clear) struct gpu_devices fresh = { 0 };
	CLEANUP(gpu_paths_clear) struct gpu_paths nodes = { 0 };
	size_t n_kept = 0;

	if (gpu_files_find(files, "/sys/class", "drm/{card,renderD}[0-9]*", &nodes) < 0 ||
	    gpu_files_find(files, "/sys/class", "accel/accel[0-9]*", &nodes) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH (node, &nodes.found) {
		if (add_device(&fresh, devices, files, *node) < 0)
			return -ENOMEM;
	}
	if (add_nvidia_devices(&fresh, files) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH (device, &fresh.list) {
		ARRAY_FOR_EACH (old, &devices->list) {
			if (is_same_device(old, device)) {
				*device = *old;
				n_kept++;
			}
		}
	}
	if (n_kept == fresh.list.count && n_kept == devices->list.count)
		return 0;
	gpu_devices_clear(devices);
	*devices = fresh;
	fresh = (struct gpu_devices){ 0 };
	return 1;
}

void
gpu_devices_clear(struct gpu_devices *devices)
{
	free(devices->list.items);
	*devices = (struct gpu_devices){ 0 };
}

struct gpu_device *
gpu_device_with_node(const struct gpu_devices *devices, dev_t number)
{
	ARRAY_FOR_EACH (device, &devices->list) {
		for (size_t i = 0; i < device->n_nodes; i++) {
			if (device->nodes[i].number == number)
				return device;
		}
	}
	return NULL;
}

struct gpu_device *
gpu_device_at_address(const struct gpu_devices *devices, const char *pdev)
{
	ARRAY_FOR_EACH (device, &devices->list) {
		if (pdev[0] && strcmp(device->pdev, pdev) == 0)
			return device;
	}
	return NULL;
}
