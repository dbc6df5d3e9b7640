#include "base/json_document.h"
#include "cli/comparison.h"

static void
put_row(struct json_document *json, const struct row *row)
{
	const struct estimate *difference = &row->change.difference;

	json_add_string(json, "metric", row->metric->name);
	json_add_string(json, "statistic", statistic_name(row->statistic));
	json_add_string(json, "unit", metric_unit_name(row_unit(row)));
	json_add_number(json, "old", row->change.old_value);
	json_add_number(json, "new", row->change.new_value);
	json_add_number(json, "change", difference->value);
	json_add_number(json, "low", difference->low);
	json_add_number(json, "high", difference->high);
	json_add_number(json, "change_percent", row->change.percent.value);
	json_add_number(json, "low_percent", row->change.percent.low);
	json_add_number(json, "high_percent", row->change.percent.high);
	json_add_string(json, "mark", mark_name(row->mark));
}

static void
put_rules(struct json_document *json, const struct comparison *comparison)
{
	json_begin_array(json, "rules");
	ARRAY_FOR_EACH (ruling, &comparison->rulings) {
		json_begin_object(json, NULL);
		json_add_string(json, "rule", ruling->rule.text);
		json_add_string(json, "verdict", verdict_name(ruling->verdict));
		if (ruling->verdict != VERDICT_MISSING)
			put_row(json, &ruling->row);
		json_end_object(json);
	}
	json_end_array(json);
}

static void
put_texts(struct json_document *json, const char *key, const text_list *texts)
{
	json_add_strings(json, key, (const char *const *)texts->items, texts->count);
}

static void
put_side(struct json_document *json, const char *key, const struct side *side)
{
	static const char *const trait_keys[N_RUN_TRAITS] = {
		[RUN_SOURCE] = "source",
		[RUN_SURFACE] = "surface",
		[RUN_TIMING] = "timing",
		[RUN_RENDERER] = "renderer",
		[RUN_SIZE] = "size",
		[RUN_MSAA] = "msaa",
		[RUN_BENCH_TIMING] = "cpu_and_gpu",
	};

	json_begin_object(json, key);
	json_begin_array(json, "runs");
	ARRAY_FOR_EACH (run, &side->runs) {
		json_begin_object(json, NULL);
		json_add_string(json, "path", run->path);
		for (size_t i = 0; i < N_RUN_TRAITS; i++)
			if (run->traits[i])
				json_add_string(json, trait_keys[i], run->traits[i]);
		put_texts(json, "notes", &run->notes);
		json_end_object(json);
	}
	json_end_array(json);
	put_texts(json, "skipped", &side->skipped);
	json_end_object(json);
}

void
comparison_add_json(struct json_document *json, const struct comparison *comparison)
{
	json_add_string(json, "verdict", verdict_name(comparison->verdict));
	put_rules(json, comparison);
	json_begin_array(json, "changes");
	ARRAY_FOR_EACH (row, &comparison->rows) {
		json_begin_object(json, NULL);
		put_row(json, row);
		json_end_object(json);
	}
	json_end_array(json);
	json_add_strings(json, "only_in_old", comparison->only_before.items,
			 comparison->only_before.count);
	json_add_strings(json, "only_in_new", comparison->only_after.items,
			 comparison->only_after.count);
	put_side(json, "old", &comparison->before);
	put_side(json, "new", &comparison->after);
	put_texts(json, "warnings", &comparison->warnings);
}

int
comparison_write_json(const struct comparison *comparison, FILE *out)
{
	CLEANUP(json_document_freep) struct json_document *json = json_document_new(out);

	if (!json)
		return -ENOMEM;
	json_begin_object(json, NULL);
	comparison_add_json(json, comparison);
	json_end_object(json);
	return json_document_status(json);
}
