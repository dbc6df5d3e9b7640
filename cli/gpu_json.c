#include "base/json_document.h"
#include "cli/gpu_formats.h"

static void
put_parts(struct json_document *json, const char *key, const struct survey_client *client,
	  enum gpu_quantity quantity)
{
	json_begin_object(json, key);
	ARRAY_FOR_EACH (counter, &client->counters) {
		if (counter->quantity == quantity)
			json_add_number(json, counter->part, counter->value);
	}
	json_end_object(json);
}

static void
put_client(struct json_document *json, const struct survey_round *round,
	   const struct survey_client *client)
{
	json_begin_object(json, NULL);
	json_add_string(json, "driver", client->driver);
	json_add_string_or_null(json, "pdev", client->pdev);
	if (client->has_id)
		json_add_count(json, "client_id", client->id);
	else
		json_add_null(json, "client_id");
	json_add_integer(json, "pid", client->pid);
	json_add_string_or_null(json, "process", client->process);
	json_add_string(json, "device", round->devices.items[client->device].identity.label);
	put_parts(json, "engines", client, GPU_BUSY);
	put_parts(json, "resident_bytes", client, GPU_RESIDENT);
	json_end_object(json);
}

static void
put_counter(struct json_document *json, const struct survey_counter *counter)
{
	char name[sizeof(counter->part) + 16];

	snprintf(name, sizeof(name), "%s%s%s", counter->part, counter->part[0] ? " " : "",
		 gpu_quantity_name(counter->quantity));
	json_begin_object(json, name);
	json_add_number(json, "value", counter->value);
	json_add_string(json, "unit", gpu_quantity_unit(counter->quantity));
	json_add_string(json, "kind", counter->is_interval ? "interval" : "level");
	json_end_object(json);
}

static void
put_device(struct json_document *json, const struct survey_device *device)
{
	const struct gpu_device *identity = &device->identity;

	json_begin_object(json, NULL);
	json_add_string(json, "label", identity->label);
	json_add_string(json, "driver", identity->driver);
	json_add_string_or_null(json, "pdev", identity->pdev);
	json_add_string_or_null(json, "pci_id", identity->pci_id);
	json_add_string_or_null(json, "model", device->model);
	json_begin_array(json, "nodes");
	for (size_t i = 0; i < identity->n_nodes; i++)
		json_add_string(json, NULL, identity->nodes[i].name);
	json_end_array(json);
	if (device->power == SURVEY_POWER_UNKNOWN)
		json_add_null(json, "asleep");
	else
		json_add_bool(json, "asleep", device->power == SURVEY_ASLEEP);
	json_begin_object(json, "counters");
	ARRAY_FOR_EACH (counter, &device->counters)
		put_counter(json, counter);
	json_end_object(json);
	json_end_object(json);
}

static void
put_interval(struct json_document *json, const struct survey_round *round)
{
	json_begin_object(json, NULL);
	json_add_seconds(json, "duration_seconds", round->at_ns - round[-1].at_ns);
	json_begin_array(json, "devices");
	ARRAY_FOR_EACH (device, &round->devices)
		put_device(json, device);
	json_end_array(json);
	json_begin_array(json, "clients");
	ARRAY_FOR_EACH (client, &round->clients)
		put_client(json, round, client);
	json_end_array(json);
	json_end_object(json);
}

int
gpu_print_json(const struct gpu_survey *survey)
{
	CLEANUP(json_document_freep) struct json_document *json = json_document_new(stdout);

	if (!json)
		return -ENOMEM;
	json_begin_object(json, NULL);
	json_begin_array(json, "intervals");
	for (size_t i = 1; i < survey->rounds.count; i++)
		put_interval(json, &survey->rounds.items[i]);
	json_end_array(json);
	json_add_bool(json, "processes_hidden", survey->has_hidden_processes);
	json_end_object(json);
	return json_document_status(json);
}
