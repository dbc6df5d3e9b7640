#include "daemon/uplink/upload_summary.h"

#include "daemon/uplink/upload_plan.h"
#include "ipc/incident_json.h"

#define SUMMARY_VERSION 1

static const char *
fate_name(enum fate fate)
{
	return fate == FATE_SENT ? "uploaded" : fate == FATE_REFUSED ? "refused" : "too_large";
}

static int
write_summary(const struct upload_summary *summary, FILE *out)
{
	CLEANUP(json_document_freep) struct json_document *json = json_document_new(out);

	if (!json)
		return -ENOMEM;
	json_begin_object(json, NULL);
	json_add_count(json, "version", SUMMARY_VERSION);
	json_add_string(json, "job", summary->job);
	json_add_string(json, "instance", summary->instance);
	json_begin_object(json, "labels");
	for (size_t i = 0; i < summary->n_labels; i++)
		json_add_string(json, summary->labels[i]->name, summary->labels[i]->value);
	json_end_object(json);
	json_add_string(json, "file", incident_file_name(summary->incident));
	json_add_string(json, "trace", fate_name(summary->fate));
	json_add_incident(json, "incident", summary->incident);
	json_end_object(json);
	return json_document_status(json);
}

char *
upload_summary_format(const struct upload_summary *summary)
{
	autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	bool has_failed;

	if (!out)
		return NULL;
	has_failed = write_summary(summary, out) < 0 || ferror(out);
	return fclose(out) != 0 || has_failed ? NULL : STEAL(text);
}
