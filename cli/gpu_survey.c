#include "cli/gpu_survey.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

struct survey_counter *
survey_find_counter(const survey_counters *counters, const char *part, enum gpu_quantity quantity)
{
	ARRAY_FOR_EACH (counter, counters) {
		if (counter->quantity == quantity && strcmp(counter->part, part) == 0)
			return counter;
	}
	return NULL;
}

static int
set_counter(survey_counters *counters, const struct survey_counter *counter)
{
	struct survey_counter *old =
		survey_find_counter(counters, counter->part, counter->quantity);

	if (!old)
		return ARRAY_APPEND(counters, *counter);
	*old = *counter;
	return 0;
}

static struct survey_device *
find_device(const struct survey_round *round, const char *label)
{
	ARRAY_FOR_EACH (device, &round->devices) {
		if (strcmp(device->identity.label, label) == 0)
			return device;
	}
	return NULL;
}

/* A device that sysfs does not list is known only by its label: "DRIVER" or "DRIVER PLACE". */
static struct survey_device *
find_or_add_device(struct survey_round *round, const struct survey_device *wanted)
{
	struct survey_device *device = find_device(round, wanted->identity.label);
	struct gpu_device *identity;
	size_t length;

	if (device)
		return device;
	if (ARRAY_APPEND(&round->devices, *wanted) < 0)
		return NULL;
	device = &round->devices.items[round->devices.count - 1];
	identity = &device->identity;
	length = strcspn(identity->label, " ");
	if (!identity->driver[0]) {
		text_copy(identity->driver, MIN(length + 1, sizeof(identity->driver)),
			  identity->label);
		if (strchr(identity->label + length, ':'))
			text_copy(identity->pdev, sizeof(identity->pdev),
				  identity->label + length + 1);
	}
	return device;
}

static int
compare_clients(const void *first, const void *second)
{
	const struct survey_client *a = first, *b = second;

	return strcmp(a->driver, b->driver)
		       ?: strcmp(a->pdev, b->pdev)
		       ?: COMPARE(b->has_id, a->has_id)
		       ?: (a->has_id ? COMPARE(a->id, b->id) : COMPARE(a->pid, b->pid))
		       ?: COMPARE(a->ordinal, b->ordinal);
}

static struct survey_client *
find_or_add_client(struct survey_round *round, const struct survey_client *wanted)
{
	/* From the end, since a client's counters follow it. */
	for (size_t i = round->clients.count; i-- > 0;) {
		if (compare_clients(&round->clients.items[i], wanted) == 0)
			return &round->clients.items[i];
	}
	if (ARRAY_APPEND(&round->clients, *wanted) < 0)
		return NULL;
	return &round->clients.items[round->clients.count - 1];
}

int
survey_add(struct gpu_survey *survey, size_t round, const struct survey_fact *fact)
{
	survey_counters *counters;

	if (fact->subject == FACT_HIDDEN_PROCESSES) {
		survey->has_hidden_processes = true;
		return 0;
	}
	if (fact->subject == FACT_DEVICE) {
		struct survey_device *device =
			find_or_add_device(&survey->rounds.items[round], &fact->device);

		counters = device ? &device->counters : NULL;
	} else {
		struct survey_client *client =
			find_or_add_client(&survey->rounds.items[round], &fact->client);

		counters = client ? &client->counters : NULL;
	}
	if (!counters)
		return -ENOMEM;
	return fact->has_counter ? set_counter(counters, &fact->counter) : 0;
}

/* Without an address only the driver tells, and sysfs may know msm as msm_dpu. */
static bool
may_be_device_of(const struct gpu_device *device, const struct survey_client *client)
{
	if (client->pdev[0] || device->pdev[0])
		return strcmp(device->pdev, client->pdev) == 0;
	return strncmp(device->driver, client->driver, strlen(client->driver)) == 0;
}

static int
place_client(struct survey_round *round, struct survey_client *client)
{
	struct survey_device unlisted = { 0 }, *found = NULL;
	size_t n_found = 0;

	ARRAY_FOR_EACH (device, &round->devices) {
		if (may_be_device_of(&device->identity, client)) {
			found = found ?: device;
			n_found++;
		}
	}
	if (n_found == 0 || (n_found > 1 && !client->pdev[0])) {
		snprintf(unlisted.identity.label, sizeof(unlisted.identity.label), "%s%s%s",
			 client->driver, client->pdev[0] ? " " : "",
			 n_found ? " (one of them)" : client->pdev);
		found = find_or_add_device(round, &unlisted);
	}
	if (!found)
		return -ENOMEM;
	client->device = (size_t)(found - round->devices.items);
	return 0;
}

static int
keep_lost_counters(struct survey_device *device, const struct survey_device *before)
{
	ARRAY_FOR_EACH (counter, &before->counters) {
		struct survey_counter lost = *counter;

		lost.value = NAN;
		if (!survey_find_counter(&device->counters, lost.part, lost.quantity) &&
		    ARRAY_APPEND(&device->counters, lost) < 0)
			return -ENOMEM;
	}
	return 0;
}

int
survey_finish(struct gpu_survey *survey)
{
	for (size_t i = 1; i < survey->rounds.count; i++) {
		struct survey_round *round = &survey->rounds.items[i];

		ARRAY_SORT(&round->clients, compare_clients);
		ARRAY_FOR_EACH (client, &round->clients) {
			if (place_client(round, client) < 0)
				return -ENOMEM;
		}
		ARRAY_FOR_EACH (device, &round->devices) {
			const struct survey_device *before =
				find_device(round - 1, device->identity.label);

			if (before && keep_lost_counters(device, before) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

void
survey_clear(struct gpu_survey *survey)
{
	ARRAY_FOR_EACH (round, &survey->rounds) {
		ARRAY_FOR_EACH (device, &round->devices)
			free(device->counters.items);
		ARRAY_FOR_EACH (client, &round->clients)
			free(client->counters.items);
		free(round->devices.items);
		free(round->clients.items);
	}
	free(survey->rounds.items);
	*survey = (struct gpu_survey){ 0 };
}
