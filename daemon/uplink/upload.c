/*
 * Each round lists the snapshots and makes at most one request: a trace, or a summary that is owed.
 * What the server has taken is on the disk before the next round, and a PUT can be repeated, so a
 * kill at any point costs one request again at most.
 */
#include "daemon/uplink/upload.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/atomic_file.h"
#include "base/log.h"
#include "daemon/uplink/backoff.h"
#include "daemon/uplink/daemon_link.h"
#include "daemon/uplink/http_client.h"
#include "daemon/uplink/status.h"
#include "daemon/uplink/upload_budget.h"
#include "daemon/uplink/upload_plan.h"
#include "daemon/uplink/upload_summary.h"
#include "ipc/message.h"
#include "ipc/sockets.h"

#define UPLOAD_DIRECTORY "upload"
#define BACKOFF_MAX_CHECKS 30

/* What this round sends. */
struct job {
	uint64_t id;
	Control__Incident *incident;
	int fd;        /* of the trace, */
	char *summary; /* or else this */
};

struct uploader {
	struct uplink *uplink;
	const struct upload_config *config;
	struct queue_status *status;
	char *directory;
	uint64_t started_ns;
	struct event *timer;
	struct http_client *client;
	struct backoff backoff;
	bool has_local_error; /* the last one was not the server's */
	struct upload_budget budget;
	struct upload_record record;
	struct job job;
};

static void
end_job(struct job *job)
{
	if (job->incident)
		control__incident__free_unpacked(STEAL(job->incident), NULL);
	closep(&job->fd);
	free(STEAL(job->summary));
}

static void
end_round(struct uploader *uploader, uint64_t pause_ns)
{
	struct timeval pause = timeval_from_ns(pause_ns);

	end_job(&uploader->job);
	status_changed(uploader->uplink);
	evtimer_add(uploader->timer, &pause);
}

static void
fail_locally(struct uploader *uploader, const char *what, const char *name, const char *why)
{
	status_note_error(uploader->uplink, QUEUE_UPLOAD, "cannot %s %s: %s", what, name, why);
	uploader->has_local_error = true;
	end_round(uploader, uploader->config->check_every_ns);
}

/* Nothing is added in the middle of a round, so this is never NULL. */
static struct upload_entry *
job_entry(struct uploader *uploader)
{
	return upload_record_entry(&uploader->record, uploader->job.id);
}

/* Any other 4xx can come of a wrong url, key or region, and would throw the whole backlog away. */
static bool
is_refused_for_good(const struct http_result *result)
{
	return result->status == 413 || result->status == 414 || result->status == 415 ||
	       result->status == 422 ||
	       (result->status == 400 && strstr(result->error, "EntityTooLarge"));
}

static bool
would_fail_for_any_file(const struct http_result *result)
{
	static const unsigned statuses[] = { 401, 403, 404, 405, 429, 502, 503, 504 };

	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
		if (result->status == statuses[i])
			return true;
	return result->status ? result->status / 100 == 3 : result->sent_bytes == 0;
}

static void
note_outcome(struct uploader *uploader, const struct http_result *result)
{
	struct upload_entry *entry = job_entry(uploader);
	struct queue_status *status = uploader->status;

	if (uploader->job.summary) {
		entry->has_summary = true;
		status->sent += entry->fate == FATE_SENT;
	} else {
		entry->fate = result->is_success ? FATE_SENT : FATE_REFUSED;
		status->refused += !result->is_success;
	}
	if (result->is_success && !uploader->job.summary) {
		status->sent_bytes += uploader->job.incident->bytes;
		log_info("uploaded %s", incident_file_name(uploader->job.incident));
	}
	entry->strikes = 0;
	uploader->record.has_changed = true;
	upload_record_save(&uploader->record); /* if it fails, the next round tries and says why */
}

static void
on_sent(const struct http_result *result, void *data)
{
	struct uploader *uploader = data;
	const char *name = incident_file_name(uploader->job.incident);
	bool is_final = result->is_success || is_refused_for_good(result);

	upload_budget_settle(&uploader->budget,
			     result->sent_bytes +
				     (result->has_connected ? UPLOAD_REQUEST_BYTES : 0));
	uploader->has_local_error = false;
	if (result->is_success)
		status_note_success(uploader->uplink, QUEUE_UPLOAD);
	else if (is_final)
		status_note_error(uploader->uplink, QUEUE_UPLOAD, "%s%s is refused for good by %s",
				  uploader->job.summary ? "the summary of " : "", name,
				  result->error);
	else
		status_note_error(uploader->uplink, QUEUE_UPLOAD, "%s", result->error);

	if (is_final) {
		note_outcome(uploader, result);
		uploader->backoff.failures = 0;
		end_round(uploader, 0);
		return;
	}
	if (!would_fail_for_any_file(result))
		upload_plan_strike(job_entry(uploader), boottime_ns());
	end_round(uploader, backoff_next_ns(&uploader->backoff, result->retry_after_ns));
}

/* Escaped just as S3 does for a signature, since libcurl 7 signs a path as it is. */
static char *
append_segment(char *out, const char *name)
{
	bool is_only_dots = name[strspn(name, ".")] == '\0';

	for (const unsigned char *at = (const unsigned char *)name; *at; at++)
		if (*at == '/' || *at == '\\' || is_only_dots)
			*out++ = '_';
		else if (isalnum(*at) || strchr("-._~", *at))
			*out++ = (char)*at;
		else
			out += sprintf(out, "%%%02X", *at);
	return out;
}

static void
wait_for_budget(struct uploader *uploader)
{
	snprintf(uploader->status->note, sizeof(uploader->status->note),
		 "waiting for daily_budget, with %s of %s used",
		 format_size(upload_budget_used(&uploader->budget)).text,
		 format_size(uploader->config->daily_bytes).text);
	end_round(uploader, uploader->config->check_every_ns);
}

static void
send_job(struct uploader *uploader)
{
	static const char *const trace_headers[] = { "Content-Type: application/octet-stream",
						     NULL };
	static const char *const summary_headers[] = { "Content-Type: application/json", NULL };
	const struct job *job = &uploader->job;
	const char *name = incident_file_name(job->incident);
	const char *instance = uploader->uplink->instance;
	autofree char *path = malloc(3 * (strlen(instance) + strlen(name)) + sizeof("/.json"));
	const struct http_request request = {
		.method = HTTP_PUT,
		.path = path,
		.headers = job->summary ? summary_headers : trace_headers,
		.body = job->summary,
		.fd = job->fd,
		.size = job->summary ? strlen(job->summary) : job->incident->bytes,
	};
	uint64_t cost = request.size + UPLOAD_REQUEST_BYTES;
	int r;

	if (upload_budget_used(&uploader->budget) + cost > uploader->config->daily_bytes) {
		wait_for_budget(uploader);
		return;
	}
	r = path ? upload_budget_pay(&uploader->budget, cost) : -ENOMEM;
	if (r < 0) {
		fail_locally(uploader, "write in", uploader->directory, strerror(-r));
		return;
	}
	stpcpy(append_segment(stpcpy(append_segment(path, instance), "/"), name),
	       job->summary ? ".json" : "");
	http_client_send(uploader->client, &request, on_sent, uploader);
}

static void
start_summary(struct uploader *uploader, const Control__Incidents *list)
{
	const struct upload_summary summary = {
		.job = uploader->uplink->config->job,
		.instance = uploader->uplink->instance,
		.labels = list->labels,
		.n_labels = list->n_labels,
		.incident = uploader->job.incident,
		.fate = job_entry(uploader)->fate,
	};

	if ((uploader->job.summary = upload_summary_format(&summary)))
		send_job(uploader);
	else
		fail_locally(uploader, "describe", summary.incident->path, strerror(ENOMEM));
}

/* Once it is open, an eviction no longer matters. One just before is a strike like any other. */
static void
start_trace(struct uploader *uploader)
{
	struct job *job = &uploader->job;
	const char *why;

	job->fd = open(job->incident->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (job->fd >= 0) {
		send_job(uploader);
		return;
	}
	why = errno == EACCES ? "permission denied; judder-uplink needs the group " CONTROL_GROUP
			      : strerror(errno);
	upload_plan_strike(job_entry(uploader), boottime_ns());
	fail_locally(uploader, "read", job->incident->path, why);
}

static void
show_plan(struct uploader *uploader, const struct upload_plan *plan)
{
	struct queue_status *status = uploader->status;

	status->backlog = plan->backlog;
	status->backlog_bytes = plan->backlog_bytes;
	status->oldest_wall_ns = plan->oldest_wall_ns;
	status->dropped += plan->n_evicted + plan->n_too_large;
	snprintf(status->note, sizeof(status->note), "%s",
		 plan->backlog && !plan->next ? "resting for some hours after repeated failures"
					      : "");
	status_changed(uploader->uplink);
	if (plan->n_evicted)
		log_warning("upload: %u of the snapshots left the disk before their turn",
			    (unsigned)plan->n_evicted);
	if (plan->n_too_large)
		log_warning("upload: daily_budget (%s) is too small for %u of the snapshots, so "
			    "only their summaries go",
			    format_size(uploader->config->daily_bytes).text,
			    (unsigned)plan->n_too_large);
}

static void
follow_plan(struct uploader *uploader, const struct upload_plan *plan,
	    const Control__Incidents *list)
{
	/* No request will come to say that the trouble is over. */
	if (uploader->has_local_error && plan->backlog == 0)
		uploader->has_local_error = uploader->status->is_failing = false;
	if (!plan->next) {
		end_round(uploader, uploader->config->check_every_ns);
		return;
	}
	uploader->job.id = plan->next_id;
	if (!plan->fits)
		wait_for_budget(uploader);
	else if (!(uploader->job.incident = message_copy(&plan->next->base)))
		fail_locally(uploader, "send", plan->next->path, strerror(ENOMEM));
	else if (plan->needs_trace)
		start_trace(uploader);
	else
		start_summary(uploader, list);
}

static void
on_listed(void *data, const Control__Reply *reply, const char *problem)
{
	struct uploader *uploader = data;
	struct upload_plan plan = { .config = uploader->config,
				    .now_ns = boottime_ns(),
				    .since_start_ns = boottime_ns() - uploader->started_ns,
				    .used_bytes = upload_budget_used(&uploader->budget) };
	int r;

	if (reply && reply->incidents &&
	    upload_plan_make(&plan, &uploader->record, reply->incidents) < 0)
		problem = "there are more than " STRING_OF(UPLOAD_RECORD_MAX) "; delete some";
	if (!reply || !reply->incidents || problem) {
		fail_locally(uploader, "list", "the snapshots", problem ?: "no list came");
		return;
	}
	show_plan(uploader, &plan);
	r = upload_record_save(&uploader->record);
	if (r < 0)
		fail_locally(uploader, "write in", uploader->directory, strerror(-r));
	else
		follow_plan(uploader, &plan, reply->incidents);
}

static void
start_round(evutil_socket_t fd, short what, void *data)
{
	Control__ListIncidents list = CONTROL__LIST_INCIDENTS__INIT;
	Control__Request request = CONTROL__REQUEST__INIT;
	struct uploader *uploader = data;

	upload_budget_keep_time(&uploader->budget, false);
	request.command_case = CONTROL__REQUEST__COMMAND_INCIDENTS;
	request.incidents = &list;
	if (daemon_ask(uploader->uplink, &request, on_listed, uploader) < 0)
		on_listed(uploader, NULL, strerror(ENOMEM));
}

static char *
directory_in(const char *state_dir)
{
	char *directory;

	return asprintf(&directory, "%s/" UPLOAD_DIRECTORY, state_dir) < 0 ? NULL : directory;
}

static void
keep_kinds(struct upload_record *record, unsigned kinds)
{
	int r = upload_record_keep_kinds(record, kinds);

	if (r < 0)
		log_warning("cannot note in %s that an upload was switched off: %s; delete it",
			    record->directory, strerror(-r));
}

void
upload_note_opt_out(const char *state_dir)
{
	CLEANUP(upload_record_deinit) struct upload_record record = { 0 };
	autofree char *directory = directory_in(state_dir);

	if (directory && upload_record_load(&record, directory) == 0)
		keep_kinds(&record, 0);
}

static void
load_state(struct uploader *uploader)
{
	int r = upload_record_load(&uploader->record, uploader->directory);

	if (r < 0)
		log_warning("cannot read %s/" UPLOAD_RECORD_NAME ": %s; the snapshots that exist "
			    "now count as earlier ones",
			    uploader->directory,
			    r == -EBADMSG ? "it is damaged, or from a later release"
					  : strerror(-r));
	keep_kinds(&uploader->record, uploader->config->kinds);
	upload_budget_load(&uploader->budget, uploader->directory);
	atomic_file_sweep(uploader->directory);
}

int
upload_start(struct uplink *uplink)
{
	const struct upload_config *config = &uplink->config->upload;
	struct uploader *uploader;

	if (!config->endpoint.url) {
		upload_note_opt_out(uplink->state_dir);
		return 0;
	}
	if (!(uploader = uplink->uploader = malloc(sizeof(*uploader))))
		return -ENOMEM;
	*uploader = (struct uploader){
		.uplink = uplink,
		.config = config,
		.status = status_of(uplink, QUEUE_UPLOAD),
		.directory = directory_in(uplink->state_dir),
		.started_ns = boottime_ns(),
		.timer = evtimer_new(uplink->events, start_round, uploader),
		.backoff = { .min_ns = config->check_every_ns,
			     .max_ns = BACKOFF_MAX_CHECKS * config->check_every_ns },
		.job.fd = -1,
	};
	if (!uploader->directory || !uploader->timer ||
	    http_client_new(uplink->events, &config->endpoint, &uploader->client) < 0)
		return -ENOMEM;
	load_state(uploader);
	uploader->status->is_on = true;
	end_round(uploader, 0);
	return 0;
}

void
upload_stop(struct uplink *uplink)
{
	struct uploader *uploader = STEAL(uplink->uploader);

	if (!uploader)
		return;
	daemon_forget(uplink, uploader);
	if (uploader->client && http_client_is_busy(uploader->client))
		upload_budget_settle(&uploader->budget, http_client_sent_bytes(uploader->client) +
								UPLOAD_REQUEST_BYTES);
	if (uploader->client)
		upload_budget_keep_time(&uploader->budget, true);
	http_client_free(uploader->client);
	end_job(&uploader->job);
	if (uploader->timer)
		event_free(uploader->timer);
	upload_record_deinit(&uploader->record);
	free(uploader->directory);
	free(uploader);
}
