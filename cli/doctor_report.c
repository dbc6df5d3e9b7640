#include "cli/doctor_report.h"

#include <stdarg.h>
#include <string.h>

#include "base/json_document.h"
#include "base/text.h"
#include "cli/paragraph.h"

#define DETAIL_COLUMN 22

static const char *const section_names[N_SECTIONS] = { "installation", "kernel", "sources",
						       "daemon" };
static const char *const state_names[] = { "ok", "absent", "fixable", "broken" };

void
doctor_find(struct doctor_report *report, enum doctor_state state, const char *topic,
	    const char *format, ...)
{
	struct diagnosis finding = { .section = report->section, .state = state };
	va_list args;

	va_start(args, format);
	vsnprintf(finding.detail, sizeof(finding.detail), format, args);
	va_end(args);
	text_copy(finding.topic, sizeof(finding.topic), topic);
	if (ARRAY_APPEND(&report->findings, finding) < 0)
		report->error = -ENOMEM;
}

void
doctor_advise(struct doctor_report *report, const char *format, ...)
{
	struct diagnosis *finding;
	va_list args;

	if (report->error < 0)
		return;
	finding = &report->findings.items[report->findings.count - 1];
	va_start(args, format);
	vsnprintf(finding->fix, sizeof(finding->fix), format, args);
	va_end(args);
}

size_t
doctor_count(const struct doctor_report *report, enum doctor_state state)
{
	size_t count = 0;

	ARRAY_FOR_EACH (finding, &report->findings)
		count += finding->state == state;
	return count;
}

/* A fix stays on one line, so that it can be copied. */
static void
print_finding(struct diagnosis finding)
{
	char text[sizeof(finding.subject) + sizeof(finding.detail) + 2];

	text_make_printable(finding.topic);
	text_make_printable(finding.fix);
	printf("  %-8s %-10s ", state_names[finding.state], finding.topic);
	snprintf(text, sizeof(text), "%s%s%s", finding.subject, finding.subject[0] ? ": " : "",
		 finding.detail);
	paragraph_print(DETAIL_COLUMN, text);
	if (finding.fix[0])
		printf("%*s%s\n", DETAIL_COLUMN, "fix: ", finding.fix);
}

static bool
has_other_rights(const struct doctor_report *report)
{
	return report->daemon_user[0] && strcmp(report->user, report->daemon_user) != 0;
}

static void
print_heading(const struct doctor_report *report, enum doctor_section section)
{
	char text[2 * DOCTOR_USER_SIZE + 128];

	if (section == SECTION_SOURCES)
		snprintf(text, sizeof(text),
			 "Sources with your rights, as %s: what 'judder gpu' gets, and 'judder "
			 "record' when it starts its own daemon",
			 report->user);
	else if (section == SECTION_DAEMON && report->daemon_user[0])
		snprintf(text, sizeof(text), "The daemon, as %s: what its sessions get%s",
			 report->daemon_user,
			 has_other_rights(report) ? ", by its own rights and not yours" : "");
	else
		snprintf(text, sizeof(text), "The %s", section_names[section]);
	paragraph_print(0, text);
}

void
doctor_print_text(const struct doctor_report *report)
{
	size_t n_broken = doctor_count(report, STATE_BROKEN);
	size_t n_fixable = doctor_count(report, STATE_FIXABLE);

	for (enum doctor_section section = 0; section < N_SECTIONS; section++) {
		print_heading(report, section);
		ARRAY_FOR_EACH (finding, &report->findings) {
			if (finding->section == section)
				print_finding(*finding);
		}
		putchar('\n');
	}
	if (n_broken > 0)
		printf("%zu thing%s broken.", n_broken, n_broken == 1 ? " is" : "s are");
	else
		fputs("Nothing is broken.", stdout);
	if (n_fixable > 0)
		printf(" %zu %s would give more%s.", n_fixable, n_fixable == 1 ? "fix" : "fixes",
		       geteuid() == 0 ? "" : "; most fixes need a root shell");
	putchar('\n');
	if (n_fixable > 0 && has_other_rights(report))
		puts("The daemon's sessions need no fix to your rights: they have the daemon's.");
}

int
doctor_print_json(const struct doctor_report *report)
{
	CLEANUP(json_document_freep) struct json_document *json = json_document_new(stdout);

	if (!json)
		return -ENOMEM;
	json_begin_object(json, NULL);
	json_add_string(json, "user", report->user);
	json_add_string_or_null(json, "daemon_user", report->daemon_user);
	json_begin_array(json, "findings");
	for (enum doctor_section section = 0; section < N_SECTIONS; section++) {
		ARRAY_FOR_EACH (finding, &report->findings) {
			if (finding->section != section)
				continue;
			json_begin_object(json, NULL);
			json_add_string(json, "section", section_names[section]);
			json_add_string(json, "topic", finding->topic);
			json_add_string_or_null(json, "subject", finding->subject);
			json_add_string(json, "state", state_names[finding->state]);
			json_add_string(json, "detail", finding->detail);
			json_add_string_or_null(json, "fix", finding->fix);
			json_end_object(json);
		}
	}
	json_end_array(json);
	json_end_object(json);
	return json_document_status(json);
}

void
doctor_report_clear(struct doctor_report *report)
{
	free(report->findings.items);
}
