#include "cli/uplink_status.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

static bool
is_in_state(const Control__Uplink *uplink, const char *state)
{
	return strcmp(uplink->state, state) == 0;
}

static const char *
describe_absence(const Control__Uplink *uplink)
{
	if (is_in_state(uplink, "stopped"))
		return "was stopped";
	return is_in_state(uplink, "gone") ? "has died" : "is not heard from";
}

static struct formatted
format_age(const Control__Uplink *uplink, uint64_t at_report_ns)
{
	return format_duration(uplink->since_ns + at_report_ns);
}

static void
print_line(const char *title, char *text)
{
	text_make_printable(text);
	printf("  %-11s %s\n", title, text);
}

static void
print_queue(const Control__Uplink *uplink, Control__UplinkQueue *queue, const char *title,
	    const char *one, const char *many)
{
	if (!queue)
		return;
	printf("\n%s%s\n", title, queue->failing ? " (failing)" : "");
	printf("  backlog     %" PRIu64 " %s, %s", queue->backlog, queue->backlog == 1 ? one : many,
	       format_size(queue->backlog_bytes).text);
	if (queue->has_oldest_ns)
		printf(", back to %s ago", format_age(uplink, queue->oldest_ns).text);
	printf("\n  sent        %" PRIu64 ", %s", queue->sent, format_size(queue->sent_bytes).text);
	if (queue->has_since_success_ns)
		printf("; last worked %s ago", format_age(uplink, queue->since_success_ns).text);
	printf("\n  losses      %" PRIu64 " refused by the server, %" PRIu64 " dropped here\n",
	       queue->refused, queue->dropped);
	if (queue->repeats > 0)
		printf("  repeats     %" PRIu64
		       " turned down, after an attempt that may have arrived\n",
		       queue->repeats);
	if (queue->note)
		print_line("note", queue->note);
	if (queue->last_failure) {
		text_make_printable(queue->last_failure);
		printf("  last error  %s ago: %s\n",
		       format_age(uplink, queue->since_failure_ns).text, queue->last_failure);
	}
}

void
uplink_print(Control__Uplink *uplink)
{
	Control__UplinkReport *report = uplink ? uplink->report : NULL;

	if (!report) {
		puts("\nuplink: not heard from since judderd started");
		return;
	}
	printf("\nuplink, pid %d", uplink->pid);
	if (!is_in_state(uplink, "running"))
		printf(", %s; this is from %s ago", describe_absence(uplink),
		       format_age(uplink, 0).text);
	putchar('\n');
	print_line("instance", report->instance);
	if (report->listen)
		print_line("/metrics", report->listen);
	print_queue(uplink, report->remote_write, "remote write", "batch", "batches");
	print_queue(uplink, report->upload, "upload", "snapshot", "snapshots");
}

static void
put_age(struct json_document *json, const char *key, const Control__Uplink *uplink, bool is_known,
	uint64_t at_report_ns)
{
	if (is_known)
		json_add_seconds(json, key, uplink->since_ns + at_report_ns);
	else
		json_add_null(json, key);
}

static void
put_queue(struct json_document *json, const char *key, const Control__Uplink *uplink,
	  const Control__UplinkQueue *queue)
{
	if (!queue) {
		json_add_null(json, key);
		return;
	}
	json_begin_object(json, key);
	json_add_count(json, "backlog", queue->backlog);
	json_add_count(json, "backlog_bytes", queue->backlog_bytes);
	put_age(json, "oldest_seconds", uplink, queue->has_oldest_ns, queue->oldest_ns);
	json_add_count(json, "sent", queue->sent);
	json_add_count(json, "sent_bytes", queue->sent_bytes);
	json_add_count(json, "refused", queue->refused);
	json_add_count(json, "dropped", queue->dropped);
	json_add_count(json, "repeats", queue->repeats);
	json_add_count(json, "errors", queue->errors);
	json_add_bool(json, "failing", queue->failing);
	json_add_string_or_null(json, "note", queue->note ?: "");
	json_add_string_or_null(json, "last_failure", queue->last_failure ?: "");
	put_age(json, "seconds_since_failure", uplink, queue->last_failure,
		queue->since_failure_ns);
	put_age(json, "seconds_since_success", uplink, queue->has_since_success_ns,
		queue->since_success_ns);
	json_end_object(json);
}

void
uplink_put_json(struct json_document *json, const Control__Uplink *uplink)
{
	json_begin_object(json, "uplink");
	json_add_string(json, "state", uplink ? uplink->state : "absent");
	if (uplink) {
		json_add_count(json, "pid", (uint64_t)uplink->pid);
		json_add_seconds(json, "seconds_since_report", uplink->since_ns);
		json_add_string(json, "instance", uplink->report->instance);
		json_add_string_or_null(json, "listen", uplink->report->listen ?: "");
		put_queue(json, "remote_write", uplink, uplink->report->remote_write);
		put_queue(json, "upload", uplink, uplink->report->upload);
	}
	json_end_object(json);
}

static void
diagnose_queue(struct doctor_report *report, const Control__UplinkQueue *queue, const char *title)
{
	if (!queue)
		return;
	if (queue->failing)
		doctor_find(report, STATE_FIXABLE, "uplink",
			    "%s fails, with a backlog of %" PRIu64 ": %s", title, queue->backlog,
			    queue->last_failure ?: "");
	else
		doctor_find(report, STATE_OK, "uplink", "%s has a backlog of %" PRIu64 "%s%s",
			    title, queue->backlog, queue->note ? ": " : "", queue->note ?: "");
}

void
uplink_diagnose(struct doctor_report *report, const Control__Uplink *uplink)
{
	if (!uplink)
		return;
	if (!is_in_state(uplink, "running")) {
		doctor_find(report, STATE_FIXABLE, "uplink",
			    "judder-uplink %s, and last reported %s ago", describe_absence(uplink),
			    format_age(uplink, 0).text);
		doctor_advise(report, "systemctl restart judder-uplink");
		return;
	}
	if (uplink->report->listen)
		doctor_find(report, STATE_OK, "uplink", "it serves /metrics on %s",
			    uplink->report->listen);
	diagnose_queue(report, uplink->report->remote_write, "remote write");
	diagnose_queue(report, uplink->report->upload, "upload");
}
