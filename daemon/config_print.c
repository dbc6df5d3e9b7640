#include <inttypes.h>

#include "daemon/config.h"
#include "daemon/config_sections.h"
#include "daemon/sources/source.h"

static void
print_session(const struct session_config *session)
{
	const char *separator = "";

	printf("[session %s]\nbuffer = %" PRIu64 "\ncategories = %s\nsources = %s", session->name,
	       session->buffer_bytes, session->categories, session->sources ? "" : "none");
	for (size_t i = 0; source_types[i]; i++) {
		if (session->sources >> i & 1) {
			printf("%s%s", separator, source_types[i]->name);
			separator = ", ";
		}
	}
	printf("\nsample_period = %.13gms\n", (double)session->sample_period_ns / NS_PER_MS);
	config_print_duration("idle_period", session->idle_period_ns);
	config_print_duration("snapshot_every", session->snapshot_every_ns);
}

static void
print_trigger(const struct trigger_config *trigger)
{
	printf("[trigger %s]\n", trigger->name);
	config_print_unless_empty("session", trigger->session);
	printf("when = %s\n", trigger->when.kind == CONDITION_NONE ? "never" : trigger->when.text);
	config_print_unless_empty("app", trigger->apps);
	config_print_unless_empty("surface", trigger->surfaces);
	config_print_unless_empty("causes", trigger->causes);
	config_print_duration("before", trigger->before_ns);
	config_print_duration("after", trigger->after_ns);
	config_print_duration("cooldown", trigger->cooldown_ns);
	printf("max_per_day = %u\n", trigger->max_per_day);
}

void
config_print(const struct config *config)
{
	const struct storage_config *storage = &config->storage;

	for (size_t i = 0; i < config->n_sessions; i++)
		print_session(&config->sessions[i]);
	for (size_t i = 0; i < config->n_triggers; i++)
		print_trigger(&config->triggers[i]);
	telemetry_config_print(&config->telemetry);
	printf("[daemon]\ndisk_budget = %" PRIu64 "\nmin_free_space = %" PRIu64
	       "\ndaily_write_budget = %" PRIu64 "\n",
	       storage->disk_budget_bytes, storage->min_free_bytes, storage->daily_write_bytes);
	config_print_unless_empty("continuous", config->continuous);
}
