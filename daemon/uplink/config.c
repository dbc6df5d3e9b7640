/* judder-uplink(8) describes each section and key. */
#include "daemon/uplink/config.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/config_sections.h"
#include "daemon/uplink/listen_address.h"

struct loader {
	struct config_reader reader;
	struct uplink_config *config;
};

static const struct uplink_config defaults = {
	.job = "judder",
	.remote_write = { .interval_ns = NS_PER_MINUTE,
			  .send_every_ns = 4 * NS_PER_MINUTE,
			  .spool_bytes = 32 * MIB },
};

static const char *
open_section(struct loader *loader, const char *name)
{
	return *name ? "it takes no name" : NULL;
}

static const char *
set_identity(char *identity, const char *value)
{
	text_copy(identity, IDENTITY_MAX + 1, value);
	text_make_printable(identity);
	if (*value == '\0' || strcmp(identity, value) != 0)
		return "expected 1 to " STRING_OF(IDENTITY_MAX) " bytes of printable UTF-8";
	return strchr(value, '"') ? "expected a name without quotes" : NULL;
}

static const char *
set_job(struct loader *loader, const char *value)
{
	return set_identity(loader->config->job, value);
}

static const char *
set_instance(struct loader *loader, const char *value)
{
	loader->config->instance[0] = '\0';
	if (strcasecmp(value, "auto") == 0)
		return NULL;
	return set_identity(loader->config->instance, value);
}

static const char *
set_listen(struct loader *loader, const char *value)
{
	struct metrics_config *metrics = &loader->config->metrics;
	struct listen_address address;
	bool is_off = strcasecmp(value, "off") == 0;

	text_copy(metrics->listen, sizeof(metrics->listen), is_off ? "" : value);
	if (is_off || listen_address_parse(value, &address) == 0)
		return NULL;
	return "expected off, or a numeric address and a port, such as " LISTEN_DEFAULT
	       " or [::]:9977";
}

/* The header alone turns it on. */
static const char *
open_metrics(struct loader *loader, const char *name)
{
	if (loader->config->metrics.listen[0] == '\0')
		set_listen(loader, LISTEN_DEFAULT);
	return open_section(loader, name);
}

static const char *
set_remote_write_url(struct loader *loader, const char *value)
{
	char *url = loader->config->remote_write.url;

	text_copy(url, URL_MAX + 1, strcasecmp(value, "off") == 0 ? "" : value);
	return NULL;
}

static const char *
set_period(const char *value, uint64_t *ns)
{
	return config_duration_problem(value, ns)
		       ?: (*ns < 100 * NS_PER_MS || *ns > NS_PER_HOUR ? "expected 100ms to 1h"
								      : NULL);
}

static const char *
set_interval(struct loader *loader, const char *value)
{
	return set_period(value, &loader->config->remote_write.interval_ns);
}

static const char *
set_send_every(struct loader *loader, const char *value)
{
	return set_period(value, &loader->config->remote_write.send_every_ns);
}

static const char *
set_spool_size(struct loader *loader, const char *value)
{
	uint64_t *bytes = &loader->config->remote_write.spool_bytes;

	return config_size_problem(value, bytes)
		       ?: (*bytes < 64 * KIB || *bytes > GIB ? "expected 64K to 1G" : NULL);
}

static const struct key device_keys[] = {
	{ .name = "job", .set = set_job },
	{ .name = "instance", .set = set_instance },
	{ 0 },
};

static const struct key metrics_keys[] = {
	{ .name = "listen", .set = set_listen },
	{ 0 },
};

static const struct key remote_write_keys[] = {
	{ .name = "url", .set = set_remote_write_url, .may_hold_secret = true },
	{ .name = "interval", .set = set_interval },
	{ .name = "send_every", .set = set_send_every },
	{ .name = "spool_size", .set = set_spool_size },
	{ 0 },
};

static const struct section sections[] = {
	{ .kind = "device", .open = open_section, .keys = device_keys },
	{ .kind = "metrics", .open = open_metrics, .keys = metrics_keys },
	{ .kind = "remote_write", .open = open_section, .keys = remote_write_keys },
	{ 0 },
};

int
uplink_config_load(const char *path, struct uplink_config *config)
{
	struct loader loader = {
		.reader = { .sections = sections,
			    .example_header = "[remote_write]",
			    .loader = &loader },
		.config = config,
	};

	*config = defaults;
	config_read(&loader.reader, path, UPLINK_CONFIG_DEFAULT_PATH);
	return loader.reader.file.n_errors > 0 ? -EINVAL : 0;
}

bool
uplink_config_has_work(const struct uplink_config *config)
{
	return config->metrics.listen[0] || config->remote_write.url[0];
}

static const char *
or_else(const char *value, const char *word)
{
	return *value ? value : word;
}

void
uplink_config_print(const struct uplink_config *config)
{
	const struct remote_write_config *remote_write = &config->remote_write;

	printf("[device]\njob = %s\ninstance = %s\n", config->job,
	       or_else(config->instance, "auto"));
	printf("[metrics]\nlisten = %s\n", or_else(config->metrics.listen, "off"));
	printf("[remote_write]\nurl = %s\n", or_else(remote_write->url, "off"));
	config_print_duration("interval", remote_write->interval_ns);
	config_print_duration("send_every", remote_write->send_every_ns);
	printf("spool_size = %" PRIu64 "\n", remote_write->spool_bytes);
}
