/* The config's [telemetry] section. */
#pragma once

#include "daemon/config_sections.h"
#include "ipc/telemetry.h"

struct device_label {
	char name[64], value[128];
};

struct telemetry_config {
	bool is_enabled;
	uint32_t max_series;
	struct device_label labels[TELEMETRY_DEVICE_LABELS_MAX];
	size_t n_labels;
};

#define TELEMETRY_CONFIG_DEFAULT \
	((struct telemetry_config){ .is_enabled = true, .max_series = 5000 })

extern const struct key telemetry_config_keys[];

const char *telemetry_config_open(struct loader *loader, const char *name);
/* In any order. */
bool telemetry_config_has_same_labels(const struct telemetry_config *a,
				      const struct telemetry_config *b);
void telemetry_config_print(const struct telemetry_config *config);
