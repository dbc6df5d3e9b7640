#include "daemon/telemetry/gpu_totals.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/sources/gpu_sample.h"

#define NAME_PREFIX "GPU "
/* A level is stale once two readings have failed to come, and this much longer. */
#define GRACE_NS (5 * NS_PER_S)
/* The sources read even a slow sensor this often. */
#define SLOWEST_SENSOR_NS (30 * NS_PER_S)

enum scope {
	OF_WHOLE_GPU,
	OF_REASON,
	OF_CLIENTS, /* added up */
};

static const struct {
	enum gpu_quantity quantity;
	enum scope scope;
	double scale;
	struct telemetry_family family;
} families[] = {
	{ GPU_BUSY,
	  OF_WHOLE_GPU,
	  0.01,
	  { .name = "judder_gpu_busy_seconds_total",
	    .type = TELEMETRY_COUNTER,
	    .help = "Time that the GPU was busy.",
	    .labels = { "gpu" } } },
	{ GPU_BUSY,
	  OF_CLIENTS,
	  0.01,
	  { .name = "judder_gpu_engine_busy_seconds_total",
	    .type = TELEMETRY_COUNTER,
	    .help = "Time that an engine worked for the clients that judderd can see.",
	    .labels = { "gpu", "engine" } } },
	{ GPU_THROTTLED,
	  OF_WHOLE_GPU,
	  1,
	  { .name = "judder_gpu_throttled_seconds_total",
	    .type = TELEMETRY_COUNTER,
	    .help = "Time that the GPU was throttled.",
	    .labels = { "gpu" } } },
	{ GPU_THROTTLED,
	  OF_REASON,
	  1,
	  { .name = "judder_gpu_throttle_reason_seconds_total",
	    .type = TELEMETRY_COUNTER,
	    .help = "Time that a reason for throttling held; several can at once.",
	    .labels = { "gpu", "reason" } } },
	{ GPU_CLOCK,
	  OF_WHOLE_GPU,
	  1e6,
	  { .name = "judder_gpu_clock_hertz",
	    .type = TELEMETRY_GAUGE,
	    .help = "The GPU's clock.",
	    .labels = { "gpu" } } },
	{ GPU_TEMPERATURE,
	  OF_WHOLE_GPU,
	  1,
	  { .name = "judder_gpu_temperature_celsius",
	    .type = TELEMETRY_GAUGE,
	    .help = "The GPU's main temperature.",
	    .labels = { "gpu" } } },
};

static void
copy_until(char *out, size_t size, const char *text, const char *end)
{
	text_copy_utf8(out, MIN(size, (size_t)(end - text) + 1), text);
}

/* The family of the counter whose name, up to the device, is the `length` bytes of `words`. */
static bool
find_family(const char *words, size_t length, bool is_client, struct gpu_series *key)
{
	const char *space = memrchr(words, ' ', length), *quantity = space ? space + 1 : words;
	size_t quantity_length = length - (size_t)(quantity - words);
	enum scope scope = space ? OF_REASON : OF_WHOLE_GPU;

	for (key->family = 0; key->family < ARRAY_SIZE(families); key->family++) {
		const char *name = gpu_quantity_name(families[key->family].quantity);

		if (families[key->family].scope == (is_client ? OF_CLIENTS : scope) &&
		    strncmp(name, quantity, quantity_length) == 0 && !name[quantity_length]) {
			copy_until(key->part, sizeof(key->part), words, space ?: words);
			return true;
		}
	}
	return false;
}

/* Undoes gpu_output_to_host(): only names pass from the helper. False if it is of no interest. */
static bool
parse_name(const struct source_sample *sample, struct gpu_series *key)
{
	const char *words, *device;

	if (strncmp(sample->name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
		return false;
	words = sample->name + strlen(NAME_PREFIX);
	device = strstr(words, " (");
	if (!device || !find_family(words, (size_t)(device - words), sample->pid != 0, key))
		return false;
	/* Other parts are a GPU's further tiles. */
	if (families[key->family].scope == OF_REASON &&
	    !text_has_word("thermal power current", key->part))
		return false;
	device += strlen(" (");
	/* Without a client's " #2". */
	copy_until(key->gpu, sizeof(key->gpu), device,
		   strstr(device, " #") ?: strchrnul(device, ')'));
	return true;
}

static struct gpu_series *
series_for(struct gpu_totals *totals, const struct source_sample *sample)
{
	struct gpu_series key = { 0 };

	if (!parse_name(sample, &key))
		return NULL;
	ARRAY_FOR_EACH (series, &totals->series)
		if (series->family == key.family && strcmp(series->gpu, key.gpu) == 0 &&
		    strcmp(series->part, key.part) == 0)
			return series;
	key.created_ns = boottime_ns();
	if (sample->kind == SOURCE_GAP || totals->series.count == GPU_SERIES_MAX ||
	    ARRAY_APPEND(&totals->series, key) < 0)
		return NULL;
	return &totals->series.items[totals->series.count - 1];
}

static bool
holds_at(const struct gpu_totals *totals, const struct gpu_series *series, uint64_t at_ns)
{
	uint64_t pace_ns =
		MAX(totals->period_ns, MIN(series->between_readings_ns, SLOWEST_SENSOR_NS));

	return series->has_level && at_ns <= series->read_ns + 2 * pace_ns + GRACE_NS;
}

static void
add_time(struct gpu_series *series, double value, uint64_t from_ns, uint64_t to_ns)
{
	if (value > 0 && to_ns > from_ns)
		series->seconds += value * families[series->family].scale *
				   (double)(to_ns - from_ns) / NS_PER_S;
}

void
gpu_totals_take_sample(struct gpu_totals *totals, const struct source_sample *sample)
{
	struct gpu_series *series = isfinite(sample->value) || sample->kind == SOURCE_GAP
					    ? series_for(totals, sample)
					    : NULL;

	if (!series)
		return;
	if (sample->kind == SOURCE_INTERVAL) {
		add_time(series, sample->value, sample->since_ns, sample->at_ns);
		return;
	}
	if (holds_at(totals, series, sample->at_ns))
		add_time(series, series->level, series->read_ns, sample->at_ns);
	series->between_readings_ns =
		series->has_level ? sample->at_ns - MIN(series->read_ns, sample->at_ns) : 0;
	series->has_level = sample->kind == SOURCE_LEVEL;
	series->level = sample->value;
	series->read_ns = sample->at_ns;
}

void
gpu_totals_end_levels(struct gpu_totals *totals)
{
	ARRAY_FOR_EACH (series, &totals->series)
		series->has_level = false;
}

void
gpu_totals_restart(struct gpu_totals *totals)
{
	ARRAY_FOR_EACH (series, &totals->series) {
		series->seconds = 0;
		series->created_ns = boottime_ns();
	}
}

static bool
describe_series(const struct gpu_totals *totals, const struct gpu_series *series, uint64_t now_ns,
		Control__Family *family)
{
	const char *labels[] = { series->gpu, series->part };

	if (family->type == TELEMETRY_COUNTER)
		return telemetry_add_counted(family, labels, series->seconds, series->created_ns);
	return !holds_at(totals, series, now_ns) ||
	       telemetry_add_series(family, labels, series->level * families[series->family].scale);
}

int
gpu_totals_describe(const struct gpu_totals *totals, uint64_t now_ns, Control__Telemetry *telemetry)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		Control__Family *family = telemetry_add_family(telemetry, &families[i].family);

		if (!family)
			return -ENOMEM;
		ARRAY_FOR_EACH (series, &totals->series)
			if (series->family == i && !describe_series(totals, series, now_ns, family))
				return -ENOMEM;
	}
	return 0;
}
