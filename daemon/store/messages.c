#include "daemon/store/messages.h"

#include <string.h>

#include "ipc/sockets.h"

Control__Storage *
describe_storage(const struct daemon *daemon, Control__Storage *out)
{
	const struct storage_config *budgets = &daemon->config->storage;
	struct store_status status;

	if (!store_status(daemon, &status))
		return NULL;
	control__storage__init(out);
	out->directory = (char *)status.directory;
	out->has_used_bytes = out->has_files = status.usage.is_known;
	out->used_bytes = status.usage.bytes;
	out->files = status.usage.n_files;
	out->has_unlabelled_bytes = out->has_unlabelled_files = status.usage.is_known;
	out->unlabelled_bytes = status.usage.unlabelled_bytes;
	out->unlabelled_files = status.usage.n_unlabelled;
	out->disk_budget_bytes = budgets->disk_budget_bytes;
	out->min_free_bytes = budgets->min_free_bytes;
	out->daily_write_budget_bytes = budgets->daily_write_bytes;
	out->written_today_bytes = status.written_today_bytes;
	out->saved = status.history->n_saved;
	out->evicted = status.usage.n_evicted;
	out->failed = status.history->n_failed;
	out->failing = status.history->is_failing;
	if (out->failed > 0) {
		out->last_failure = (char *)status.history->failure.text;
		out->has_since_failure_ns = true;
		out->since_failure_ns = boottime_ns() - status.history->failed_ns;
	}
	return out;
}

static void
describe_incident(Control__Incident *out, struct catalog_entry *entry)
{
	struct incident *incident = &entry->label.incident;

	control__incident__init(out);
	out->bytes = entry->bytes;
	out->session = entry->label.session;
	out->wall_ns = entry->label.wall_ns;
	out->kind = (char *)incident_kind_name(incident->kind);
	out->trigger = incident->trigger;
	out->firings = incident->n_firings;
	out->severity = incident->severity;
	out->pid = incident->pid;
	out->app = incident->app;
	out->surface = incident->surface;
	out->detail = incident->detail;
	out->note = incident->note;
	out->cause = incident->cause;
	out->explanation = incident->explanation;
}

int
reply_with_incidents(struct daemon *daemon, struct catalog *catalog, uint64_t since_ns,
		     reply_sender *send, void *data)
{
	size_t count = catalog->entries.count;
	autofree Control__Incident *messages = calloc(count + 1, sizeof(*messages));
	autofree Control__Incident **pointers = calloc(count + 1, sizeof(Control__Incident *));
	Control__Incidents list = CONTROL__INCIDENTS__INIT;
	Control__Reply reply = CONTROL__REPLY__INIT;
	struct telemetry_config telemetry = daemon->config->telemetry;
	Control__Label labels[TELEMETRY_DEVICE_LABELS_MAX], *label_pointers[ARRAY_SIZE(labels)];
	struct store_status status;
	int r = messages && pointers && store_status(daemon, &status) ? 0 : -ENOMEM;

	for (size_t i = 0; r == 0 && i < count; i++) {
		struct catalog_entry *entry = &catalog->entries.items[i];
		Control__Incident *message = &messages[list.n_incidents];

		describe_incident(message, entry);
		message->ago_ns = store_time_since(daemon, &entry->label);
		if (message->ago_ns > since_ns)
			continue;
		if (asprintf(&message->path, "%s/%s", status.directory, entry->label.file_name) < 0)
			r = -ENOMEM;
		else
			pointers[list.n_incidents++] = message;
	}
	for (size_t i = 0; i < telemetry.n_labels; i++) {
		control__label__init(label_pointers[list.n_labels++] = &labels[i]);
		labels[i].name = telemetry.labels[i].name;
		labels[i].value = telemetry.labels[i].value;
	}
	list.labels = label_pointers;
	list.incidents = pointers;
	reply.version = PROTOCOL_VERSION;
	reply.incidents = &list;
	if (r == 0)
		r = send(data, &reply);
	for (size_t i = 0; i < list.n_incidents; i++)
		free(messages[i].path);
	return r;
}
