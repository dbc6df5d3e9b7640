// How many frames took how long. The counts are on a log scale, so that a single hitch shows.
import { html, percentOf, refill, section } from "./dom.js";
import { brief, counted, figure, whole } from "./format.js";

/** @typedef {{ from: number, to: number, count: number, missed: number }} Bin */

const MOST_BINS = 60;
// Frames longer than this many medians, and than the p99, share the last bin.
const MEDIANS_COVERED = 12;

/** @param {number} least */
function roundStep(least) {
	const power = 10 ** Math.floor(Math.log10(least));

	return power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
}

/** @param {View} view @param {Metric} times @param {Float64Array} values */
function countBins(view, times, values) {
	const covered = Math.min(times.max, Math.max(MEDIANS_COVERED * times.median, times.p99));
	const top = Math.max(covered, 2 * times.median, 0.1), step = roundStep(top / MOST_BINS);
	const bins = Array.from({ length: Math.floor(top / step) + 1 },
		(_, i) => ({ from: i * step, to: (i + 1) * step, count: 0, missed: 0 }));
	const last = bins[bins.length - 1];

	if (times.max >= last.to)
		last.to = Infinity;
	values.forEach((ms, row) => {
		if (Number.isNaN(ms))
			return;
		const bin = bins[Math.max(Math.floor(ms / step + 1e-9), 0)] || last;

		bin.count++;
		bin.missed += view.missAt.has(row) ? 1 : 0;
	});
	return bins;
}

/** @param {Bin} bin @param {string} word */
function describeBin(bin, word) {
	const range = bin.to === Infinity ? `${brief(bin.from)} ms or more` :
		`${brief(bin.from)} to ${brief(bin.to)} ms`;

	return `${range}: ${counted(bin.count, "frame")}` +
		(bin.missed > 0 ? `, ${whole(bin.missed)} ${word}` : "");
}

/** @param {View} view @param {Metric} times @param {Float64Array} values */
function drawHistogram(view, times, values) {
	const bins = countBins(view, times, values), word = view.hasCauses ? "missed" : "marked";
	/** @param {number} count */
	const height = count => count > 0 ? Math.log10(count) + 0.3 : 0;
	const top = height(Math.max(...bins.map(bin => bin.count))) * 1.05;
	const labelEvery = bins.length > 30 ? 10 : 5;
	const rules = [], readout = html("span.readout");

	for (let count = 1; height(count) <= top; count *= 10)
		rules.push(html("div.rule", { "aria-hidden": true,
			"style": { bottom: percentOf(height(count), top) } },
		html("span", whole(count))));
	const bars = bins.map((bin, i) => html("div.bin",
		bin.count === 0 ? { "aria-hidden": true } : {
			"role": "listitem",
			"aria-label": describeBin(bin, word),
			"mouseenter": () => refill(readout, describeBin(bin, word)),
			"mouseleave": () => refill(readout),
		},
		html(2 * bin.missed > bin.count ? "div.column.missed" : "div.column",
			{ style: { height: percentOf(height(bin.count), top) } }),
		(bin.to === Infinity || (i % labelEvery === 0 && i < bins.length - 3)) &&
			html("span.label", `${bin.to === Infinity ? "≥" : ""}${brief(bin.from)}`)));

	return [
		html("div.plot-head", html("h3", `Frames of ${view.name} by frame time, in ms`,
			view.isEstimate && html("span.badge", "estimated")), readout),
		html("div.histogram", { role: "list" }, rules, bars),
		html("p.quiet", `Median ${figure(times.median)} ms, p95 ${figure(times.p95)} ms, `,
			`p99 ${figure(times.p99)} ms. Counts are on a log scale.`,
			view.misses.length > 0 && ` Striped bars are mostly ${word} frames.`),
	];
}

/** @param {Model} model */
export function histogramSection(model) {
	const body = html("div"), node = section("histogram", "Histogram", body);
	const update = () => {
		const view = model.view;
		const times = view.byName.get("frame_time"), values = view.series("frame_time");

		node.hidden = !values;
		refill(body, times && values && drawHistogram(view, times, values));
	};

	model.on("view", update);
	update();
	return node;
}
