#include "producers/bench/listing.h"

#include <string.h>

#include "base/json_document.h"
#include "base/text.h"
#include "producers/bench/built_in.h"

static const char *
description_of(const struct workload_id *id)
{
	return id->kind == WORKLOAD_BUILT_IN ? built_in_find(id->source)->description : id->source;
}

static int
write_json(const workload_list *list, FILE *out)
{
	CLEANUP(json_document_freep) struct json_document *json = json_document_new(out);

	if (!json)
		return -ENOMEM;
	json_begin_object(json, NULL);
	json_begin_array(json, "workloads");
	ARRAY_FOR_EACH (id, list) {
		json_begin_object(json, NULL);
		json_add_string(json, "name", id->name);
		json_add_string(json, "description", description_of(id));
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	return json_document_status(json);
}

int
listing_write(const workload_list *list, bool as_json, FILE *out)
{
	char description[PATH_MAX];
	int width = 0;

	if (as_json)
		return write_json(list, out);
	ARRAY_FOR_EACH (id, list)
		width = MAX(width, (int)strlen(id->name));
	ARRAY_FOR_EACH (id, list) {
		text_copy(description, sizeof(description), description_of(id));
		text_make_printable(description);
		fprintf(out, "%-*s  %s\n", width, id->name, description);
	}
	return 0;
}
