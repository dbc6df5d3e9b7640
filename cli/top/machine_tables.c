/* The outputs, the GPUs and their clients. */
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "cli/top/sections.h"
#include "cli/top/table.h"

static void
draw_note(struct pen *pen, const char *subject, const char *note)
{
	if (!note)
		return;
	pen_skip_to(pen, STYLE_PLAIN, TABLE_MARGIN);
	pen_write(pen, STYLE_STRONG, subject);
	pen_write_paragraph(pen, STYLE_FAINT, note);
}

enum {
	OUTPUT_NAME,
	OUTPUT_MODE,
	OUTPUT_VSYNCS
};

static struct cell
output_cell(const void *data, size_t row, size_t column)
{
	const Control__Top *top = data;
	const Control__TopOutput *output = top->outputs[row];

	if (column == OUTPUT_NAME)
		return cell_of(STYLE_PLAIN, "%s", output->name);
	if (column == OUTPUT_MODE && output->refresh_ns == 0)
		return cell_of(STYLE_FAINT, "-");
	if (column == OUTPUT_MODE)
		return cell_of(STYLE_PLAIN, "%s%.2f Hz", output->variable ? "up to " : "",
			       1e9 / (double)output->refresh_ns);
	if (output->vsyncs == 0)
		return cell_of(STYLE_FAINT, "idle");
	return number_cell((double)output->vsyncs * 1e9 / (double)top->period_ns, 0, "");
}

void
top_draw_outputs(struct top_view *view, struct pen *pen)
{
	static const struct column columns[] = {
		[OUTPUT_NAME] = { "OUTPUT", COLUMN_NAME, 10, 0 },
		[OUTPUT_MODE] = { "REFRESH", COLUMN_NUMBER, 9, 2 },
		[OUTPUT_VSYNCS] = { "VSYNCS/S", COLUMN_NUMBER, 0, 1 },
	};
	const Control__Top *top = view->model->top;

	if (top->n_outputs == 0)
		draw_note(pen, "Outputs: ", top->outputs_note);
	else
		table_draw(&TABLE_OF(columns, top->n_outputs, top, output_cell), pen);
}

static struct cell
size_cell(double bytes)
{
	return bytes >= 0 && bytes < 0x1p63
		       ? cell_of(STYLE_PLAIN, "%s", format_size((uint64_t)bytes).text)
		       : cell_of(STYLE_FAINT, "-");
}

static struct cell
memory_cell(const top_readings *readings)
{
	static const char *const names[][2] = { { "vram used", "vram total" },
						{ "memory used", "memory total" } };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		double used = top_reading(readings, names[i][0]);
		double total = top_reading(readings, names[i][1]);

		if (!isnan(used))
			return total > 0 ? cell_of(STYLE_PLAIN, "%.1f/%.1f GiB", used / (double)GIB,
						   total / (double)GIB)
					 : size_cell(used);
	}
	return size_cell(NAN);
}

/* The part of a reading, as "gfx" is of "gfx busy". */
static struct cell
part_cell(enum style style, const struct top_reading *reading)
{
	return cell_of(style, "%.*s", (int)(strrchr(reading->name, ' ') - reading->name),
		       reading->name);
}

static struct cell
throttling_cell(const top_readings *readings)
{
	const struct top_reading *reason = top_largest_reading(readings, "throttled");
	double throttled = top_reading(readings, "throttled");

	if (reason && reason->value > 0)
		return part_cell(STYLE_WARNING, reason);
	if (throttled > 0)
		return cell_of(STYLE_WARNING, "yes");
	return reason || !isnan(throttled) ? cell_of(STYLE_PLAIN, "no") : cell_of(STYLE_FAINT, "-");
}

enum {
	GPU_NAME,
	GPU_BUSY,
	GPU_CLOCK,
	GPU_MEMORY,
	GPU_TEMPERATURE,
	GPU_POWER,
	GPU_THROTTLED
};

static struct cell
gpu_cell(const void *data, size_t row, size_t column)
{
	const struct top_gpu *gpu = &((const struct top_gpus *)data)->devices.items[row];

	switch (column) {
	case GPU_NAME:
		return cell_of(STYLE_PLAIN, "%s", gpu->name);
	case GPU_BUSY:
		return number_cell(top_reading(&gpu->readings, "busy"), 0, "%");
	case GPU_CLOCK:
		return number_cell(top_reading(&gpu->readings, "clock"), 0, " MHz");
	case GPU_MEMORY:
		return memory_cell(&gpu->readings);
	case GPU_TEMPERATURE:
		return number_cell(top_reading(&gpu->readings, "temperature"), 0, " C");
	case GPU_POWER:
		return number_cell(top_reading(&gpu->readings, "power"), 0, " W");
	default:
		return throttling_cell(&gpu->readings);
	}
}

void
top_draw_gpus(struct top_view *view, struct pen *pen)
{
	static const struct column columns[] = {
		[GPU_NAME] = { "GPU", COLUMN_NAME, 12, 0 },
		[GPU_BUSY] = { "BUSY", COLUMN_NUMBER, 4, 6 },
		[GPU_CLOCK] = { "CLOCK", COLUMN_NUMBER, 8, 4 },
		[GPU_MEMORY] = { "MEMORY", COLUMN_NUMBER, 8, 2 },
		[GPU_TEMPERATURE] = { "TEMP", COLUMN_NUMBER, 5, 3 },
		[GPU_POWER] = { "POWER", COLUMN_NUMBER, 5, 1 },
		[GPU_THROTTLED] = { "THROTTLED", COLUMN_TEXT, 0, 5 },
	};
	const struct top_gpus *gpus = &view->model->gpus;

	if (gpus->devices.count > 0)
		table_draw(&TABLE_OF(columns, gpus->devices.count, gpus, gpu_cell), pen);
	draw_note(pen, "GPUs: ", view->model->top->gpus_note);
}

enum {
	CLIENT_PROCESS,
	CLIENT_PID,
	CLIENT_BUSY,
	CLIENT_ENGINE,
	CLIENT_MEMORY,
	CLIENT_GPU
};

static struct cell
client_cell(const void *data, size_t row, size_t column)
{
	const struct top_gpus *gpus = data;
	const struct top_client *client = &gpus->clients.items[row];
	const struct top_reading *busiest = top_largest_reading(&client->readings, "busy");

	switch (column) {
	case CLIENT_PROCESS:
		return cell_of(STYLE_PLAIN, "%s", client->process);
	case CLIENT_PID:
		return cell_of(STYLE_PLAIN, "%d", client->pid);
	case CLIENT_BUSY:
		return number_cell(busiest ? busiest->value : NAN, 0, "%");
	case CLIENT_ENGINE:
		return busiest && busiest->value > 0 ? part_cell(STYLE_PLAIN, busiest)
						     : cell_of(STYLE_FAINT, "-");
	case CLIENT_MEMORY:
		return size_cell(top_sum_of_readings(&client->readings, "resident"));
	default:
		return cell_of(STYLE_PLAIN, "%s", gpus->devices.items[client->gpu].name);
	}
}

void
top_draw_clients(struct top_view *view, struct pen *pen)
{
	static const struct column columns[] = {
		[CLIENT_PROCESS] = { "GPU CLIENT", COLUMN_NAME, 10, 0 },
		[CLIENT_PID] = { "PID", COLUMN_NUMBER, 0, 3 },
		[CLIENT_BUSY] = { "BUSY", COLUMN_NUMBER, 4, 5 },
		[CLIENT_ENGINE] = { "ENGINE", COLUMN_TEXT, 8, 2 },
		[CLIENT_MEMORY] = { "MEMORY", COLUMN_NUMBER, 9, 4 },
		[CLIENT_GPU] = { "GPU", COLUMN_NAME, 12, 1 },
	};
	const struct top_gpus *gpus = &view->model->gpus;

	if (gpus->clients.count > 0)
		table_draw(&TABLE_OF(columns, gpus->clients.count, gpus, client_cell), pen);
}
