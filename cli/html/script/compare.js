// The page of `judder compare`.
import { amount, changeOf, changeSection, markOf, ruleTable } from "./change_tables.js";
import { append, bullets, html, section } from "./dom.js";
import { counted } from "./format.js";
import { addPercentiles, missesByCauseSection } from "./run_sketches.js";
import { setSubject, startPage } from "./shell.js";

const RULE_VERDICTS = {
	pass: ["good", "PASS", "passed"],
	unsure: ["unsure", "UNSURE", "went past the threshold, but perhaps by chance"],
	missing: ["bad", "FAIL", "could not be checked"],
	fail: ["bad", "FAIL", "failed"],
};
const HEADLINE_ROWS = [
	["Frame rate", "fps", "avg"],
	["Median frame", "frame_time", "median"],
	["99th percentile", "frame_time", "p99"],
	["Late frames", "frames_delayed", "avg"],
];

/** @param {Side} side */
function isEstimate(side) {
	return side.runs.some(run => run.timing === "submit");
}

/** @param {CompareData} data */
function headings(data) {
	const [nWorse, nBetter] = ["worse", "better"].map(mark =>
		new Set(data.changes.filter(row => row.mark === mark).map(row => row.metric)).size);
	const changes = data.changes.length === 0 ? "The two sides have no metric in common" :
		nWorse + nBetter === 0 ? "Nothing is clearly better or worse" :
			`Worse in ${counted(nWorse, "metric")}, better in ${nBetter}`;
	const [tint, word, outcome] = RULE_VERDICTS[data.verdict];
	const count = data.rules.filter(rule => rule.verdict === data.verdict).length;

	if (data.rules.length === 0)
		return { tint: nWorse > 0 ? "bad" : nBetter > 0 ? "good" : "plain", title: changes };
	return {
		tint, lead: `${changes}.`,
		title: `${word}: ${count} of ${counted(data.rules.length, "rule")} ${outcome}`,
	};
}

/** @param {CompareData} data */
function changeTiles(data) {
	return html("dl.tiles", HEADLINE_ROWS.map(([label, metric, statistic]) => {
		const row = data.changes.find(found =>
			found.metric === metric && found.statistic === statistic);

		return row && html("div", html("dt", label),
			html("dd", `${amount(row.old, row.unit)} → ${amount(row.new, row.unit)}`,
				row.unit !== "count" && html("small", ` ${row.unit}`)),
			html("dd.change", `${changeOf(row).value} `, markOf(row)));
	}));
}

/** @param {CompareData} data */
function comparisonVerdict(data) {
	const { tint, title, lead } = headings(data);
	const warnings = [
		(isEstimate(data.old) || isEstimate(data.new)) && "Some times are estimates from " +
			"submit times: nothing says when those frames reached the screen.",
		data.rules.some(rule => rule.verdict === "unsure") &&
			"The evidence is too weak to fail on: give three or more runs a side.",
		...data.warnings,
	];

	return html(`section.${tint}`, { "id": "verdict", "aria-label": "Verdict" },
		html("h1", title), html("p.lead", lead), ruleTable(data.rules), changeTiles(data),
		warnings.map(text => text && html("p.warning", text)),
		data.has_scaled_counts && html("p.quiet", "The runs differ in length, so counts of ",
			"missed frames are scaled to as many frames as the old side has."),
		data.old.runs.length + data.new.runs.length === 2 && html("p.quiet",
			"One run a side cannot show how runs vary; folders of three or more can."));
}

/** @param {string} label @param {Side} side @param {string[]} only */
function describeSide(label, side, only) {
	const shared = side.runs[0].notes.filter(note =>
		side.runs.every(run => run.notes.includes(note)));
	const runs = side.runs.map(({ path, surface, source, notes }) => [html("code", path),
		html("span.quiet", ` ${surface || source || ""}`),
		bullets(notes.filter(note => !shared.includes(note)))]);

	return html("div", html("h3", `${label}: ${counted(side.runs.length, "run")}`,
		isEstimate(side) && html("span.badge", "estimated")),
	bullets([...runs, ...side.skipped.map(text => `Skipped ${text}`)]),
	shared.map(note => html("p.quiet", `Note: ${note}`)),
	only.length > 0 && html("details.notes",
		html("summary", `${counted(only.length, "metric")} only here`), bullets(only)));
}

startPage((main, /** @type {CompareData} */ data) => {
	const hasSeries = new Set(data.changes.filter(row => row.statistic !== "avg")
		.map(row => row.metric));
	/** @param {Change} row */
	const isPacing = row => row.is_total || row.metric === "frame_time";
	/** @param {Change} row */
	const isClear = row => row.mark !== "none";
	/** @param {Change} row */
	const weight = row => (row.mark === "worse" ? 0 : 2) + (isPacing(row) ? 0 : 1);

	data.changes.forEach(row => { row.is_total = !hasSeries.has(row.metric); });
	setSubject(`${data.old_path} → ${data.new_path}`);
	append(main, comparisonVerdict(data));
	addPercentiles(main, data);
	append(main, missesByCauseSection(data),
		changeSection("changes", "Clear changes",
			data.changes.filter(isClear).sort((a, b) => weight(a) - weight(b))),
		changeSection("unchanged", "Unclear, or under 2%", data.changes.filter(row => !isClear(row))
			.sort((a, b) => weight(a) - weight(b))),
		section("runs", "Runs", html("div.sides", describeSide("Old", data.old, data.only_in_old),
			describeSide("New", data.new, data.only_in_new))));
});
