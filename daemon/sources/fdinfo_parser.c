#include "daemon/sources/fdinfo_parser.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"
#include "base/units.h"

#define BLANKS " \t"

struct unit {
	const char *suffix;
	uint64_t factor;
};

static const struct unit count_units[] = { { "", 1 }, { 0 } };
static const struct unit time_units[] = { { "ns", 1 }, { 0 } };
static const struct unit size_units[] = { { "", 1 }, { "KiB", KIB }, { "MiB", MIB }, { 0 } };
static const struct unit frequency_units[] = {
	{ "", 1 }, { "Hz", 1 }, { "KHz", 1000 }, { "MHz", 1000000 }, { 0 },
};

/* The first prefix that matches counts. */
static const struct engine_field {
	const char *prefix;
	const struct unit *units;
	size_t offset;
} engine_fields[] = {
	{ "drm-engine-capacity-", count_units, offsetof(struct fdinfo_engine, capacity) },
	{ "drm-engine-", time_units, offsetof(struct fdinfo_engine, busy_ns) },
	{ "drm-cycles-", count_units, offsetof(struct fdinfo_engine, cycles) },
	{ "drm-total-cycles-", count_units, offsetof(struct fdinfo_engine, total_cycles) },
	{ "drm-maxfreq-", frequency_units, offsetof(struct fdinfo_engine, max_hz) },
};

static struct fdinfo_value
parse_value(const char *text, const struct unit *units)
{
	struct fdinfo_value parsed = { 0 };
	uint64_t number;
	char *suffix;

	errno = 0;
	number = strtoull(text, &suffix, 10);
	if (!isdigit((unsigned char)text[0]) || errno != 0)
		return parsed;
	suffix += strspn(suffix, BLANKS);
	for (const struct unit *unit = units; unit->suffix; unit++) {
		if (strcmp(suffix, unit->suffix) == 0)
			parsed.known = !__builtin_mul_overflow(number, unit->factor, &parsed.value);
	}
	return parsed;
}

static bool
is_name(const char *text)
{
	return text[0] && strlen(text) < FDINFO_NAME_SIZE;
}

static bool
set_name(char name[FDINFO_NAME_SIZE], const char *text)
{
	if (!is_name(text))
		return false;
	memset(name, 0, FDINFO_NAME_SIZE);
	memcpy(name, text, strlen(text) + 1);
	return true;
}

/* What follows `prefix` in `key`, or NULL. */
static const char *
after(const char *key, const char *prefix)
{
	return strncmp(key, prefix, strlen(prefix)) == 0 ? key + strlen(prefix) : NULL;
}

/* Like the next two, it gives false if the line is of no use. */
static bool
take_engine_field(struct fdinfo *info, const char *name, const struct engine_field *field,
		  const char *value)
{
	struct fdinfo_engine *engine = info->engines, *end = info->engines + info->n_engines;
	struct fdinfo_value parsed = parse_value(value, field->units);

	while (engine < end && strcmp(engine->name, name) != 0)
		engine++;
	if (engine == end) {
		if (info->n_engines == FDINFO_MAX_ENGINES || !set_name(engine->name, name))
			return false;
		engine->capacity = (struct fdinfo_value){ .known = true, .value = 1 };
		info->n_engines++;
	}
	memcpy((char *)engine + field->offset, &parsed, sizeof(parsed));
	return parsed.known && !(engine->capacity.known && engine->capacity.value == 0);
}

static bool
take_region(struct fdinfo *info, const char *name, const char *value, bool replaces)
{
	struct fdinfo_region *region = info->regions, *end = info->regions + info->n_regions;
	struct fdinfo_value bytes = parse_value(value, size_units);

	while (region < end && strcmp(region->name, name) != 0)
		region++;
	if (!bytes.known || (region < end && !replaces))
		return bytes.known;
	if (region == end) {
		if (info->n_regions == FDINFO_MAX_REGIONS || !set_name(region->name, name))
			return false;
		info->n_regions++;
	}
	region->resident_bytes = bytes.value;
	return true;
}

static bool
take_counter(struct fdinfo *info, const char *key, const char *value)
{
	const char *resident = after(key, "drm-resident-");
	const char *old_resident = after(key, "drm-memory-"); /* amdgpu's name for the same */

	if (resident || old_resident)
		return take_region(info, resident ? resident : old_resident, value,
				   resident != NULL);
	for (size_t i = 0; i < ARRAY_SIZE(engine_fields); i++) {
		const char *engine = after(key, engine_fields[i].prefix);

		if (engine)
			return take_engine_field(info, engine, &engine_fields[i], value);
	}
	return true;
}

/* False if the line is part of the client's identity, and malformed. */
static bool
take_line(struct fdinfo *info, char *line)
{
	char *colon = strchr(line, ':'), *value, *end;

	if (!colon || !after(line, "drm-"))
		return true;
	*colon = '\0';
	value = colon + 1 + strspn(colon + 1, BLANKS);
	for (end = value + strlen(value); end > value && isspace((unsigned char)end[-1]);)
		*--end = '\0';

	if (strcmp(line, "drm-driver") == 0)
		return set_name(info->key.driver, value);
	if (strcmp(line, "drm-pdev") == 0)
		return set_name(info->key.pdev, value);
	if (strcmp(line, "drm-client-id") == 0) {
		struct fdinfo_value id = parse_value(value, count_units);

		info->key.client_id = id.value;
		info->has_client_id = id.known;
		return id.known;
	}
	if (strcmp(line, "drm-client-name") == 0)
		text_copy(info->client_name, sizeof(info->client_name), value);
	else if (!take_counter(info, line, value) && !info->bad_key[0])
		text_copy(info->bad_key, sizeof(info->bad_key), line);
	return true;
}

int
fdinfo_parse(char *text, size_t size, struct fdinfo *info)
{
	memset(info, 0, sizeof(*info));
	/* A number that was cut short would pass for a smaller one. */
	if (size > 0 && (text[size - 1] != '\n' || memchr(text, '\0', size)))
		return -EBADMSG;
	for (char *line = text, *end; line < text + size; line = end + 1) {
		end = rawmemchr(line, '\n');
		*end = '\0';
		if (!take_line(info, line))
			return -EBADMSG;
	}
	return info->key.driver[0] ? 0 : -ENODATA;
}
