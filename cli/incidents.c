#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/state_json.h"
#include "ipc/sockets.h"

static const char help[] =
	"Usage: judder incidents [--since TIME] [--json]\n"
	"\n"
	"List the snapshots that the daemon has saved, oldest first, and why it took each.\n"
	"\n"
	"  --since TIME  only the recent ones, such as 24h\n"
	"  --json        print them as JSON\n";

/* In characters, which printf() does not count. */
static int
width_of(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += ((unsigned char)*text & 0xc0) != 0x80;
	return width;
}

static void
print_cell(const char *text, int width)
{
	printf("%s%*s  ", text, width - width_of(text), "");
}

/* A kind has brackets, to tell it from a trigger. */
static const char *
trigger_of(const Control__Incident *incident, char out[32])
{
	snprintf(out, 32, "(%.29s)", incident->kind);
	return incident->trigger[0] ? incident->trigger : out;
}

/* A daemon need not state one. */
static const char *
cause_of(const Control__Incident *incident)
{
	return incident->cause && incident->cause[0] ? incident->cause : "-";
}

static struct formatted
format_time(uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct formatted out = { "-" };
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(out.text, sizeof(out.text), "%Y-%m-%d %H:%M:%S", &local);
	return out;
}

static void
print_incident(const Control__Incident *incident, int trigger_width, int app_width, int cause_width)
{
	char kind[32], severity[16] = "-";

	if (incident->severity > 0)
		snprintf(severity, sizeof(severity), incident->severity < 1e5 ? "%.1f" : "%.2g",
			 incident->severity);
	printf("%-19s  ", format_time(incident->wall_ns).text);
	print_cell(trigger_of(incident, kind), trigger_width);
	print_cell(incident->app[0] ? incident->app : "-", app_width);
	print_cell(cause_of(incident), cause_width);
	printf("%8s  %s\n", severity, incident->path);
	if (incident->detail[0])
		printf("%21s%s\n", "", incident->detail);
	if (incident->explanation && incident->explanation[0])
		printf("%21s%s\n", "", incident->explanation);
	if (incident->note[0])
		printf("%21snote: %s\n", "", incident->note);
}

static void
print_incidents(const Control__Incidents *list)
{
	int trigger_width = (int)strlen("TRIGGER"), app_width = (int)strlen("APP");
	int cause_width = (int)strlen("CAUSE");

	for (size_t i = 0; i < list->n_incidents; i++) {
		Control__Incident *incident = list->incidents[i];
		char *texts[] = { incident->kind,   incident->trigger,    incident->app,
				  incident->detail, incident->note,       incident->path,
				  incident->cause,  incident->explanation };
		char kind[32];

		for (size_t j = 0; j < ARRAY_SIZE(texts); j++)
			if (texts[j])
				text_make_printable(texts[j]);
		trigger_width = MAX(trigger_width, width_of(trigger_of(incident, kind)));
		app_width = MAX(app_width, width_of(incident->app));
		cause_width = MAX(cause_width, width_of(cause_of(incident)));
	}
	printf("%-19s  %-*s  %-*s  %-*s  SEVERITY  FILE\n", "TIME", trigger_width, "TRIGGER",
	       app_width, "APP", cause_width, "CAUSE");
	for (size_t i = 0; i < list->n_incidents; i++)
		print_incident(list->incidents[i], trigger_width, app_width, cause_width);
}

int
command_incidents(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, OPTION_JSON },
						 { "since", required_argument, NULL, OPTION_SINCE },
						 { 0 } };
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	autoclient struct client client = CLIENT_INIT;
	Control__ListIncidents list = CONTROL__LIST_INCIDENTS__INIT;
	Control__Request request = CONTROL__REQUEST__INIT;
	bool json = false;
	int option;

	while ((option = options_next(argc, argv, "", options, help)) != -1) {
		json |= option == OPTION_JSON;
		list.has_since_ns |= option == OPTION_SINCE;
		if (option == OPTION_SINCE)
			list.since_ns = options_duration("--since", optarg);
	}
	options_end(argc, argv);

	request.command_case = CONTROL__REQUEST__COMMAND_INCIDENTS;
	request.incidents = &list;
	if (client_connect(&client, runtime_dir()) < 0 ||
	    client_call(&client, &request, &reply) < 0)
		return EXIT_FAILURE;
	if (!reply->incidents) {
		client_bad_reply(&client);
		return EXIT_FAILURE;
	}
	if (json)
		return incidents_print_json(reply->incidents) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	if (reply->incidents->n_incidents > 0)
		print_incidents(reply->incidents);
	else if (list.has_since_ns)
		log_info("no incidents in the last %s", format_duration(list.since_ns).text);
	else
		log_info("no incidents");
	return EXIT_SUCCESS;
}
