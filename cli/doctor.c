#include <pwd.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/doctor_checks.h"
#include "cli/options.h"

static const char help[] =
	"Usage: judder doctor [--json]\n"
	"\n"
	"List what works on this machine and, for what does not, the fix. This changes\n"
	"nothing and wakes no GPU. The exit status is 1 only if something is 'broken':\n"
	"missing hardware, missing rights and no daemon are no failures.\n"
	"\n"
	"  --json  print it as JSON\n";

void
doctor_name_user(uid_t uid, char name[DOCTOR_USER_SIZE])
{
	const struct passwd *entry = getpwuid(uid);

	if (entry)
		text_copy(name, DOCTOR_USER_SIZE, entry->pw_name);
	else
		snprintf(name, DOCTOR_USER_SIZE, "%u", uid);
}

int
command_doctor(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, OPTION_JSON },
						 { 0 } };
	CLEANUP(doctor_report_clear) struct doctor_report report = { 0 };
	char config_path[PATH_MAX] = "";
	bool json = false;

	while (options_next(argc, argv, "", options, help) != -1)
		json = true;
	options_end(argc, argv);

	doctor_name_user(geteuid(), report.user);
	doctor_check_daemon(&report, config_path);
	doctor_check_installation(&report, config_path);
	doctor_check_kernel(&report);
	doctor_check_sources(&report);
	if (report.error == 0 && json)
		report.error = doctor_print_json(&report);
	else if (report.error == 0)
		doctor_print_text(&report);
	if (report.error < 0)
		log_error("out of memory");
	return report.error < 0 || doctor_count(&report, STATE_BROKEN) > 0 ? EXIT_FAILURE
									   : EXIT_SUCCESS;
}
