#include "cli/top/gpus.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "metrics/gpu_series.h"

static bool
has_quantity(const char *reading, const char *quantity)
{
	const char *last_word = strrchr(reading, ' ');

	return last_word && strcmp(last_word + 1, quantity) == 0;
}

double
top_reading(const top_readings *readings, const char *name)
{
	ARRAY_FOR_EACH (reading, readings)
		if (strcmp(reading->name, name) == 0)
			return reading->value;
	return NAN;
}

const struct top_reading *
top_largest_reading(const top_readings *readings, const char *quantity)
{
	const struct top_reading *largest = NULL;

	ARRAY_FOR_EACH (reading, readings)
		if (has_quantity(reading->name, quantity) &&
		    (!largest || reading->value > largest->value))
			largest = reading;
	return largest;
}

double
top_sum_of_readings(const top_readings *readings, const char *quantity)
{
	double sum = NAN;

	ARRAY_FOR_EACH (reading, readings)
		if (has_quantity(reading->name, quantity))
			sum = (isnan(sum) ? 0 : sum) + reading->value;
	return sum;
}

/* A process's clients of one GPU add up. */
static int
add_reading(top_readings *readings, const char *name, double value)
{
	struct top_reading added = { .value = value };

	ARRAY_FOR_EACH (reading, readings) {
		if (strcmp(reading->name, name) != 0)
			continue;
		reading->value += value;
		if (has_quantity(name, "busy"))
			reading->value = MIN(reading->value, 100);
		return 0;
	}
	text_copy(added.name, sizeof(added.name), name);
	return ARRAY_APPEND(readings, added);
}

/* A driver can have one name in sysfs and another in fdinfo, so an address counts for more. */
static bool
is_same_device(const char *a, const char *b)
{
	return strchr(a, ' ') && strchr(b, ' ') ? strcmp(strchr(a, ' '), strchr(b, ' ')) == 0
						: strcmp(a, b) == 0;
}

static struct top_gpu *
get_device(struct top_gpus *gpus, const char *name)
{
	struct top_gpu added = { 0 };

	ARRAY_FOR_EACH (gpu, &gpus->devices)
		if (is_same_device(gpu->name, name))
			return gpu;
	text_copy(added.name, sizeof(added.name), name);
	return ARRAY_APPEND(&gpus->devices, added) < 0
		       ? NULL
		       : &gpus->devices.items[gpus->devices.count - 1];
}

static struct top_client *
get_client(struct top_gpus *gpus, size_t gpu, const Control__TopCounter *counter)
{
	struct top_client added = { .gpu = gpu, .pid = counter->pid };

	ARRAY_FOR_EACH (client, &gpus->clients)
		if (client->pid == counter->pid && client->gpu == gpu)
			return client;
	text_copy(added.process, sizeof(added.process), counter->process);
	return ARRAY_APPEND(&gpus->clients, added) < 0
		       ? NULL
		       : &gpus->clients.items[gpus->clients.count - 1];
}

static int
add_counter(struct top_gpus *gpus, const Control__TopCounter *counter)
{
	struct top_client *client;
	struct gpu_name name;
	struct top_gpu *gpu;

	if (!gpu_name_split(counter->name, &name))
		return 0;
	gpu = get_device(gpus, name.device);
	if (!gpu)
		return -ENOMEM;
	if (counter->pid == 0)
		return add_reading(&gpu->readings, name.words, counter->value);
	client = get_client(gpus, (size_t)(gpu - gpus->devices.items), counter);
	return client ? add_reading(&client->readings, name.words, counter->value) : -ENOMEM;
}

static int
by_name(const void *a, const void *b)
{
	return strcmp(((const struct top_gpu *)a)->name, ((const struct top_gpu *)b)->name);
}

/* In whole percent, so that clients at rest keep their order. */
static long
load_of(const struct top_client *client)
{
	const struct top_reading *busiest = top_largest_reading(&client->readings, "busy");

	return busiest ? lround(busiest->value) : 0;
}

static int
by_load(const void *first, const void *second)
{
	const struct top_client *a = first, *b = second;

	return COMPARE(load_of(b), load_of(a)) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->gpu, b->gpu);
}

int
top_gpus_read(struct top_gpus *gpus, const Control__Top *top)
{
	int r = 0;

	top_gpus_clear(gpus);
	for (size_t i = 0; r == 0 && i < top->n_counters; i++)
		if (top->counters[i]->pid == 0)
			r = add_counter(gpus, top->counters[i]);
	ARRAY_SORT(&gpus->devices, by_name);
	for (size_t i = 0; r == 0 && i < top->n_counters; i++)
		if (top->counters[i]->pid != 0)
			r = add_counter(gpus, top->counters[i]);
	ARRAY_SORT(&gpus->clients, by_load);
	return r;
}

void
top_gpus_clear(struct top_gpus *gpus)
{
	ARRAY_FOR_EACH (gpu, &gpus->devices)
		free(gpu->readings.items);
	ARRAY_FOR_EACH (client, &gpus->clients)
		free(client->readings.items);
	free(gpus->devices.items);
	free(gpus->clients.items);
	*gpus = (struct top_gpus){ 0 };
}
