#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/gpu_formats.h"
#include "cli/paragraph.h"

#define HEADING_WIDTH 15
#define CLIENT_ROW "  %7s  %7s %-14.14s %10s %-16.16s %s"

/* One row of a device's counters, which is broken between its items. */
struct row {
	const char *heading;
	int column; /* 0 until it has an item */
};

static struct formatted
format_value(enum gpu_quantity quantity, double value)
{
	bool is_size = strcmp(gpu_quantity_unit(quantity), "bytes") == 0;
	struct formatted out = { "unknown" };

	if (isnan(value))
		return out;
	if (is_size && value >= 0 && value < 0x1p64)
		return format_size((uint64_t)value);
	if (quantity == GPU_BUSY && value > 0 && value < 0.05)
		return (struct formatted){ "<0.1%" };
	snprintf(out.text, sizeof(out.text), "%.*f%s%s",
		 quantity == GPU_BUSY || quantity == GPU_POWER, value,
		 quantity == GPU_BUSY ? "" : " ", gpu_quantity_unit(quantity));
	return out;
}

static void PRINTF_LIKE(2, 3) add_item(struct row *row, const char *format, ...)
{
	char item[192];
	va_list args;

	va_start(args, format);
	vsnprintf(item, sizeof(item), format, args);
	va_end(args);
	text_make_printable(item);
	if (row->column == 0)
		row->column = printf("  %-*s", HEADING_WIDTH - 2, row->heading);
	else if (row->column + (int)strlen(item) + (int)strlen(", ,") > PARAGRAPH_COLUMNS)
		row->column = printf(",\n%*s", HEADING_WIDTH, "") - (int)strlen(",\n");
	else
		row->column += printf(", ");
	row->column += printf("%s", item);
}

static void
end_row(const struct row *row)
{
	if (row->column > 0)
		putchar('\n');
}

static void
add_counter(struct row *row, const survey_counters *counters, const struct survey_counter *counter)
{
	const struct survey_counter *total =
		counter->quantity == GPU_USED
			? survey_find_counter(counters, counter->part, GPU_TOTAL)
			: NULL;
	const char *part = strcmp(counter->part, row->heading) == 0 ? "" : counter->part;

	add_item(row, "%s%s%s%s%s", part, part[0] ? " " : "",
		 format_value(counter->quantity, counter->value).text, total ? " of " : "",
		 total ? format_value(GPU_TOTAL, total->value).text : "");
}

static void
print_quantity(const survey_counters *counters, enum gpu_quantity quantity)
{
	struct row row = { quantity == GPU_USED ? "memory" : gpu_quantity_name(quantity), 0 };
	const struct survey_counter *whole = survey_find_counter(counters, "", quantity);

	if (whole)
		add_counter(&row, counters, whole);
	ARRAY_FOR_EACH (counter, counters) {
		if (counter->quantity == quantity && counter != whole)
			add_counter(&row, counters, counter);
		else if (quantity == GPU_USED && counter->quantity == GPU_TOTAL &&
			 !survey_find_counter(counters, counter->part, GPU_USED))
			add_item(&row, "%s%sunknown of %s", counter->part,
				 counter->part[0] ? " " : "",
				 format_value(GPU_TOTAL, counter->value).text);
	}
	end_row(&row);
}

/* "thermal" says more than "", and "gt1 power" more than "gt1". */
static bool
has_finer_reason(const survey_counters *counters, const struct survey_counter *flag)
{
	size_t length = strlen(flag->part);

	ARRAY_FOR_EACH (other, counters) {
		if (other != flag && other->quantity == GPU_THROTTLED && other->value > 0 &&
		    strncmp(other->part, flag->part, length) == 0 &&
		    (length == 0 || other->part[length] == ' '))
			return true;
	}
	return false;
}

static void
print_throttling(const survey_counters *counters)
{
	struct row row = { gpu_quantity_name(GPU_THROTTLED), 0 };
	const char *otherwise = NULL;

	ARRAY_FOR_EACH (flag, counters) {
		if (flag->quantity != GPU_THROTTLED)
			continue;
		otherwise = isnan(flag->value) ? "unknown" : otherwise ?: "no";
		if (flag->value > 0 && !has_finer_reason(counters, flag))
			add_item(&row, "%s%s%s", row.column ? "" : "yes",
				 !row.column && flag->part[0] ? ": " : "", flag->part);
	}
	if (otherwise && row.column == 0)
		add_item(&row, "%s", otherwise);
	end_row(&row);
}

static void
print_identity(const struct survey_device *device)
{
	const struct gpu_device *identity = &device->identity;
	struct row nodes = { "nodes", 0 }, state = { "state", 0 };
	char pci_id[32];

	paragraph_print(0, identity->label);
	snprintf(pci_id, sizeof(pci_id), "PCI device %s", identity->pci_id);
	if (device->model[0] || identity->pci_id[0]) {
		printf("  %-*s", HEADING_WIDTH - 2, "model");
		paragraph_print(HEADING_WIDTH, device->model[0] ? device->model : pci_id);
	}
	for (size_t i = 0; i < identity->n_nodes; i++)
		add_item(&nodes, "%s", identity->nodes[i].name);
	end_row(&nodes);
	if (device->power != SURVEY_POWER_UNKNOWN)
		add_item(&state, device->power == SURVEY_AWAKE
					 ? "awake"
					 : "asleep; what would wake it is left unread");
	end_row(&state);
}

/* -1 if it is unknown. */
static double
sum_of(const struct survey_client *client, enum gpu_quantity quantity)
{
	double sum = -1;

	ARRAY_FOR_EACH (counter, &client->counters) {
		if (counter->quantity == quantity)
			sum = MAX(sum, 0) + counter->value;
	}
	return sum;
}

static int
compare_use(const void *first, const void *second)
{
	const struct survey_client *a = *(const struct survey_client *const *)first;
	const struct survey_client *b = *(const struct survey_client *const *)second;

	return COMPARE(sum_of(b, GPU_BUSY), sum_of(a, GPU_BUSY))
		       ?: COMPARE(sum_of(b, GPU_RESIDENT), sum_of(a, GPU_RESIDENT))
		       ?: COMPARE(a, b);
}

/* The largest that comes after `last`, or NULL. Zeros are left out. */
static const struct survey_counter *
next_largest(const struct survey_client *client, enum gpu_quantity quantity,
	     const struct survey_counter *last)
{
	const struct survey_counter *next = NULL;

	ARRAY_FOR_EACH (counter, &client->counters) {
		bool is_later = !last || counter->value < last->value ||
				(counter->value == last->value && counter > last);

		if (counter->quantity == quantity && counter->value > 0 && is_later &&
		    (!next || counter->value > next->value))
			next = counter;
	}
	return next;
}

static struct formatted
format_cell(const struct survey_client *client, enum gpu_quantity quantity,
	    const struct survey_counter *counter, bool is_first_line)
{
	if (counter)
		return format_value(quantity, counter->value);
	if (!is_first_line)
		return (struct formatted){ "" };
	return format_value(quantity, sum_of(client, quantity) < 0 ? NAN : 0);
}

/* The name is last, where its width and its content cannot disturb the columns. */
static void
print_client(const struct survey_client *client)
{
	const struct survey_counter *engine = next_largest(client, GPU_BUSY, NULL);
	const struct survey_counter *region = next_largest(client, GPU_RESIDENT, NULL);
	char pid[16], line[256];

	snprintf(pid, sizeof(pid), "%d", client->pid);
	for (bool is_first = true; is_first || engine || region; is_first = false) {
		size_t length;

		snprintf(line, sizeof(line), CLIENT_ROW, is_first ? pid : "",
			 format_cell(client, GPU_BUSY, engine, is_first).text,
			 engine ? engine->part : "",
			 format_cell(client, GPU_RESIDENT, region, is_first).text,
			 region ? region->part : "",
			 is_first ? (client->process[0] ? client->process : "unknown") : "");
		for (length = strlen(line); length > 0 && line[length - 1] == ' ';)
			line[--length] = '\0';
		text_make_printable(line);
		puts(line);
		engine = engine ? next_largest(client, GPU_BUSY, engine) : NULL;
		region = region ? next_largest(client, GPU_RESIDENT, region) : NULL;
	}
}

static int
print_clients(const struct survey_round *round, const struct survey_device *device)
{
	autofree const struct survey_client **clients =
		calloc(round->clients.count + 1, sizeof(const struct survey_client *));
	size_t count = 0;

	if (!clients)
		return -ENOMEM;
	ARRAY_FOR_EACH (client, &round->clients) {
		if (&round->devices.items[client->device] == device)
			clients[count++] = client;
	}
	qsort(clients, count, sizeof(const struct survey_client *), compare_use);
	if (count > 0)
		printf("\n" CLIENT_ROW "\n", "PID", "BUSY", "ENGINE", "MEMORY", "REGION",
		       "PROCESS");
	else if (device->power != SURVEY_ASLEEP)
		printf("  %-*snone that reports its usage\n", HEADING_WIDTH - 2, "clients");
	for (size_t i = 0; i < count; i++)
		print_client(clients[i]);
	return 0;
}

static int
print_device(const struct survey_round *round, const struct survey_device *device)
{
	print_identity(device);
	for (enum gpu_quantity quantity = 0; quantity < GPU_N_QUANTITIES; quantity++) {
		if (quantity == GPU_THROTTLED)
			print_throttling(&device->counters);
		else if (quantity != GPU_TOTAL)
			print_quantity(&device->counters, quantity);
	}
	return print_clients(round, device);
}

/* Whether an awake GPU gives less than a user would expect. */
static bool
lacks_something(const struct survey_round *round)
{
	ARRAY_FOR_EACH (client, &round->clients) {
		if (sum_of(client, GPU_BUSY) < 0)
			return true;
	}
	ARRAY_FOR_EACH (device, &round->devices) {
		if (device->power == SURVEY_AWAKE && device->counters.count == 0)
			return true;
	}
	return false;
}

static void
print_notes(const struct gpu_survey *survey, bool is_replay)
{
	const struct survey_round *last = &survey->rounds.items[survey->rounds.count - 1];
	char origin[sizeof(survey->origin) + 16];

	if (survey->has_hidden_processes && last->devices.count > 0) {
		putchar('\n');
		if (is_replay)
			puts("Other users' processes were hidden from this capture.");
		else if (geteuid() == 0)
			puts("Some processes are hidden even from root: 'judder doctor' says why.");
		else
			puts("Other users' processes are hidden: 'sudo judder gpu' shows them.");
	}
	if (!is_replay && lacks_something(last))
		puts("\n'judder doctor' says what else could be measured, and how.");
	if (survey->origin[0]) {
		snprintf(origin, sizeof(origin), "Captured %s.", survey->origin);
		putchar('\n');
		paragraph_print(0, origin);
	}
}

int
gpu_print_text(const struct gpu_survey *survey, bool is_replay)
{
	for (size_t i = 1; i < survey->rounds.count; i++) {
		const struct survey_round *round = &survey->rounds.items[i];

		if (is_replay)
			printf("%sFrom t%zu to t%zu, %s\n\n", i > 1 ? "\n" : "", i - 1, i,
			       format_duration(round->at_ns - round[-1].at_ns).text);
		if (round->devices.count == 0 && is_replay)
			puts("No GPU and no client.");
		else if (round->devices.count == 0)
			paragraph_print(0,
					"No GPU was found. If this machine has one, 'lspci -k' and "
					"'dmesg' tell whether its driver is loaded; a container "
					"also needs to see /sys. 'judder record' times an app's "
					"frames without one.");
		ARRAY_FOR_EACH (device, &round->devices) {
			if (device != round->devices.items)
				putchar('\n');
			if (print_device(round, device) < 0)
				return -ENOMEM;
		}
	}
	print_notes(survey, is_replay);
	return 0;
}
