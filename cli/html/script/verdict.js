// The top of a report: how it went, and why.
import { causeClass, causeLabel } from "./causes.js";
import { bullets, button, html, longTable, numberCell, refill } from "./dom.js";
import { counted, duration, figure, whole } from "./format.js";
import { fateOf } from "./frame_panel.js";
import { revealMiss } from "./timeline.js";

function sumOf(items, count) {
	return items.reduce((sum, item) => sum + count(item), 0);
}

function statistic(view, name) {
	return view.byName.has("frame_time") ? view.byName.get("frame_time")[name] : NaN;
}

// Other programs do not say when a frame was due, so slow frames stand in for missed ones.
function foreignHeadline(model) {
	const [view] = model.views, times = view.byName.get("frame_time");
	const slow = model.groups.find(group => group.cause === "slow");

	if (!times)
		return "Too few frames for a frame rate";
	return slow ? `${whole(slow.misses.length)} of ${whole(times.count)} frames slow` :
		`${counted(times.count, "frame")}, none slow`;
}

function headline(model) {
	const own = model.views.filter(view => view.has_causes);
	const nFrames = sumOf(own, view => view.nFrames);
	const nMissed = sumOf(own, view => view.misses.length);

	if (own.length === 0)
		return foreignHeadline(model);
	return nMissed === 0 ? `${counted(nFrames, "frame")}, none missed` :
		`${whole(nMissed)} of ${counted(nFrames, "frame")} missed`;
}

function mainCause(model) {
	const own = model.groups.filter(group => group.cost), lost = new Map();

	for (const group of own)
		lost.set(group.cause, (lost.get(group.cause) || 0) + group.cost);
	const [[cause, cost]] = [...lost].sort((a, b) => b[1] - a[1]);
	const { meaning } = own.find(group => group.cause === cause);
	const share = Math.round(100 * cost / sumOf(own, group => group.cost));

	return html("p.lead", lost.size === 1 ? "The cause is " : "The costliest cause is ",
		causeLabel(cause), lost.size > 1 && `, with ${share}% of the lost refreshes`,
		`: ${meaning}.`);
}

function worstMiss(model) {
	const miss = model.worst, view = miss.view, cause = miss.group.cause;

	return html(`div.evidence.worst.${causeClass(cause)}`,
		html("div", html("p", html("b", `The worst: frame ${miss.frame} of ${view.name} `,
			`${fateOf(miss)}: `), causeLabel(cause)),
		miss.evidence && html("p", miss.evidence.text)),
		button("Show this frame", () => revealMiss(model, miss)));
}

function tiles(view) {
	const tile = (label, value, unit) => Number.isFinite(value) && html("div",
		html("dt", label), html("dd", view.is_estimate && "≈", figure(value),
			html("small", ` ${unit}`)));

	return html("dl.tiles", tile("Frame rate", view.total("fps"), "fps"),
		tile("1% low", view.total("fps_low_1"), "fps"),
		tile("Median frame", statistic(view, "median"), "ms"),
		tile("99th percentile", statistic(view, "p99"), "ms"),
		tile("Longest frame", statistic(view, "max"), "ms"));
}

function caveats(view) {
	const idle = view.byName.get("idle_time"), superseded = view.total("frames_superseded");
	const uncounted = [
		idle && `${counted(idle.count, "idle gap")} (${duration(idle.count * idle.avg)})`,
		superseded > 0 && `${counted(superseded, "frame")} superseded by a newer one`,
		view.n_without_fate > 0 &&
			`${counted(view.n_without_fate, "frame")} with no word from the display`,
	].filter(Boolean);

	return [
		view.is_estimate && html("p.warning", html("b", "These are estimates "),
			"from submit times: nothing says when frames reached the screen."),
		view.unfinished_ms > 0 && html("p.warning", html("b", "The last frame never finished: "),
			`it began ${duration(view.unfinished_ms)} before the end. `,
			"The app was killed, waits or hangs."),
		uncounted.length > 0 && html("p.quiet", `Not counted: ${uncounted.join(", ")}.`),
	];
}

function surfaceTable(model) {
	const row = view => {
		const choose = button(view.label, () => model.showView(view), { class: "link" });
		const update = () => choose.setAttribute("aria-pressed", view === model.view);

		model.on("view", update);
		update();
		return html("tr",
			html("td.name", choose, view.is_estimate && html("span.badge", "estimated")),
			[whole(view.nFrames), whole(view.misses.length), figure(view.total("fps")),
				figure(statistic(view, "p99")), figure(statistic(view, "max"))]
				.map(numberCell));
	};

	return longTable(["Surface", ">Frames", ">Missed", ">fps", ">p99, ms", ">Longest, ms"],
		[...model.views].sort((a, b) => b.misses.length - a.misses.length), row, 6);
}

function noFrames(data) {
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

function summary(model) {
	const details = html("div");
	const update = () => refill(details,
		model.view.has_causes && html("h3", model.view.label,
			model.view.sources && html("span.quiet", ` · ${model.view.sources}`)),
		tiles(model.view), caveats(model.view));
	const hasCauses = model.worst && model.worst.view.has_causes;

	model.on("view", update);
	update();
	return [
		html("h1", headline(model),
			model.views.some(view => view.is_estimate) && html("span.badge", "estimated")),
		hasCauses && [mainCause(model), worstMiss(model)],
		!model.views[0].has_causes && html("p.lead", `From ${model.views[0].name}, which `,
			"gives no causes. A slow frame takes over 1.5 times the median."),
		model.views.length > 1 && surfaceTable(model),
		details,
	];
}

export function verdictSection(model) {
	const notes = model.data.notes;
	const tint = model.worst ? "bad" : model.view ? "good" : "plain";

	return html(`section.${tint}`, { "id": "verdict", "aria-label": "Verdict" },
		model.view ? summary(model) : noFrames(model.data),
		notes.length > 0 && html("details.notes", { open: notes.length <= 3 ? "" : undefined },
			html("summary", counted(notes.length, "note")), bullets(notes)));
}
