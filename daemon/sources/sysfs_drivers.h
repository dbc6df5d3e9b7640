/* Which files each driver has, and how they are read. */
#pragma once

#include "daemon/sources/sysfs_reading.h"

enum sysfs_format {
	SYSFS_NUMBER,
	SYSFS_GPU_METRICS,
	SYSFS_V3D_STATS,
	SYSFS_INTEL_THROTTLE, /* a status flag, beside a flag for each reason */
	SYSFS_COOLING_STATE,  /* above 0 while the kernel holds the clock down for heat */
};

enum sysfs_effect {
	SYSFS_WAKES,       /* wakes the GPU, or restarts its autosuspend timer */
	SYSFS_NEEDS_POWER, /* does neither, but means nothing while it sleeps */
	SYSFS_HARMLESS,
};

/* Where two rows give one counter, the later is read only while the earlier fails to. */
struct sysfs_row {
	/* A glob under the card's directory, or from /sys if it starts with a slash. */
	const char *pattern; /* NULL ends a list */
	const char *part;    /* "gt1" and so on is put before it for a GT other than the first */
	double scale;
	enum gpu_quantity quantity;
	enum sysfs_method method;
	enum sysfs_effect effect;
	unsigned min_period_ms;

	const char *label;         /* an extended glob that the file's label must match */
	const char *label_file;    /* beside the file; by default hwmon's NAME_label */
	const char *reason_prefix; /* of the names of SYSFS_INTEL_THROTTLE's flags */
	const char *unless;        /* a file whose presence beside it makes it wrong */
	enum sysfs_format format;  /* all but a number bring their own parts, quantities, scales */
	bool takes_all;            /* further matches are parts, named by their labels */
	bool must_be_positive;     /* the driver gives 0 or an errno where it has no value */
	bool costs_power;          /* so it is read less often while the GPU is idle */
	bool is_usual;             /* every such device has it, so its absence is reported */
};

/* Every driver has some: those of hwmon and devfreq if it is unknown. */
const struct sysfs_row *sysfs_rows_of_driver(const char *driver);
