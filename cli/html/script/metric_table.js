// The statistics of every metric.
import { html, longTable, numberCell, refill, section } from "./dom.js";
import { figure, whole } from "./format.js";

const STATISTICS = ["min", "median", "avg", "p95", "p99", "max"];

function metricRow(metric) {
	const show = value => metric.unit === "count" && Number.isInteger(value) ?
		whole(value) : figure(value);
	const isTotal = metric.unit !== "ms" && metric.count === 1;

	return html("tr", html("td.name", html("code", metric.name)), html("td.quiet", metric.unit),
		numberCell(isTotal ? "" : whole(metric.count)),
		STATISTICS.map(name => numberCell(isTotal && name !== "avg" ? "" : show(metric[name]))));
}

// Named passes come last, since there may be hundreds.
function rankOf(metric) {
	return metric.name === "frame_time" ? 0 : metric.name.includes("/") ? 3 :
		metric.unit === "ms" ? 1 : 2;
}

export function metricSection(model) {
	const body = html("div"), node = section("metrics", "Metrics", body);
	const update = () => {
		const metrics = model.data.metrics
			.filter(metric => !("view" in metric) || model.views[metric.view] === model.view)
			.sort((a, b) => rankOf(a) - rankOf(b));

		node.hidden = metrics.length === 0;
		refill(body, model.views.length > 1 && html("p.quiet", `Of ${model.view.label}.`),
			longTable(["Metric", "Unit", ">Count", ">Min", ">Median", ">Mean", ">p95",
				">p99", ">Max"], metrics, metricRow, 16));
	};

	model.on("view", update);
	update();
	return node;
}
