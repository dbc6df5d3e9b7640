// The statistics of every metric.
import { html, longTable, numberCell, refill, section } from "./dom.js";
import { figure, whole } from "./format.js";

/** @type {Statistic[]} */
const STATISTICS = ["avg", "median", "p95", "p99", "min", "max"];

/** @param {Metric} metric */
function metricRow(metric) {
	/** @param {number} value */
	const show = value => metric.unit === "count" && Number.isInteger(value) ?
		whole(value) : figure(value);
	const isTotal = metric.unit !== "ms" && metric.count === 1;

	return html("tr", html("td.name", html("code", metric.name)), html("td.quiet", metric.unit),
		STATISTICS.map(name => numberCell(isTotal && name !== "avg" ? "" : show(metric[name]))),
		numberCell(isTotal ? "" : whole(metric.count)));
}

// Named passes come last, since there may be hundreds.
/** @param {Metric} metric */
function rankOf(metric) {
	return metric.name === "frame_time" ? 0 : metric.name.includes("/") ? 3 :
		metric.unit === "ms" ? 1 : 2;
}

/** @param {Model} model */
export function metricSection(model) {
	const body = html("div"), node = section("metrics", "Metrics", body);
	const update = () => {
		const metrics = model.data.metrics
			.filter(metric => metric.view === undefined || model.views[metric.view] === model.view)
			.sort((a, b) => rankOf(a) - rankOf(b));

		node.hidden = metrics.length === 0;
		refill(body, model.views.length > 1 && html("p.quiet", `Of ${model.view.label}.`),
			longTable(["Metric", "Unit", ">Mean", ">Median", ">p95", ">p99", ">Min", ">Max",
				">Count"], metrics, metricRow, 16));
	};

	model.on("view", update);
	update();
	return node;
}
