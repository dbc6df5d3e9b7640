#include "cli/top/json.h"

#include <math.h>

#include "base/json_document.h"
#include "metrics/frame.h"

static void
add_counts(struct json_document *json, const struct top_counts *counts)
{
	json_add_number(json, "fps", top_fps(counts));
	json_add_count(json, "misses", top_misses(counts));
	json_add_count(json, "frames_drawn", counts->drawn);
	json_add_count(json, "frames_delayed", counts->delayed);
	json_add_count(json, "frames_dropped", counts->dropped);
	json_add_count(json, "frames_superseded", counts->superseded);
	json_add_count(json, "missed_refreshes", counts->missed_refreshes);
}

static void
add_miss(struct json_document *json, const struct top_miss *miss, uint64_t now_ns)
{
	if (!miss->cause[0]) {
		json_add_null(json, "last_miss");
		return;
	}
	json_begin_object(json, "last_miss");
	json_add_count(json, "frame", miss->frame);
	json_add_seconds(json, "age_seconds", now_ns - miss->at_ns);
	json_add_bool(json, "dropped", miss->is_dropped);
	json_add_count(json, "refreshes", miss->refreshes);
	json_add_string(json, "cause", miss->cause);
	json_add_string(json, "explanation", miss->explanation);
	json_end_object(json);
}

static void
add_surface(struct json_document *json, const struct top_row *row, uint64_t now_ns)
{
	json_begin_object(json, NULL);
	json_add_string(json, "name", row->name);
	json_add_string(json, "app", row->app);
	json_add_integer(json, "pid", row->pid);
	json_add_string_or_null(json, "app_state", row->news->app_state);
	json_add_string(json, "activity", top_activity_name(row->activity));
	json_add_string(json, "timing",
			report_timing_name(row->is_estimate ? TIMING_SUBMIT : TIMING_PRESENTED));
	add_counts(json, &row->interval);
	json_add_number(json, "p99_ms", row->p99_ms);
	json_add_number(json, "longest_ms", row->longest_ms);
	json_begin_object(json, "causes");
	for (size_t i = 0; i < row->news->n_causes; i++)
		json_add_count(json, row->news->causes[i]->name, row->news->causes[i]->misses);
	json_end_object(json);
	add_miss(json, &row->miss, now_ns);
	json_begin_object(json, "total");
	add_counts(json, &row->total);
	json_end_object(json);
	json_end_object(json);
}

static void
add_output(struct json_document *json, const Control__TopOutput *output)
{
	json_begin_object(json, NULL);
	json_add_string(json, "name", output->name);
	json_add_number(json, "refresh_hz",
			output->refresh_ns ? 1e9 / (double)output->refresh_ns : NAN);
	json_add_bool(json, "variable_refresh", output->variable);
	json_add_count(json, "vsyncs", output->vsyncs);
	json_end_object(json);
}

static void
add_readings(struct json_document *json, const top_readings *readings)
{
	json_begin_object(json, "counters");
	ARRAY_FOR_EACH (reading, readings)
		json_add_number(json, reading->name, reading->value);
	json_end_object(json);
}

static void
add_gpu(struct json_document *json, const struct top_gpus *gpus, size_t index)
{
	json_begin_object(json, NULL);
	json_add_string(json, "label", gpus->devices.items[index].name);
	add_readings(json, &gpus->devices.items[index].readings);
	json_begin_array(json, "clients");
	ARRAY_FOR_EACH (client, &gpus->clients) {
		if (client->gpu != index)
			continue;
		json_begin_object(json, NULL);
		json_add_integer(json, "pid", client->pid);
		json_add_string(json, "process", client->process);
		add_readings(json, &client->readings);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void
add_all(struct json_document *json, const struct top_model *model)
{
	const Control__Top *top = model->top;

	json_add_seconds(json, "interval_seconds", top->period_ns);
	json_add_bool(json, "records_frames", top->records_frames);
	json_add_count(json, "frames_unjudged", top->unjudged_frames);
	json_begin_array(json, "surfaces");
	ARRAY_FOR_EACH (row, &model->rows)
		if ((*row)->news)
			add_surface(json, *row, model->updated_ns);
	json_end_array(json);
	json_begin_array(json, "outputs");
	for (size_t i = 0; i < top->n_outputs; i++)
		add_output(json, top->outputs[i]);
	json_end_array(json);
	json_begin_array(json, "gpus");
	for (size_t i = 0; i < model->gpus.devices.count; i++)
		add_gpu(json, &model->gpus, i);
	json_end_array(json);
	json_add_string_or_null(json, "outputs_note", top->outputs_note ?: "");
	json_add_string_or_null(json, "gpus_note", top->gpus_note ?: "");
}

int
top_print_json(const struct top_model *model, FILE *out)
{
	static const Control__Top nothing = CONTROL__TOP__INIT;
	CLEANUP(json_document_freep) struct json_document *json = json_line_new(out);
	uint64_t wall_ns = clock_ns(CLOCK_REALTIME);

	if (!json)
		return -ENOMEM;
	json_begin_object(json, NULL);
	json_add_seconds(json, "unix_time", wall_ns);
	json_add_string_or_null(json, "error", model->problem);
	add_all(json, model->problem[0] ? &(struct top_model){ .top = &nothing } : model);
	json_end_object(json);
	fputc('\n', out);
	return json_document_status(json);
}
