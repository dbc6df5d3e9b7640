// Each run of a comparison in outline: its frame times by percentile, and its misses by cause.
import { causeClass, causeLabel } from "./causes.js";
import { amount } from "./change_tables.js";
import { html, meter, numberCell, refill, section, table } from "./dom.js";
import { brief, figure } from "./format.js";
import { plotOptions } from "./plot.js";
import { onTheme } from "./shell.js";

const PERCENTILES_LABELLED = [0, 50, 90, 99, 99.9, 99.99];

// The axis gives each further nine the same room.
/** @param {number} percentile */
function nines(percentile) {
	return -Math.log10(1 - percentile / 100);
}

/** @param {number[]} values */
function meanOf(values) {
	return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/**
 * @param {HTMLElement} node
 * @param {CompareData} data
 * @param {Sketch[][]} sides
 * @param {HTMLElement} readout
 */
function drawPercentiles(node, data, sides, readout) {
	const runs = sides.flatMap((sketches, side) =>
		sketches.map(sketch => ({ side, times: sketch.frame_times })));
	const points = data.percentiles.slice(0, Math.max(...runs.map(run => run.times.length)))
		.map((percentile, i) =>
			[nines(percentile), ...runs.map(run => i < run.times.length ? run.times[i] : null)]);
	const ticker = () => PERCENTILES_LABELLED.map(percentile =>
		({ v: nines(percentile), label: percentile === 0 ? "min" : `p${percentile}` }));
	const colours = () => plotOptions(runs.map(run => run.side ? "new" : "old"), { ticker });
	/** @type {(side: number, i: number) => string} */
	const sideAt = (side, i) => figure(meanOf(sides[side].map(sketch => sketch.frame_times[i])));
	const graph = new Dygraph(node, points, {
		...colours(),
		series: Object.fromEntries(runs.map((run, i) =>
			[`y${i}`, { strokeWidth: 2, strokePattern: run.side ? null : [6, 4] }])),
		includeZero: true,
		xRangePad: 16,
		interactionModel: {},
		highlightCallback: (event, x, found, i) => refill(readout,
			`p${brief(data.percentiles[i])}: ${sideAt(0, i)} → ${sideAt(1, i)} ms`),
		unhighlightCallback: () => refill(readout),
	});

	onTheme(() => graph.updateOptions(colours()));
}

// Adds itself to `main`, since a plot needs its size.
/** @param {HTMLElement} main @param {CompareData} data */
export function addPercentiles(main, data) {
	const sides = [data.old_sketches, data.new_sketches].map(sketches =>
		sketches.filter(sketch => sketch.frame_times.length > 1));
	const canvas = html("div.canvas"), readout = html("span.readout");

	if (sides.some(sketches => sketches.length === 0))
		return;
	main.append(section("percentiles", "Frame times by percentile",
		html("div.plot-head", html("h3.quiet", "In ms, a line for each run"), readout),
		html("div.plot", { "role": "img", "aria-label": "Plot of each run's frame times" },
			canvas),
		html("div.legend", html("span", html("span.swatch.old"), "Old"),
			html("span", html("span.swatch.new"), "New"))));
	drawPercentiles(canvas, data, sides, readout);
}

/** @param {CompareData} data */
export function missesByCauseSection(data) {
	const sides = [data.old_sketches, data.new_sketches];
	const rows = Object.keys(sides[0][0].missed).map(cause => ({
		cause, means: sides.map(sketches => meanOf(sketches.map(run => run.missed[cause]))),
	})).filter(({ means }) => means[0] + means[1] > 0)
		.sort((a, b) => b.means[1] - b.means[0] - (a.means[1] - a.means[0]));
	const most = Math.max(...rows.flatMap(row => row.means));

	return rows.length > 0 && section("causes", "Misses by cause",
		html("p.quiet", "Missed frames in a run, on average. Runs are not scaled to one length."),
		table(["Cause", ">Old", "", ">New", ""], html("tbody", rows.map(({ cause, means }) =>
			html(`tr.${causeClass(cause)}`, html("td", causeLabel(cause)), means.map(mean =>
				[numberCell(amount(mean, "count")),
					html("td.bar", mean > 0 && meter(mean, most))]))))));
}
