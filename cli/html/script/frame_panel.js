// The selected frame: its evidence, and its CPU, GPU and latency times beside their medians.
import { causeClass, causeLabel } from "./causes.js";
import { html, meter, percentOf, refill } from "./dom.js";
import { counted, figure, moment } from "./format.js";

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
const PARTS = [
	["frame", "Frame", /^(frame|idle)_time$/],
	["cpu", "CPU", /^cpu[_/]|^[^/]*_cpu_/],
	["gpu", "GPU", /^gpu[_/]|^[^/]*_gpu_frame/],
	["latency", "Latency", /latency|_to_|^unaccounted$/],
	["frame", "Other", /^/],
];

export function fateOf(miss) {
	if (!miss.view.has_causes)
		return `was ${miss.group.cause}`;
	return miss.refreshes === 0 ? "was dropped" :
		`missed ${counted(miss.refreshes, "refresh", "refreshes")}`;
}

// A saved report has only a miss's own figures.
function valuesOf(model) {
	const { view, selection: { row, miss } } = model;
	const own = miss && miss.evidence || {};

	return view.metrics.map(metric => ({
		metric,
		isPass: metric.name.includes("/"),
		part: PARTS.find(part => part[2].test(metric.name)),
		ms: metric.column && row >= 0 ? model.columns.valueAt(metric.column, row) :
			/^[cg]pu_time$/.test(metric.name) && own[metric.name],
	})).filter(value => Number.isFinite(value.ms));
}

function barRow({ metric, ms, isPass, part }, longest) {
	const label = isPass ? metric.name.slice(metric.name.indexOf("/") + 1) :
		LABELS.get(metric.name) || metric.name;
	const hasGrown = ms > 1.5 * metric.median && ms - metric.median > longest / 20;

	return html(`tr.${part[0]}`,
		html(isPass ? "th.pass" : "th", { scope: "row", title: metric.name }, label),
		html("td.bar", meter(ms, longest,
			html("span.tick", { style: { left: percentOf(metric.median, longest) } }))),
		html(hasGrown ? "td.number.grown" : "td.number", figure(ms)),
		html("td.number.quiet", figure(metric.median)));
}

// The passes that grew most come first.
function partRows(part, values, longest) {
	const growth = value => value.ms - value.metric.median;
	const own = values.filter(value => value.part === part);
	const passes = own.filter(value => value.isPass).sort((a, b) => growth(b) - growth(a));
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

function breakdown(model) {
	const values = valuesOf(model);
	const longest = Math.max(...values.filter(value => value.metric.name !== "idle_time")
		.map(value => Math.max(value.ms, value.metric.median)));

	return html("table.breakdown",
		html("thead", html("tr", html("td"), html("td"), html("th.number", "ms"),
			html("th.number", "median"))),
		PARTS.map(part => partRows(part, values, longest)));
}

function evidenceOf(miss) {
	const { cause, meaning, state } = miss.group;

	return html(`div.evidence.${causeClass(cause)}`,
		html("p", causeLabel(cause), html("span.quiet", ` ${meaning}`)),
		miss.evidence && html("p", miss.evidence.text),
		!miss.evidence && miss.view.has_causes && html("p.quiet",
			"The page has evidence for the worst misses only. For this one, run ",
			html("code", `judder report --frame ${miss.frame}`), "."),
		state && html("p.quiet", "App state: ", html("b", state)));
}

function describeFrame(model) {
	const { view, selection: { row, miss } } = model;
	const read = column => column ? model.columns.valueAt(column, row) : NaN;
	const number = miss ? miss.frame : read(view.number);
	const fate = miss ? fateOf(miss) : OUTCOMES[read(view.outcome)] || "";

	return [
		html("div",
			html("h3", Number.isNaN(number) ? "This frame" : `Frame ${number}`, ` ${fate}`),
			html("p.quiet", `${view.name}, at ${moment(miss ? miss.start : view.starts[row])}`,
				view.is_estimate && html("span.badge", "estimated"))),
		miss && evidenceOf(miss),
		breakdown(model),
		!(miss && miss.evidence) && view.metrics.some(metric => metric.is_partial) &&
			html("p.quiet", "To stay small, the page has some times only for misses."),
	];
}

export function framePanel(model) {
	const panel = html("aside", { id: "frame", "aria-label": "The selected frame",
		"aria-live": "polite", tabindex: -1 });
	const draw = () => refill(panel, model.selection ? describeFrame(model) :
		html("p.quiet", "Click a frame to see where its time went."));

	model.on("selection", draw);
	draw();
	return panel;
}
