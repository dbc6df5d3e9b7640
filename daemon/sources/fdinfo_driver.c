#include "daemon/sources/fdinfo_driver.h"

#include "base/cleanup.h"
#include "base/text.h"

static const struct fdinfo_driver drivers[] = {
	{ "amdgpu", .never_wakes = true, .omits_unused_engines = true, .adds_up_overlaps = true },
	{ "amdxdna amdxdna_accel_driver", .never_wakes = true },
	{ "etnaviv", .never_wakes = true, .gives_only_memory = true },
	{ "i915", .never_wakes = true },
	{ "msm msm_dpu msm_mdp mdp4 adreno", .never_wakes = true },
	{ "panfrost", .never_wakes = true, .profiling_on = "1" },
	{ "panthor", .never_wakes = true, .profiling_on = "3" },
	{ "v3d", .never_wakes = true },
	{ "xe", .never_wakes = false },
};

const struct fdinfo_driver *
fdinfo_driver_named(const char *name)
{
	static const struct fdinfo_driver unknown = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		if (text_has_word(drivers[i].names, name))
			return &drivers[i];
	}
	return &unknown;
}

int
fdinfo_is_profiling(const struct gpu_files *files, const struct gpu_device *device, char *fix,
		    size_t size)
{
	const char *wanted = fdinfo_driver_named(device->driver)->profiling_on;
	int64_t value;
	int r;

	if (!wanted)
		return 1;
	r = gpu_files_read_number(files, device->directory, "device/profiling", &value);
	if (r < 0)
		return r;
	snprintf(fix, size, "echo %s > %s/device/profiling", wanted, device->directory);
	return value != 0;
}
