#include "daemon/sources/gpu_sample.h"

#include <stdio.h>

static const struct {
	const char *name, *unit;
} quantities[] = {
	[GPU_BUSY] = { "busy", "%" },
	[GPU_CLOCK] = { "clock", "MHz" },
	[GPU_USED] = { "used", "bytes" },
	[GPU_TOTAL] = { "total", "bytes" },
	[GPU_RESIDENT] = { "resident", "bytes" },
	[GPU_TEMPERATURE] = { "temperature", "C" },
	[GPU_POWER] = { "power", "W" },
	[GPU_FAN] = { "fan", "rpm" },
	[GPU_THROTTLED] = { "throttled", "bool" },
};

const char *
gpu_quantity_name(enum gpu_quantity quantity)
{
	return quantities[quantity].name;
}

const char *
gpu_quantity_unit(enum gpu_quantity quantity)
{
	return quantities[quantity].unit;
}

/* Every sample is named, and snprintf() was a twentieth of the cost of sampling. */
static void
join(char *out, size_t size, const char *const *pieces)
{
	const char *last = out + size - 1;

	for (; *pieces; pieces++) {
		for (const char *at = *pieces; *at && out < last; at++)
			*out++ = *at;
	}
	*out = '\0';
}

static void
pass_to_host(void *context, const struct gpu_sample *sample)
{
	const struct gpu_client *client = sample->client;
	const char *pdev = client ? client->pdev : "";
	struct source_host *host = context;
	char name[256], ordinal[16] = "";

	if (client && client->ordinal > 1)
		snprintf(ordinal, sizeof(ordinal), " #%u", client->ordinal);
	join(name, sizeof(name),
	     (const char *[]){ "GPU ", sample->part, sample->part[0] ? " " : "",
			       gpu_quantity_name(sample->quantity), " (",
			       client ? client->driver : sample->device, pdev[0] ? " " : "", pdev,
			       ordinal, ")", NULL });
	host->sample(host, &(struct source_sample){ .kind = sample->kind,
						    .pid = client ? client->pid : 0,
						    .process = client ? client->process : "",
						    .name = name,
						    .unit = gpu_quantity_unit(sample->quantity),
						    .value = sample->value,
						    .since_ns = sample->since_ns,
						    .at_ns = sample->at_ns });
}

struct gpu_output
gpu_output_to_host(struct source_host *host)
{
	return (struct gpu_output){ .sample = pass_to_host, .context = host };
}
