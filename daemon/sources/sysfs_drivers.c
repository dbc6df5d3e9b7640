#include "daemon/sources/sysfs_drivers.h"

/* Scales. A running total of time becomes percent-seconds. */
#define MILLI 1e-3
#define MICRO 1e-6
#define FROM_MS 1e-1
#define FROM_US 1e-4

#define HWMON "device/hwmon/hwmon[0-9]*/"
#define DEVFREQ "devfreq/*/cur_freq"
#define I915_GT "gt/gt[0-9]*/"
#define XE_GT "device/tile[0-9]*/gt[0-9]*/"

/* clang-format off */
#define ROW(pattern_, part_, quantity_, scale_, method_, effect_, min_period_ms_, ...)		\
	{ .pattern = (pattern_), .part = (part_), .quantity = GPU_##quantity_,			\
	  .scale = (scale_), .method = SYSFS_##method_, .effect = SYSFS_##effect_,		\
	  .min_period_ms = (min_period_ms_), __VA_ARGS__ }
#define TABLE(pattern_, format_, effect_, min_period_ms_, ...)					\
	{ .pattern = (pattern_), .part = "", .format = SYSFS_##format_,				\
	  .effect = SYSFS_##effect_, .min_period_ms = (min_period_ms_), __VA_ARGS__ }

static const struct sysfs_row amdgpu[] = {
	TABLE("device/gpu_metrics", GPU_METRICS, WAKES, 0),
	ROW("device/gpu_busy_percent", "",       BUSY,  1,     RECENT, WAKES, 0, .is_usual = true),
	ROW("device/mem_busy_percent", "memory", BUSY,  1,     RECENT, WAKES, 0),
	ROW("device/vcn_busy_percent", "video",  BUSY,  1,     RECENT, WAKES, 0),
	ROW(HWMON "freq*_input",       "",       CLOCK, MICRO, LEVEL,  WAKES, 0, .label = "sclk"),
	ROW(HWMON "freq*_input",       "memory", CLOCK, MICRO, LEVEL,  WAKES, 0, .label = "mclk"),
	ROW(HWMON "power1_input",      "",       POWER, MICRO, LEVEL,  WAKES, 0,
	    .must_be_positive = true),
	ROW(HWMON "power1_average",    "",       POWER, MICRO, LEVEL,  WAKES, 0,
	    .must_be_positive = true),
	ROW(HWMON "temp*_input", "",         TEMPERATURE, MILLI, LEVEL, WAKES, 100,
	    .must_be_positive = true),
	ROW(HWMON "temp*_input", "junction", TEMPERATURE, MILLI, LEVEL, WAKES, 100,
	    .must_be_positive = true, .label = "junction"),
	ROW(HWMON "temp*_input", "memory",   TEMPERATURE, MILLI, LEVEL, WAKES, 100,
	    .must_be_positive = true, .label = "mem"),
	ROW(HWMON "fan1_input",  "",         FAN,         1,     LEVEL, WAKES, 1000),
	ROW("device/mem_info_vram_used",      "vram",     USED,  1, LEVEL, HARMLESS, 0,
	    .is_usual = true),
	ROW("device/mem_info_vram_total",     "vram",     TOTAL, 1, LEVEL, HARMLESS, 1000),
	ROW("device/mem_info_vis_vram_used",  "vis_vram", USED,  1, LEVEL, HARMLESS, 0),
	ROW("device/mem_info_vis_vram_total", "vis_vram", TOTAL, 1, LEVEL, HARMLESS, 1000),
	ROW("device/mem_info_gtt_used",       "gtt",      USED,  1, LEVEL, HARMLESS, 0),
	ROW("device/mem_info_gtt_total",      "gtt",      TOTAL, 1, LEVEL, HARMLESS, 1000),
	{ 0 },
};

/*
 * Residency counts whole milliseconds, and stays 0 without RC6. Reading it, the throttle flags or,
 * before Gen12, the clock can take the GT out of RC6, so frequent reads would look like work. The
 * clock is first, to be read before the others have done that. Ivy Bridge counts its deeper sleep
 * in another file.
 */
#define INTEL_BUSY(pattern)									\
	ROW(pattern, "", BUSY, FROM_MS, IDLE_RATE, WAKES, 100, .must_be_positive = true,	\
	    .costs_power = true, .unless = "rc6p_residency_ms")
#define INTEL_THROTTLE(pattern, prefix)								\
	TABLE(pattern, INTEL_THROTTLE, WAKES, 100, .reason_prefix = (prefix), .costs_power = true)
#define ENERGY(part, ...)									\
	ROW(HWMON "energy*_input", part, POWER, MICRO, RATE, WAKES, 100,			\
	    .must_be_positive = true, __VA_ARGS__)

static const struct sysfs_row i915[] = {
	ROW(I915_GT "rps_act_freq_mhz", "", CLOCK, 1, LEVEL, NEEDS_POWER, 50),
	ROW("gt_act_freq_mhz",          "", CLOCK, 1, LEVEL, NEEDS_POWER, 50),
	INTEL_BUSY(I915_GT "rc6_residency_ms"),
	INTEL_BUSY("power/rc6_residency_ms"),
	INTEL_THROTTLE(I915_GT "throttle_reason_status", "throttle_reason_"),
	ENERGY("", .label = "i915", .label_file = "name"),
	ROW(HWMON "temp1_input", "", TEMPERATURE, MILLI, LEVEL, WAKES, 100),
	ROW(HWMON "fan1_input",  "", FAN,         1,     LEVEL, WAKES, 1000),
	{ 0 },
};

static const struct sysfs_row xe[] = {
	ROW(XE_GT "freq0/act_freq", "", CLOCK, 1, LEVEL, WAKES, 0, .is_usual = true),
	INTEL_BUSY(XE_GT "gtidle/idle_residency_ms"),
	INTEL_THROTTLE(XE_GT "freq0/throttle/status", "reason_"),
	ENERGY("", .label = "card"),
	ENERGY("", .label = "pkg"),
	ROW(HWMON "temp*_input", "",       TEMPERATURE, MILLI, LEVEL, WAKES, 100, .label = "pkg"),
	ROW(HWMON "temp*_input", "memory", TEMPERATURE, MILLI, LEVEL, WAKES, 100, .label = "vram"),
	ROW(HWMON "fan*_input",  "",       FAN,         1,     LEVEL, WAKES, 1000,
	    .takes_all = true),
	{ 0 },
};

/* A system on a chip measures heat, and acts on it, outside the GPU's driver. */
#define SOC_GPU_NAME "*@(gpu|mali|g3d)*"
#define SOC_THERMAL										\
	ROW("/class/thermal/thermal_zone[0-9]*/temp", "", TEMPERATURE, MILLI, LEVEL, HARMLESS,	\
	    100, .label = SOC_GPU_NAME, .label_file = "type", .takes_all = true),		\
	TABLE("/class/thermal/cooling_device[0-9]*/cur_state", COOLING_STATE, HARMLESS, 0,	\
	      .label = SOC_GPU_NAME, .label_file = "type")

static const struct sysfs_row soc[] = {
	ROW("device/" DEVFREQ, "", CLOCK, MICRO, LEVEL, HARMLESS, 0),
	SOC_THERMAL,
	{ 0 },
};

/* The card belongs to the display controller. */
static const struct sysfs_row msm[] = {
	ROW("/bus/platform/drivers/adreno/*/" DEVFREQ, "", CLOCK, MICRO, LEVEL, HARMLESS, 0),
	SOC_THERMAL,
	{ 0 },
};

static const struct sysfs_row v3d[] = {
	TABLE("device/gpu_stats", V3D_STATS, HARMLESS, 0, .is_usual = true),
	SOC_THERMAL,
	{ 0 },
};

/* These two answer EINVAL while the card is off. */
static const struct sysfs_row nouveau_and_radeon[] = {
	ROW(HWMON "freq1_input",  "", CLOCK,       MICRO, LEVEL, NEEDS_POWER, 0,
	    .must_be_positive = true),
	ROW(HWMON "temp1_input",  "", TEMPERATURE, MILLI, LEVEL, NEEDS_POWER, 100,
	    .must_be_positive = true),
	ROW(HWMON "power1_input", "", POWER,       MICRO, LEVEL, NEEDS_POWER, 100,
	    .must_be_positive = true),
	ROW(HWMON "fan1_input",   "", FAN,         1,     LEVEL, NEEDS_POWER, 1000),
	{ 0 },
};

/* Reading takes the lock under which jobs are submitted. */
static const struct sysfs_row ivpu[] = {
	ROW("device/npu_busy_time_us",          "",       BUSY,  FROM_US, RATE,  HARMLESS, 1000,
	    .is_usual = true),
	ROW("device/npu_memory_utilization",    "memory", USED,  1,       LEVEL, HARMLESS, 1000),
	ROW("device/npu_current_frequency_mhz", "",       CLOCK, 1,       LEVEL, WAKES,    1000),
	{ 0 },
};

static const struct sysfs_row generic[] = {
	ROW("device/" DEVFREQ,      "", CLOCK,       MICRO, LEVEL, WAKES, 0),
	ROW(HWMON "freq1_input",    "", CLOCK,       MICRO, LEVEL, WAKES, 0),
	ROW(HWMON "temp*_input",    "", TEMPERATURE, MILLI, LEVEL, WAKES, 100, .takes_all = true),
	ROW(HWMON "power1_input",   "", POWER,       MICRO, LEVEL, WAKES, 100),
	ROW(HWMON "power1_average", "", POWER,       MICRO, LEVEL, WAKES, 100),
	ENERGY("", .unless = "power1_{input,average}"),
	ROW(HWMON "fan*_input",     "", FAN,         1,     LEVEL, WAKES, 1000, .takes_all = true),
	{ 0 },
};

/* Its counters come from the nvml source, under the same names. */
static const struct sysfs_row nvidia[] = { { 0 } };

/* By the names in sysfs, which are not always DRM's. */
static const struct {
	const char *names;
	const struct sysfs_row *rows;
} drivers[] = {
	{ "amdgpu", amdgpu },
	{ "i915", i915 },
	{ "xe", xe },
	{ "msm msm_dpu msm_mdp mdp4", msm },
	{ "adreno panfrost panthor lima etnaviv powervr", soc },
	{ "v3d", v3d },
	{ "nouveau radeon", nouveau_and_radeon },
	{ "intel_vpu", ivpu },
	{ "amdxdna", generic },
	{ "nvidia", nvidia },
};
/* clang-format on */

const struct sysfs_row *
sysfs_rows_of_driver(const char *driver)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		if (text_has_word(drivers[i].names, driver))
			return drivers[i].rows;
	}
	return generic;
}
