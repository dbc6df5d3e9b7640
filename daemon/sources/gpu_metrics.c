/*
 * The layouts are those of kgd_pp_interface.h in Linux 6.12. Only fields whose scale follows from
 * the version are taken. That of an APU's activity and socket power depends on the chip and its
 * firmware, so those come from the text files, where the kernel has applied it.
 */
#include "daemon/sources/gpu_metrics.h"

#include <stdio.h>
#include <string.h>

#define HEADER_SIZE 4
#define BIT(n) (UINT64_C(1) << (n))
#define BITS(first, last) (BIT((last) + 1) - BIT(first))

/* From RDNA3 on this reason is set even when idle. It is believed only of a hot chip. */
#define HOTSPOT_REASON BIT(36)
#define HOTSPOT_BELIEVED_FROM_C 90

struct field {
	const char *part; /* NULL ends a list */
	enum gpu_quantity quantity;
	uint16_t offset, width;
	double scale;
};

enum {
	THERMAL,
	POWER,
	CURRENT,
	N_REASONS
};

static const char *const reason_parts[N_REASONS] = { "thermal", "power", "current" };

struct reason_bits {
	size_t width;
	uint64_t masks[N_REASONS];
};

/* Both leave out the limits that slow only an APU's other parts, such as its CPU cores. */
static const struct reason_bits any_chip_bits = {
	8,
	{ [THERMAL] = BITS(32, 47) & ~BIT(33) & ~BIT(46),
	  [POWER] = BITS(0, 7) | BIT(56),
	  [CURRENT] = BITS(16, 19) | BITS(22, 23) },
};
static const struct reason_bits apu_bits = {
	4,
	{ [THERMAL] = BITS(5, 6) | BIT(10),
	  [POWER] = BITS(0, 3),
	  [CURRENT] = BITS(7, 8) | BIT(12) },
};

/* Seven 32-bit counts of the time spent at a limit. The fifth is the CPU cores'. */
static const uint8_t residency_masks[] = { [THERMAL] = 0x61, [POWER] = 0x0e };

/* clang-format off */
#define DISCRETE_FIELDS(temperatures, activities, fan) {		\
	{ "",         GPU_BUSY,        (activities),       2, 1 },	\
	{ "memory",   GPU_BUSY,        (activities) + 2,   2, 1 },	\
	{ "video",    GPU_BUSY,        (activities) + 4,   2, 1 },	\
	{ "",         GPU_POWER,       (activities) + 6,   2, 1 },	\
	{ "",         GPU_CLOCK,       54,                 2, 1 },	\
	{ "memory",   GPU_CLOCK,       58,                 2, 1 },	\
	{ "",         GPU_TEMPERATURE, (temperatures),     2, 1 },	\
	{ "junction", GPU_TEMPERATURE, (temperatures) + 2, 2, 1 },	\
	{ "memory",   GPU_TEMPERATURE, (temperatures) + 4, 2, 1 },	\
	{ "",         GPU_FAN,         (fan),              2, 1 },	\
	{ 0 } }

/* These have no edge sensor, and several shader clocks, of which this is the first. */
#define INSTINCT_FIELDS(clocks) {					\
	{ "",         GPU_BUSY,        12,            2, 1 },		\
	{ "memory",   GPU_BUSY,        14,            2, 1 },		\
	{ "",         GPU_POWER,       10,            2, 1 },		\
	{ "",         GPU_CLOCK,       (clocks),      2, 1 },		\
	{ "memory",   GPU_CLOCK,       (clocks) + 40, 2, 1 },		\
	{ "",         GPU_TEMPERATURE, 4,             2, 1 },		\
	{ "junction", GPU_TEMPERATURE, 4,             2, 1 },		\
	{ "memory",   GPU_TEMPERATURE, 6,             2, 1 },		\
	{ 0 } }

#define APU_FIELDS(temperatures, clock)					\
	{ "",         GPU_CLOCK,       (clock),            2, 1 },	\
	{ "",         GPU_TEMPERATURE, (temperatures),     2, 0.01 },	\
	{ "soc",      GPU_TEMPERATURE, (temperatures) + 2, 2, 0.01 }

static const struct field v1_0[] = DISCRETE_FIELDS(16, 28, 72);
static const struct field v1_1[] = DISCRETE_FIELDS(4, 16, 72);
static const struct field v1_4[] = INSTINCT_FIELDS(240);
static const struct field v1_5[] = INSTINCT_FIELDS(312);
static const struct field v2_0[] = { APU_FIELDS(16, 80), { 0 } };
static const struct field v2_1[] = { APU_FIELDS(4, 76), { 0 } };
static const struct field v2_4[] = { APU_FIELDS(4, 76), { "gfx", GPU_POWER, 46, 2, 1e-3 }, { 0 } };
static const struct field v3_0[] = { APU_FIELDS(4, 174), { "gfx", GPU_POWER, 124, 4, 1e-3 }, { 0 } };

static const struct layout {
	uint8_t format, content;
	uint16_t size;
	const struct field *fields;
	const struct reason_bits *reasons;
	uint16_t reasons_at, hotspot_at, residencies_at; /* 0 if there is none */
} layouts[] = {
	{ 1, 0,  80, .fields = v1_0 },
	{ 1, 1,  96, .fields = v1_1 },
	{ 1, 2, 104, .fields = v1_1 },
	{ 1, 3, 120, .fields = v1_1, &any_chip_bits, .reasons_at = 112, .hotspot_at = 6 },
	{ 1, 4, 288, .fields = v1_4 },
	{ 1, 5, 360, .fields = v1_5 },
	{ 2, 0, 120, .fields = v2_0, &apu_bits, .reasons_at = 112 },
	{ 2, 1, 120, .fields = v2_1, &apu_bits, .reasons_at = 108 },
	{ 2, 2, 128, .fields = v2_1, &any_chip_bits, .reasons_at = 120 },
	{ 2, 3, 152, .fields = v2_1, &any_chip_bits, .reasons_at = 120 },
	{ 2, 4, 168, .fields = v2_4, &any_chip_bits, .reasons_at = 120 },
	{ 3, 0, 264, .fields = v3_0, .residencies_at = 228 },
};
/* clang-format on */

/* In the machine's byte order. False for all-ones, which stands for "unsupported". */
static bool
load(const uint8_t *bytes, size_t width, uint64_t *value)
{
	union {
		uint16_t u16;
		uint32_t u32;
		uint64_t u64;
	} loaded = { .u64 = 0 };

	memcpy(&loaded, bytes, width);
	*value = width == 2 ? loaded.u16 : width == 4 ? loaded.u32 : loaded.u64;
	return *value != UINT64_MAX >> (64 - 8 * width);
}

static void
add_field(struct sysfs_result *result, const uint8_t *bytes, const struct field *field)
{
	uint64_t raw;
	bool is_known = load(bytes + field->offset, field->width, &raw);

	/* A sensor that the board lacks reads 0. */
	if (raw == 0 && (field->quantity == GPU_TEMPERATURE ||
			 (field->quantity == GPU_POWER && !field->part[0])))
		is_known = false;
	sysfs_result_add(result, field->part,
			 (struct sysfs_reading){
				 .quantity = field->quantity,
				 .method = field->quantity == GPU_BUSY ? SYSFS_RECENT : SYSFS_LEVEL,
				 .error = is_known ? 0 : -ENODATA,
				 .is_optional = true,
				 .raw = (int64_t)raw,
				 .scale = field->scale });
}

static void
add_throttle(struct sysfs_result *result, const char *part, enum sysfs_method method, bool is_known,
	     uint64_t raw)
{
	sysfs_result_add(result, part,
			 (struct sysfs_reading){ .quantity = GPU_THROTTLED,
						 .method = method,
						 .error = is_known ? 0 : -ENODATA,
						 .is_optional = true,
						 .raw = (int64_t)raw,
						 .scale = 1 });
}

static void
add_reasons(struct sysfs_result *result, const uint8_t *bytes, const struct layout *layout)
{
	uint64_t bits, hotspot, any = 0;
	bool is_known = load(bytes + layout->reasons_at, layout->reasons->width, &bits);

	if (layout->hotspot_at &&
	    (!load(bytes + layout->hotspot_at, 2, &hotspot) || hotspot < HOTSPOT_BELIEVED_FROM_C))
		bits &= ~HOTSPOT_REASON;
	for (size_t i = 0; i < N_REASONS; i++) {
		uint64_t set = bits & layout->reasons->masks[i];

		add_throttle(result, reason_parts[i], SYSFS_LEVEL, is_known, set != 0);
		any |= set;
	}
	add_throttle(result, "", SYSFS_LEVEL, is_known, any != 0);
}

static void
add_residencies(struct sysfs_result *result, const uint8_t *counts)
{
	bool are_all_known = true;
	uint64_t total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(residency_masks); i++) {
		uint64_t sum = 0, count;
		bool is_known = true;

		for (size_t n = 0; residency_masks[i] >> n; n++) {
			if (residency_masks[i] & BIT(n)) {
				is_known &= load(counts + 4 * n, 4, &count);
				sum += count;
			}
		}
		add_throttle(result, reason_parts[i], SYSFS_GROWTH, is_known, sum);
		are_all_known &= is_known;
		total += sum;
	}
	add_throttle(result, "", SYSFS_GROWTH, are_all_known, total);
}

static const struct layout *
find_layout(uint8_t format, uint8_t content)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].format == format && layouts[i].content == content)
			return &layouts[i];
	}
	return NULL;
}

int
gpu_metrics_decode(const uint8_t *bytes, size_t size, struct sysfs_result *result)
{
	const struct layout *layout;
	uint64_t stated_size;

	if (size < HEADER_SIZE)
		return -EBADMSG;
	layout = find_layout(bytes[2], bytes[3]);
	if (!layout) {
		snprintf(result->version, sizeof(result->version), "%u.%u", bytes[2], bytes[3]);
		return -EPROTONOSUPPORT;
	}
	/* Another size under a known version means that fields have moved. */
	load(bytes, 2, &stated_size);
	if (stated_size != layout->size || size < layout->size)
		return -EBADMSG;

	for (const struct field *field = layout->fields; field->part; field++)
		add_field(result, bytes, field);
	if (layout->reasons)
		add_reasons(result, bytes, layout);
	if (layout->residencies_at)
		add_residencies(result, bytes + layout->residencies_at);
	return 0;
}
