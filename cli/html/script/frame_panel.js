// The selected frame: its evidence, and its CPU, GPU and latency times beside the usual ones.
import { causeClass, causeLabel } from "./causes.js";
import { html, meter, percentOf, refill } from "./dom.js";
import { counted, figure, moment } from "./format.js";

/** @typedef {[tint: string, title: string, metrics: RegExp]} Heading */
/**
 * @typedef {{ metric: Metric, ms: number, usual: number, isPass: boolean, part: Heading }} Value
 */

const PASSES_SHOWN = 8;
// As enum frame_outcome.
const OUTCOMES = ["", "was on time", "was late", "was dropped", "gave way to a newer one"];
const LABELS = new Map([
	["frame_time", "Frame time"],
	["idle_time", "Idle before it"],
	["cpu_time", "Render thread"],
	["gpu_time", "All passes"],
	["display_latency", "Begin to display"],
	["unaccounted", "Submit to GPU start"],
	["submit_to_gpu_finish", "Submit to GPU finish"],
	["submit_to_latch", "Submit to latch"],
	["latch_to_display", "Latch to display"],
	["target_to_display", "Target to display"],
]);
/** @type {Heading[]} */
const PARTS = [
	["frame", "Frame", /^(frame|idle)_time$/],
	["cpu", "CPU", /^cpu[_/]|^[^/]*_cpu_/],
	["gpu", "GPU", /^gpu[_/]|^[^/]*_gpu_frame/],
	["latency", "Latency", /latency|_to_|^unaccounted$/],
];
/** @type {Heading} */
const OTHER = ["frame", "Other", /^/];

/** @param {Miss} miss */
export function fateOf(miss) {
	if (!miss.view.hasCauses)
		return `was ${miss.group.cause}`;
	return miss.refreshes === 0 ? "was dropped" :
		`missed ${counted(miss.refreshes, "refresh", "refreshes")}`;
}

/**
 * A span, a pass or a wait has a value only in the frames that had it. If those are the fewer,
 * their median says nothing of the usual frame.
 * @param {View} view
 * @param {Metric} metric
 */
function usualOf(view, metric) {
	const whole = view.byName.get(metric.name.startsWith("cpu/") ? "cpu_time" :
		metric.name.startsWith("gpu/") || metric.name === "unaccounted" ? "gpu_time" : "");

	return whole && 2 * metric.count < whole.count ? 0 : metric.median;
}

// A saved report has only a miss's own figures.
/** @param {View} view @param {Choice} choice */
function valuesOf(view, choice) {
	const { row, miss } = choice, own = miss && miss.evidence;
	const saved = new Map(own && [["cpu_time", own.cpu_time], ["gpu_time", own.gpu_time]]);

	return view.metrics.map(metric => ({
		metric,
		usual: usualOf(view, metric),
		isPass: metric.name.includes("/"),
		part: PARTS.find(part => part[2].test(metric.name)) || OTHER,
		ms: metric.column && row >= 0 ? view.columns.valueAt(metric.column, row) :
			saved.get(metric.name) || NaN,
	})).filter(value => Number.isFinite(value.ms));
}

/** @param {Value} value @param {number} longest */
function barRow(value, longest) {
	const { metric, ms, usual, isPass, part } = value;
	const label = isPass ? metric.name.slice(metric.name.indexOf("/") + 1) :
		LABELS.get(metric.name) || metric.name;
	const hasGrown = ms > 1.5 * usual && ms - usual > longest / 20;

	return html(`tr.${part[0]}`,
		html(isPass ? "th.pass" : "th", { scope: "row", title: metric.name }, label),
		html("td.bar", meter(ms, longest,
			html("span.tick", { style: { left: percentOf(usual, longest) } }))),
		html(hasGrown ? "td.number.grown" : "td.number", figure(ms)),
		html("td.number.quiet", figure(usual)));
}

// The passes that grew most come first.
/** @param {Heading} part @param {Value[]} values @param {number} longest */
function partRows(part, values, longest) {
	/** @param {Value} value */
	const growth = value => value.ms - value.usual;
	const own = values.filter(value => value.part === part);
	const passes = own.filter(value => value.isPass).sort((a, b) => growth(b) - growth(a));
	/** @param {string} text */
	const note = text => html("tr", html("td.quiet", { colspan: 4 }, text));

	if (own.length === 0 && part[0] === "frame")
		return false;
	return html("tbody",
		part !== PARTS[0] && html("tr.part", html("th", { colspan: 4 }, part[1])),
		[...own.filter(value => !value.isPass), ...passes.slice(0, PASSES_SHOWN)]
			.map(value => barRow(value, longest)),
		passes.length > PASSES_SHOWN &&
			note(`and ${passes.length - PASSES_SHOWN} more, which grew less`),
		own.length === 0 && note("Not known for this frame"));
}

/** @param {View} view @param {Choice} choice */
function breakdown(view, choice) {
	const values = valuesOf(view, choice);
	const longest = Math.max(...values.filter(value => value.metric.name !== "idle_time")
		.map(value => Math.max(value.ms, value.usual)));

	return html("table.breakdown",
		html("thead", html("tr", html("td"), html("td"), html("th.number", "ms"),
			html("th.number", "usual"))),
		[...PARTS, OTHER].map(part => partRows(part, values, longest)));
}

/** @param {Miss} miss */
function evidenceOf(miss) {
	const { cause, meaning, state } = miss.group;

	return html(`div.evidence.${causeClass(cause)}`,
		html("p", causeLabel(cause), html("span.quiet", `: ${meaning}`)),
		miss.evidence && html("p", miss.evidence.text),
		!miss.evidence && miss.view.hasCauses && html("p.quiet",
			"The page has evidence for the worst misses only. For this one, run ",
			html("code", `judder report FILE --frame ${miss.frame}`), "."),
		state && html("p.quiet", "App state: ", html("b", state)));
}

/** @param {View} view @param {Choice} choice */
function describeFrame(view, choice) {
	const { row, miss } = choice, isExplained = miss && miss.evidence;
	const number = miss ? miss.frame : view.columns.valueAt(view.data.number, row);
	const fate = miss ? fateOf(miss) : OUTCOMES[view.columns.valueAt(view.data.outcome, row)] || "";

	return [
		html("div",
			html("h3", Number.isNaN(number) ? "This frame" : `Frame ${number}`, ` ${fate}`),
			html("p.quiet", `${view.name}, at ${moment(miss ? miss.start : view.starts[row])}`,
				view.isEstimate && html("span.badge", "estimated"))),
		miss && evidenceOf(miss),
		breakdown(view, choice),
		view.metrics.some(metric => metric.is_partial && !(metric.column && isExplained)) &&
			html("p.quiet", "To stay small, the page leaves out some of this frame's times."),
	];
}

/** @param {Model} model */
export function framePanel(model) {
	const panel = html("aside", { id: "frame", "aria-label": "The selected frame",
		"aria-live": "polite", tabindex: -1 });
	const draw = () => refill(panel, model.selection ? describeFrame(model.view, model.selection) :
		html("p.quiet", "Click a frame to see where its time went."));

	model.on("selection", draw);
	draw();
	return panel;
}
