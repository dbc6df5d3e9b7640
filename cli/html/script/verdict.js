// The top of a report: how it went, and why.
import { causeClass, causeLabel } from "./causes.js";
import { bullets, button, html, longTable, numberCell, refill } from "./dom.js";
import { counted, duration, figure, whole } from "./format.js";
import { fateOf } from "./frame_panel.js";
import { revealMiss } from "./timeline.js";

const TOO_FEW = "Too few frames for a frame rate";

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} count
 */
function sumOf(items, count) {
	return items.reduce((sum, item) => sum + count(item), 0);
}

// Other programs do not say when a frame was due, so slow frames stand in for missed ones.
/** @param {Model} model */
function foreignHeadline(model) {
	const [view] = model.views, times = view.byName.get("frame_time");
	const slow = model.groups.find(group => group.cause === "slow");
	const others = model.groups.filter(group => group !== slow)
		.map(group => `, ${whole(group.misses.length)} ${group.cause}`).join("");

	if (!times)
		return TOO_FEW;
	return slow ? `${whole(slow.misses.length)} of ${whole(times.count)} frames slow${others}` :
		`${counted(times.count, "frame")}, none slow${others}`;
}

/** @param {Model} model */
function headline(model) {
	const own = model.views.filter(view => view.hasCauses);
	const nFrames = sumOf(own, view => view.nFrames);
	const nMissed = sumOf(own, view => view.misses.length);

	if (own.length === 0)
		return foreignHeadline(model);
	return nMissed === 0 ? `${counted(nFrames, "frame")}, none missed` :
		`${whole(nMissed)} of ${counted(nFrames, "frame")} missed`;
}

/** @param {Model} model */
function mainCause(model) {
	const own = model.groups.filter(group => group.cost);
	/** @type {Map<string, { meaning: string, cost: number }>} */
	const lost = new Map();

	for (const group of own) {
		const sum = lost.get(group.cause) || { meaning: group.meaning, cost: 0 };

		sum.cost += group.cost;
		lost.set(group.cause, sum);
	}
	const [[cause, { meaning, cost }]] = [...lost].sort((a, b) => b[1].cost - a[1].cost);
	const share = Math.round(100 * cost / sumOf(own, group => group.cost));

	return html("p.lead", lost.size === 1 ? "The cause is " : "The costliest cause is ",
		causeLabel(cause), lost.size > 1 && `, with ${share}% of the lost refreshes`,
		`: ${meaning}.`);
}

/** @param {Model} model @param {Miss} miss */
function worstMiss(model, miss) {
	const view = miss.view, cause = miss.group.cause;

	return html(`div.evidence.worst.${causeClass(cause)}`,
		html("div", html("p", html("b", `The worst: frame ${miss.frame} of ${view.name} `,
			`${fateOf(miss)}: `), causeLabel(cause)),
		miss.evidence && html("p", miss.evidence.text)),
		button("Show this frame", () => revealMiss(model, miss)));
}

/** @param {View} view */
function tiles(view) {
	/** @type {(label: string, value: number, unit: string) => Part} */
	const tile = (label, value, unit) => Number.isFinite(value) && html("div",
		html("dt", label), html("dd", view.isEstimate && "≈", figure(value),
			html("small", ` ${unit}`)));

	return html("dl.tiles", tile("Frame rate", view.total("fps"), "fps"),
		tile("1% low", view.total("fps_low_1"), "fps"),
		tile("Median frame", view.statistic("frame_time", "median"), "ms"),
		tile("99th percentile", view.statistic("frame_time", "p99"), "ms"),
		tile("Longest frame", view.statistic("frame_time", "max"), "ms"));
}

/** @param {View} view */
function caveats(view) {
	const idle = view.byName.get("idle_time"), superseded = view.total("frames_superseded");
	const { n_without_fate: nWithoutFate = 0, unfinished_ms: unfinishedMs = 0 } = view.data;
	const uncounted = [
		idle && `${counted(idle.count, "idle gap")} (${duration(idle.count * idle.avg)})`,
		superseded > 0 && `${counted(superseded, "frame")} superseded by a newer one`,
		nWithoutFate > 0 && `${counted(nWithoutFate, "frame")} with no word from the display`,
	].filter(Boolean);

	return [
		view.isEstimate && html("p.warning", html("b", "These are estimates "),
			"from submit times: nothing says when frames reached the screen."),
		unfinishedMs > 0 && html("p.warning", html("b", "The last frame never finished: "),
			`it began ${duration(unfinishedMs)} before the end. `,
			"The app was killed, waits or hangs."),
		uncounted.length > 0 && html("p.quiet", `Not counted: ${uncounted.join(", ")}.`),
	];
}

/** @param {Model} model */
function surfaceTable(model) {
	/** @param {View} view */
	const row = view => {
		const choose = button(view.label, () => model.showView(view), { class: "link" });
		const update = () => choose.setAttribute("aria-pressed", String(view === model.view));

		model.on("view", update);
		update();
		return html("tr",
			html("td.name", choose, view.isEstimate && html("span.badge", "estimated")),
			[whole(view.nFrames), whole(view.misses.length), figure(view.total("fps")),
				figure(view.statistic("frame_time", "p99")),
				figure(view.statistic("frame_time", "max"))].map(numberCell));
	};

	return longTable(["Surface", ">Frames", ">Missed", ">fps", ">p99, ms", ">Longest, ms"],
		[...model.views].sort((a, b) => b.misses.length - a.misses.length), row, 6);
}

/** @param {ReportData} data */
function noFrames(data) {
	if (data.source === "judder bench")
		return [html("h1", "Benchmark results"), html("p.lead", "Each time is that of one loop.")];
	if (data.source && data.source !== "judder")
		return [html("h1", TOO_FEW), html("p.lead", `What ${data.source} gave is below.`)];
	return [
		html("h1", "No frames were found"),
		html("p.lead", data.duration_ms > 0 ?
			`The input covers ${duration(data.duration_ms)}, but nothing in it drew a frame.` :
			"The input, or the part asked for, is empty."),
		html("p.quiet", "To record an app's frames, run ",
			html("code", "judder record -- COMMAND"), ". If that finds none, ",
			html("code", "judder doctor"), " says what is missing."),
	];
}

/** @param {Model} model */
function summary(model) {
	const details = html("div");
	const update = () => refill(details,
		model.view.hasCauses && html("h3", model.view.label,
			model.view.data.sources && html("span.quiet", ` · ${model.view.data.sources}`)),
		tiles(model.view), caveats(model.view));
	const worst = model.worst;

	model.on("view", update);
	update();
	return [
		html("h1", headline(model),
			model.views.some(view => view.isEstimate) && html("span.badge", "estimated")),
		worst && worst.view.hasCauses && [mainCause(model), worstMiss(model, worst)],
		!model.views[0].hasCauses && html("p.lead", `From ${model.views[0].name}, which `,
			"gives no causes. A slow frame takes over 1.5 times the median."),
		model.views.length > 1 && surfaceTable(model),
		details,
	];
}

/** @param {Model} model */
export function verdictSection(model) {
	const notes = model.data.notes;
	const tint = model.worst ? "bad" : model.view ? "good" : "plain";

	return html(`section.${tint}`, { "id": "verdict", "aria-label": "Verdict" },
		model.view ? summary(model) : noFrames(model.data),
		notes.length > 0 && html("details.notes", { open: notes.length <= 3 ? "" : undefined },
			html("summary", counted(notes.length, "note")), bullets(notes)));
}
