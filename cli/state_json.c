#include "cli/state_json.h"

#include "base/clock.h"
#include "base/log.h"
#include "cli/telemetry_status.h"
#include "cli/trigger_status.h"
#include "cli/uplink_status.h"
#include "ipc/incident_json.h"

static void
put_events(struct json_document *json, const Control__Account *events)
{
	json_begin_object(json, "events");
	json_add_count(json, "written", events->written);
	json_add_count(json, "kept", events->kept);
	json_add_count(json, "dropped", events->dropped);
	json_add_count(json, "overwritten", events->overwritten);
	json_add_count(json, "unmatched", events->unmatched);
	json_add_count(json, "trimmed", events->trimmed);
	json_end_object(json);
}

static void
put_producers(struct json_document *json, Control__Producer *const *producers, size_t n_producers)
{
	json_begin_array(json, "producers");
	for (size_t i = 0; i < n_producers; i++) {
		const Control__Producer *producer = producers[i];

		json_begin_object(json, NULL);
		json_add_count(json, "pid", (uint64_t)producer->pid);
		json_add_count(json, "uid", producer->uid);
		json_add_string(json, "name", producer->name);
		json_add_bool(json, "connected", producer->connected);
		put_events(json, producer->events);
		json_add_count(json, "frames", producer->frames);
		if (producer->has_history_ns)
			json_add_seconds(json, "history_seconds", producer->history_ns);
		if (producer->has_used_bytes)
			json_add_count(json, "used_bytes", producer->used_bytes);
		if (producer->has_threads)
			json_add_count(json, "threads", producer->threads);
		json_end_object(json);
	}
	json_end_array(json);
}

static void
put_helper(struct json_document *json, const Control__Source *source)
{
	if (!source->helper)
		return;
	json_begin_object(json, "helper");
	json_add_string(json, "state", source->helper);
	if (source->helper_problem && source->helper_fix) {
		json_add_string(json, "problem", source->helper_problem);
		json_add_string(json, "fix", source->helper_fix);
	}
	json_end_object(json);
}

static void
put_sources(struct json_document *json, Control__Source *const *sources, size_t n_sources)
{
	json_begin_array(json, "sources");
	for (size_t i = 0; i < n_sources; i++) {
		json_begin_object(json, NULL);
		json_add_string(json, "name", sources[i]->name);
		json_add_bool(json, "running", sources[i]->running);
		json_add_bool(json, "available", sources[i]->available);
		json_add_string(json, "detail", sources[i]->detail);
		put_helper(json, sources[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void
put_session(struct json_document *json, const Control__Session *session)
{
	json_begin_object(json, NULL);
	json_add_string(json, "name", session->name);
	json_add_string(json, "categories", session->categories);
	json_begin_array(json, "sources");
	for (size_t i = 0; i < session->n_sources; i++)
		json_add_string(json, NULL, session->sources[i]);
	json_end_array(json);
	if (session->has_sample_period_ns)
		json_add_seconds(json, "sample_period_seconds", session->sample_period_ns);
	json_add_bool(json, "stream", session->stream);
	json_add_count(json, "buffer_bytes", session->buffer_bytes);
	json_add_count(json, "used_bytes", session->used_bytes);
	json_add_seconds(json, "history_seconds", session->history_ns);
	put_events(json, session->events);
	put_producers(json, session->producers, session->n_producers);
	json_end_object(json);
}

static void
put_daemon(struct json_document *json, const Control__Status *status)
{
	json_begin_object(json, "daemon");
	json_add_string(json, "version", status->daemon_version);
	json_add_count(json, "pid", (uint64_t)status->pid);
	json_add_seconds(json, "uptime_seconds", status->uptime_ns);
	json_add_seconds(json, "cpu_seconds", status->cpu_ns);
	json_add_count(json, "resident_bytes", status->resident_bytes);
	json_add_string(json, "clock", status->clock);
	json_add_count(json, "producers", status->producers);
	json_add_count(json, "producers_rejected", status->producers_rejected);
	json_add_bool(json, "idle", status->has_idle_period_ns);
	json_end_object(json);
}

static void
put_bus(struct json_document *json, const Control__Bus *bus)
{
	json_begin_object(json, "bus");
	json_add_string(json, "state", bus->state);
	json_add_string(json, "detail", bus->detail);
	json_end_object(json);
}

static void
put_storage(struct json_document *json, const Control__Storage *storage)
{
	json_begin_object(json, "storage");
	json_add_string(json, "directory", storage->directory);
	if (storage->has_used_bytes) {
		json_add_count(json, "used_bytes", storage->used_bytes);
		json_add_count(json, "files", storage->files);
		json_add_count(json, "unlabelled_bytes", storage->unlabelled_bytes);
		json_add_count(json, "unlabelled_files", storage->unlabelled_files);
	}
	json_add_count(json, "disk_budget_bytes", storage->disk_budget_bytes);
	json_add_count(json, "min_free_bytes", storage->min_free_bytes);
	json_add_count(json, "daily_write_budget_bytes", storage->daily_write_budget_bytes);
	json_add_count(json, "written_today_bytes", storage->written_today_bytes);
	json_add_count(json, "saved", storage->saved);
	json_add_count(json, "evicted", storage->evicted);
	json_add_count(json, "failed", storage->failed);
	json_add_bool(json, "failing", storage->failing);
	if (storage->last_failure) {
		json_add_string(json, "last_failure", storage->last_failure);
		json_add_seconds(json, "seconds_since_failure", storage->since_failure_ns);
	}
	json_end_object(json);
}

static void
put_reload(struct json_document *json, const Control__Reload *reload)
{
	json_begin_object(json, "reload");
	json_add_count(json, "applied", reload->applied);
	json_add_count(json, "failed", reload->failed);
	json_add_string_or_null(json, "error", reload->error ?: "");
	json_end_object(json);
}

static struct json_document *
begin_document(void)
{
	struct json_document *json = json_document_new(stdout);

	if (json)
		json_begin_object(json, NULL);
	else
		log_error("out of memory");
	return json;
}

static int
end_document(struct json_document *json)
{
	int r = json_document_status(json);

	json_end_object(json);
	json_document_free(json);
	if (r < 0)
		log_error("out of memory");
	return r;
}

int
status_print_json(const Control__Status *status)
{
	struct json_document *json = begin_document();

	if (!json)
		return -ENOMEM;
	put_daemon(json, status);
	if (status->bus)
		put_bus(json, status->bus);
	if (status->reload)
		put_reload(json, status->reload);
	json_begin_array(json, "sessions");
	for (size_t i = 0; i < status->n_sessions; i++)
		put_session(json, status->sessions[i]);
	json_end_array(json);
	triggers_put_json(json, status->triggers);
	put_sources(json, status->sources, status->n_sources);
	if (status->storage)
		put_storage(json, status->storage);
	telemetry_state_put_json(json, status->telemetry);
	uplink_put_json(json, status->uplink);
	return end_document(json);
}

int
summary_print_json(const Control__Summary *summary, const char *path)
{
	struct json_document *json = begin_document();

	if (!json)
		return -ENOMEM;
	json_add_string(json, "session", summary->session);
	json_add_string(json, "path", path);
	json_add_count(json, "bytes", summary->bytes);
	json_add_seconds(json, "duration_seconds", summary->duration_ns);
	put_events(json, summary->events);
	json_add_count(json, "frames", summary->frames);
	json_add_count(json, "vsyncs", summary->vsyncs);
	json_add_count(json, "gpu_samples", summary->gpu_samples);
	put_producers(json, summary->producers, summary->n_producers);
	put_sources(json, summary->sources, summary->n_sources);
	return end_document(json);
}

int
firing_print_json(const char *name, const Control__Firing *firing)
{
	struct json_document *json = begin_document();

	if (!json)
		return -ENOMEM;
	json_add_string(json, "trigger", name);
	json_add_bool(json, "configured", firing->configured);
	json_add_string(json, "result", firing_result_name(firing));
	json_add_string(json, "detail", firing->why);
	json_add_string(json, "why", firing->why); /* its old name */
	return end_document(json);
}

int
incidents_print_json(const Control__Incidents *list)
{
	struct json_document *json = begin_document();

	if (!json)
		return -ENOMEM;
	json_begin_array(json, "incidents");
	for (size_t i = 0; i < list->n_incidents; i++)
		json_add_incident(json, NULL, list->incidents[i]);
	json_end_array(json);
	return end_document(json);
}
