#include "cli/gpu_observer.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/gpu_model.h"

size_t
gpu_observers_list(struct gpu_observer observers[GPU_MAX_OBSERVERS])
{
	size_t count = 0;

	observers[count++] = (struct gpu_observer){ .name = "devices" };
	for (size_t i = 0; source_types[i] && count < GPU_MAX_OBSERVERS; i++) {
		if (source_types[i]->probe)
			observers[count++] =
				(struct gpu_observer){ .name = source_types[i]->name,
						       .probe = source_types[i]->probe };
	}
	return count;
}

bool
gpu_observer_reads_files(const struct gpu_observer *observer)
{
	return strcmp(observer->name, GPU_LIBRARY_SOURCE) != 0;
}

static void
describe_client(struct survey_fact *fact, const struct gpu_client *from)
{
	struct survey_client *client = &fact->client;

	fact->subject = FACT_CLIENT;
	*client = (struct survey_client){
		.has_id = from->has_id, .id = from->id, .pid = from->pid, .ordinal = from->ordinal
	};
	text_copy(client->driver, sizeof(client->driver), from->driver);
	text_copy(client->pdev, sizeof(client->pdev), from->pdev);
	text_copy(client->process, sizeof(client->process), from->process);
}

static void
on_client(void *context, const struct gpu_client *client)
{
	struct gpu_observer *observer = context;
	struct survey_fact fact = { 0 };

	describe_client(&fact, client);
	observer->tell(observer, &fact);
}

static void
on_sample(void *context, const struct gpu_sample *sample)
{
	struct gpu_observer *observer = context;
	struct survey_fact fact = { .subject = FACT_DEVICE,
				    .has_counter = true,
				    .counter = { .quantity = sample->quantity,
						 .is_interval = sample->kind == SOURCE_INTERVAL,
						 .value = sample->value } };

	/* What a round does not give is unknown in it anyway. */
	if (sample->kind == SOURCE_GAP)
		return;
	text_copy(fact.counter.part, sizeof(fact.counter.part), sample->part);
	if (sample->client)
		describe_client(&fact, sample->client);
	else
		text_copy(fact.device.identity.label, GPU_LABEL_SIZE, sample->device);
	observer->tell(observer, &fact);
}

static void
on_refusal(void *context)
{
	struct gpu_observer *observer = context;

	observer->tell(observer, &(struct survey_fact){ .subject = FACT_HIDDEN_PROCESSES });
}

static int
list_devices(struct gpu_observer *observer)
{
	CLEANUP(gpu_devices_clear) struct gpu_devices devices = { 0 };

	if (gpu_devices_update(&devices, observer->files) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH (device, &devices.list) {
		struct survey_fact fact = { .subject = FACT_DEVICE, .device.identity = *device };

		fact.device.power = gpu_is_asleep(observer->files, device->directory)
					    ? SURVEY_ASLEEP
					    : SURVEY_AWAKE;
		gpu_find_model(observer->files, device, fact.device.model,
			       sizeof(fact.device.model));
		observer->tell(observer, &fact);
	}
	return 0;
}

static int
read_probe(struct gpu_observer *observer)
{
	struct gpu_output output = {
		.sample = on_sample, .client = on_client, .refused = on_refusal, .context = observer
	};
	int r = observer->is_open
			? 0
			: observer->probe->open(observer->files, output, &observer->state);

	if (r < 0)
		return r;
	observer->is_open = true;
	observer->probe->read(observer->state);
	return 0;
}

int
gpu_observer_look(struct gpu_observer *observer)
{
	int r = observer->probe ? read_probe(observer) : list_devices(observer);

	if (r < 0)
		log_error("cannot read %s: %s", observer->name, strerror(-r));
	return r;
}

void
gpu_observer_close(struct gpu_observer *observer)
{
	if (observer->is_open)
		observer->probe->close(observer->state);
	observer->is_open = false;
}
