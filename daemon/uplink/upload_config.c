#include "daemon/uplink/upload_config.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "daemon/config_sections.h"

static const char *const kind_names[N_UPLOAD_KINDS] = {
	[UPLOAD_MANUAL] = "manual",
	[UPLOAD_TRIGGERED] = "triggered",
	[UPLOAD_RECOVERED] = "recovered",
	[UPLOAD_PERIODIC] = "periodic",
};

static enum upload_kind
find_kind(const char *name, size_t length)
{
	enum upload_kind kind = 0;

	while (kind < N_UPLOAD_KINDS && (strlen(kind_names[kind]) != length ||
					 strncasecmp(kind_names[kind], name, length) != 0))
		kind++;
	return kind;
}

enum upload_kind
upload_kind_named(const char *name)
{
	return find_kind(name, strlen(name));
}

const char *
upload_set_kinds(struct upload_config *config, const char *value)
{
	const char *name;
	size_t length;

	config->kinds = 0;
	while ((name = text_list_next(&value, &length)))
		config->kinds |= 1U << find_kind(name, length);
	if (config->kinds == 0 || config->kinds >> N_UPLOAD_KINDS)
		return "expected some of triggered, recovered, manual and periodic, between commas";
	return NULL;
}

void
upload_config_print(const struct upload_config *config)
{
	const char *before = "kinds = ";

	puts("[upload]");
	endpoint_print(&config->endpoint);
	printf("daily_budget = %" PRIu64 "\n", config->daily_bytes);
	for (enum upload_kind kind = 0; kind < N_UPLOAD_KINDS; kind++) {
		if (config->kinds & 1U << kind) {
			printf("%s%s", before, kind_names[kind]);
			before = ", ";
		}
	}
	printf("\nearlier = %s\n", config->sends_earlier ? "yes" : "no");
	config_print_duration("check_every", config->check_every_ns);
}
