#include "cli/telemetry_json.h"

#include "base/json_document.h"
#include "ipc/telemetry_samples.h"
#include "ipc/telemetry_text.h"

struct writer {
	struct json_document *json;
	const Control__Family *family; /* that is open */
};

static void
end_family(const struct writer *writer)
{
	if (!writer->family)
		return;
	json_end_array(writer->json);
	json_end_object(writer->json);
}

static void
begin_family(struct writer *writer, const Control__Family *family)
{
	end_family(writer);
	writer->family = family;
	json_begin_object(writer->json, NULL);
	json_add_string(writer->json, "name", family->name);
	json_add_string(writer->json, "type", telemetry_type_name(family->type));
	json_add_string(writer->json, "help", family->help);
	json_begin_array(writer->json, "samples");
}

static int
put_sample(void *data, const struct telemetry_sample *sample)
{
	struct writer *writer = data;
	struct json_document *json = writer->json;

	if (sample->family != writer->family)
		begin_family(writer, sample->family);
	json_begin_object(json, NULL);
	json_add_string(json, "name", sample->name);
	json_begin_object(json, "labels");
	for (size_t i = 0; i < sample->n_labels; i++)
		json_add_string(json, sample->labels[i].name, sample->labels[i].value);
	json_end_object(json);
	json_add_number(json, "value", sample->value);
	if (sample->exemplar) {
		json_begin_object(json, "exemplar");
		json_add_string(json, TELEMETRY_EXEMPLAR_LABEL, sample->exemplar->incident);
		json_add_number(json, "value", sample->exemplar->value);
		json_add_seconds(json, "unix_time", sample->exemplar->wall_ns);
		json_end_object(json);
	}
	json_end_object(json);
	return 0;
}

int
telemetry_write_json(FILE *out, const Control__Telemetry *telemetry)
{
	CLEANUP(json_document_freep) struct json_document *json = json_document_new(out);
	struct writer writer = { .json = json };
	int r;

	if (!json)
		return -ENOMEM;
	json_begin_object(json, NULL);
	json_add_seconds(json, "unix_time", telemetry->taken_wall_ns);
	json_begin_array(json, "metrics");
	r = telemetry_walk(telemetry, put_sample, &writer);
	end_family(&writer);
	json_end_array(json);
	json_end_object(json);
	return r < 0 ? r : json_document_status(json);
}
