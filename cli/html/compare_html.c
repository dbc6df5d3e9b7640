#include "cli/html/html.h"
#include "cli/html/page.h"

static const unsigned char frame[] = {
#include "cli/html/compare_frame.inc"
};

static void
add_sketches(struct json_document *json, const char *key, const struct side *side)
{
	json_begin_array(json, key);
	ARRAY_FOR_EACH (run, &side->runs) {
		json_begin_object(json, NULL);
		json_add_numbers(json, "frame_times", run->sketch.frame_times,
				 run->sketch.n_frame_times);
		json_begin_object(json, "missed");
		for (enum cause cause = 0; run->sketch.has_causes && cause < N_CAUSES; cause++)
			json_add_count(json, cause_name(cause), run->sketch.n_missed[cause]);
		json_end_object(json);
		json_end_object(json);
	}
	json_end_array(json);
}

int
comparison_write_html(const struct comparison *comparison, FILE *out)
{
	CLEANUP(page_deinit) struct page page = { 0 };
	double percentiles[SKETCH_POINTS];

	if (page_init(&page) < 0 || comparison_write_text(comparison, page.text.stream) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < SKETCH_POINTS; i++)
		percentiles[i] = 100 * sketch_share(i);
	comparison_add_json(page.json, comparison);
	json_add_string(page.json, "old_path", comparison->before.path);
	json_add_string(page.json, "new_path", comparison->after.path);
	json_add_bool(page.json, "has_scaled_counts", comparison->has_scaled_counts);
	json_add_numbers(page.json, "percentiles", percentiles, SKETCH_POINTS);
	add_sketches(page.json, "old_sketches", &comparison->before);
	add_sketches(page.json, "new_sketches", &comparison->after);
	return page_write(&page, (const char *)frame, out);
}
