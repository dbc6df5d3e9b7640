// The page of `judder report`.
import { Columns } from "./columns.js";
import { counterSection } from "./counter_plots.js";
import { append, html } from "./dom.js";
import { duration } from "./format.js";
import { histogramSection } from "./histogram.js";
import { metricSection } from "./metric_table.js";
import { causeSection, missSection } from "./miss_tables.js";
import { Model } from "./model.js";
import { setSubject, startPage, unpack } from "./shell.js";
import { spanSection } from "./span_tree.js";
import { addTimeline } from "./timeline.js";
import { verdictSection } from "./verdict.js";

startPage(async (main, /** @type {ReportData} */ data) => {
	const model = new Model(data, new Columns(await unpack("columns")));
	const counterPlots = html("div", { id: "counter-plots" });

	setSubject(data.title, data.source !== "judder" && data.source,
		data.duration_ms > 0 && duration(data.duration_ms));
	append(main, verdictSection(model), causeSection(model));
	if (model.view || data.counters.some(counter => counter.n_samples > 0))
		addTimeline(main, model, counterPlots);
	append(main, missSection(model), model.view && histogramSection(model),
		spanSection(data.spans), counterSection(model, counterPlots), metricSection(model));
});
