#include "daemon/telemetry/config.h"

#include <string.h>
#include <strings.h>

#include "base/macros.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/config_loader.h"

/* With the longest names, a reply then stays under half of what a client accepts. */
#define SERIES_MAX 50000
#define SERIES_MIN 100

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define METRICS_OWN_LABELS                                                                      \
	"app app_state cause engine gpu kind le overflow quantile queue reason surface timing " \
	"trigger version"
#define SERVERS_LABELS "instance job"

const char *
telemetry_config_open(struct loader *loader, const char *name)
{
	return *name ? "[telemetry] takes no name" : NULL;
}

static const char *
set_enabled(struct loader *loader, const char *value)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(value, words[i]) == 0) {
			loader->config->telemetry.is_enabled = i % 2;
			return NULL;
		}
	}
	return "expected yes or no";
}

static const char *
set_max_series(struct loader *loader, const char *value)
{
	uint64_t count;

	if (parse_whole_number(value, SERIES_MIN, SERIES_MAX, &count) < 0)
		return "expected a whole number from " STRING_OF(SERIES_MIN) " to " STRING_OF(
			SERIES_MAX);
	loader->config->telemetry.max_series = (uint32_t)count;
	return NULL;
}

static const char *
parse_label(const char *text, struct device_label *label)
{
	size_t length = strspn(text, LETTERS "0123456789_");
	const char *value = text + length + strspn(text + length, " \t");

	if (*value != '=' || length == 0 || !strchr(LETTERS, *text) ||
	    length >= sizeof(label->name))
		return "expected NAME=VALUE, as in release=1.5, where NAME is a letter and "
		       "up to 62 more letters, digits and underscores";
	text_copy(label->name, length + 1, text);
	if (text_has_word(METRICS_OWN_LABELS, label->name))
		return "judder's metrics have a label of that name; choose another";
	if (text_has_word(SERVERS_LABELS, label->name))
		return "the scraper or judder-uplink sets that label; choose another name";
	value += 1 + strspn(value + 1, " \t");
	if (strlen(value) >= sizeof(label->value))
		return "the value is at most 127 bytes";
	if (*value == '"' || *value == '\'')
		return "expected a value without quotes around it";
	if (strchr(value + strcspn(value, " \t,;"), '='))
		return "expected one label; give each a line of its own";
	text_copy_utf8(label->value, sizeof(label->value), value);
	return NULL;
}

/* An empty value lets a drop-in take back the label of an earlier file. */
static const char *
set_label(struct loader *loader, const char *text)
{
	struct telemetry_config *config = &loader->config->telemetry;
	struct device_label label;
	const char *problem = parse_label(text, &label);
	size_t kept = 0;

	if (problem)
		return problem;
	for (size_t i = 0; i < config->n_labels; i++)
		if (strcmp(config->labels[i].name, label.name) != 0)
			config->labels[kept++] = config->labels[i];
	config->n_labels = kept;
	if (!label.value[0])
		return NULL;
	if (kept == TELEMETRY_DEVICE_LABELS_MAX)
		return "there can be at most " STRING_OF(TELEMETRY_DEVICE_LABELS_MAX) " labels";
	config->labels[config->n_labels++] = label;
	return NULL;
}

const struct key telemetry_config_keys[] = {
	{ .name = "enabled", .set = set_enabled },
	{ .name = "label", .set = set_label },
	{ .name = "max_series", .set = set_max_series },
	{ 0 },
};

static bool
has_label(const struct telemetry_config *config, const struct device_label *label)
{
	for (size_t i = 0; i < config->n_labels; i++)
		if (strcmp(config->labels[i].name, label->name) == 0)
			return strcmp(config->labels[i].value, label->value) == 0;
	return false;
}

bool
telemetry_config_has_same_labels(const struct telemetry_config *a, const struct telemetry_config *b)
{
	for (size_t i = 0; i < a->n_labels; i++)
		if (!has_label(b, &a->labels[i]))
			return false;
	return a->n_labels == b->n_labels;
}

void
telemetry_config_print(const struct telemetry_config *config)
{
	printf("[telemetry]\nenabled = %s\nmax_series = %u\n", config->is_enabled ? "yes" : "no",
	       config->max_series);
	for (size_t i = 0; i < config->n_labels; i++)
		printf("label = %s=%s\n", config->labels[i].name, config->labels[i].value);
}
