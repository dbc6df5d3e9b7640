/* judder-uplink.conf(5) describes each section and key. */
#include "daemon/uplink/config.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/config_sections.h"
#include "daemon/uplink/listen_address.h"

struct loader {
	struct config_reader reader;
	struct uplink_config *config;
	struct endpoint *endpoint; /* of the section that is being read */
};

static const struct uplink_config defaults = {
	.job = "judder",
	.metrics = { .timeout_ns = 5 * NS_PER_S },
	.remote_write = { .interval_ns = NS_PER_MINUTE,
			  .send_every_ns = 4 * NS_PER_MINUTE,
			  .spool_bytes = 32 * MIB },
	.upload = { .daily_bytes = 20 * MIB,
		    .check_every_ns = NS_PER_MINUTE,
		    .kinds = 1U << UPLOAD_TRIGGERED | 1U << UPLOAD_RECOVERED },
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
set_period(const char *value, uint64_t *ns)
{
	return config_duration_problem(value, ns)
		       ?: (*ns < 100 * NS_PER_MS || *ns > NS_PER_HOUR ? "expected 100ms to 1h"
								      : NULL);
}

static const char *
set_request_timeout(struct loader *loader, const char *value)
{
	return set_period(value, &loader->config->metrics.timeout_ns);
}

static const char *
open_remote_write(struct loader *loader, const char *name)
{
	loader->endpoint = &loader->config->remote_write.endpoint;
	return open_section(loader, name);
}

static const char *
set_clock(struct loader *loader, const char *value)
{
	bool is_device = strcasecmp(value, "device") == 0;

	loader->config->remote_write.keeps_device_clock = is_device;
	return is_device || strcasecmp(value, "server") == 0 ? NULL : "expected server or device";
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
		       ?: (*bytes < 64 * KIB || *bytes > 256 * MIB ? "expected 64K to 256M" : NULL);
}

#define DEFINE_ENDPOINT_SETTER(key)                                            \
	static const char *set_##key(struct loader *loader, const char *value) \
	{                                                                      \
		return endpoint_set(loader->endpoint, #key, value);            \
	}
#define ENDPOINT_KEY(key) { .name = #key, .set = set_##key, .may_hold_secret = true },

FOR_EACH_ENDPOINT_KEY(DEFINE_ENDPOINT_SETTER)
FOR_EACH_S3_KEY(DEFINE_ENDPOINT_SETTER)

static const char *
open_upload(struct loader *loader, const char *name)
{
	loader->endpoint = &loader->config->upload.endpoint;
	return open_section(loader, name);
}

static const char *
set_daily_budget(struct loader *loader, const char *value)
{
	uint64_t *bytes = &loader->config->upload.daily_bytes;

	return config_size_problem(value, bytes)
		       ?: (*bytes < 32 * KIB ? "expected at least 32K" : NULL);
}

static const char *
set_kinds(struct loader *loader, const char *value)
{
	return upload_set_kinds(&loader->config->upload, value);
}

static const char *
set_earlier(struct loader *loader, const char *value)
{
	bool is_yes = strcasecmp(value, "yes") == 0;

	loader->config->upload.sends_earlier = is_yes;
	return is_yes || strcasecmp(value, "no") == 0 ? NULL : "expected yes or no";
}

static const char *
set_check_every(struct loader *loader, const char *value)
{
	return set_period(value, &loader->config->upload.check_every_ns);
}

static const struct key upload_keys[] = {
	/* clang-format off */
	FOR_EACH_ENDPOINT_KEY(ENDPOINT_KEY)
	FOR_EACH_S3_KEY(ENDPOINT_KEY)
	{ .name = "daily_budget", .set = set_daily_budget },
	/* clang-format on */
	{ .name = "kinds", .set = set_kinds },
	{ .name = "earlier", .set = set_earlier },
	{ .name = "check_every", .set = set_check_every },
	{ 0 },
};

static const struct key device_keys[] = {
	{ .name = "job", .set = set_job },
	{ .name = "instance", .set = set_instance },
	{ 0 },
};

static const struct key metrics_keys[] = {
	{ .name = "listen", .set = set_listen },
	{ .name = "timeout", .set = set_request_timeout },
	{ 0 },
};

static const struct key remote_write_keys[] = {
	/* clang-format off */
	FOR_EACH_ENDPOINT_KEY(ENDPOINT_KEY)
	{ .name = "interval", .set = set_interval },
	/* clang-format on */
	{ .name = "send_every", .set = set_send_every },
	{ .name = "spool_size", .set = set_spool_size },
	{ .name = "clock", .set = set_clock },
	{ 0 },
};

static const struct section sections[] = {
	{ .kind = "device", .open = open_section, .keys = device_keys },
	{ .kind = "metrics", .open = open_metrics, .keys = metrics_keys },
	{ .kind = "remote_write", .open = open_remote_write, .keys = remote_write_keys },
	{ .kind = "upload", .open = open_upload, .keys = upload_keys },
	{ 0 },
};

/* What no single line is to blame for. */
static bool
check_endpoint(const char *section, const struct endpoint *endpoint)
{
	const char *problem = endpoint->url ? endpoint_problem(endpoint) : NULL;

	if (problem)
		log_error("bad [%s]: %s", section, problem);
	else if (endpoint->url && endpoint_exposes_secret(endpoint))
		log_warning("[%s] sends its secret unencrypted; use a url with https://", section);
	return !problem;
}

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
	loader.reader.file.n_errors +=
		!check_endpoint("remote_write", &config->remote_write.endpoint);
	loader.reader.file.n_errors += !check_endpoint("upload", &config->upload.endpoint);
	return loader.reader.file.n_errors > 0 ? -EINVAL : 0;
}

void
uplink_config_deinit(struct uplink_config *config)
{
	endpoint_deinit(&config->remote_write.endpoint);
	endpoint_deinit(&config->upload.endpoint);
}

bool
uplink_config_has_work(const struct uplink_config *config)
{
	return config->metrics.listen[0] || config->remote_write.endpoint.url ||
	       config->upload.endpoint.url;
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

	puts("[device]");
	config_print_unless_empty("job", config->job);
	config_print_unless_empty("instance", or_else(config->instance, "auto"));
	printf("[metrics]\nlisten = %s\n", or_else(config->metrics.listen, "off"));
	config_print_duration("timeout", config->metrics.timeout_ns);
	puts("[remote_write]");
	endpoint_print(&remote_write->endpoint);
	config_print_duration("interval", remote_write->interval_ns);
	config_print_duration("send_every", remote_write->send_every_ns);
	printf("spool_size = %" PRIu64 "\n", remote_write->spool_bytes);
	printf("clock = %s\n", remote_write->keeps_device_clock ? "device" : "server");
	upload_config_print(&config->upload);
}
