// A comparison's rules and changes, each with its interval drawn about zero.
import { html, longTable, numberCell, percentOf, section } from "./dom.js";
import { figure, whole } from "./format.js";

const RULINGS = { pass: "✓ pass", unsure: "? unsure", missing: "✗ missing", fail: "✗ fail" };
// The intervals are drawn on one scale, which is linear near zero and ends at this many percent.
const WIDEST_PERCENT = 1000;

/** @param {number | null} value @param {string} unit */
export function amount(value, unit) {
	if (value === null)
		return "?";
	if (unit !== "count")
		return figure(value);
	return Math.abs(value - Math.round(value)) < 0.05 ? whole(Math.round(value)) :
		value.toFixed(1);
}

// In percent, but for counts and changes from 0.
/** @param {Figures} row @param {boolean} wantsPercent */
export function changeOf(row, wantsPercent = row.unit !== "count") {
	const inPercent = wantsPercent && row.old !== 0;
	const numbers = inPercent ? [row.change_percent, row.low_percent, row.high_percent] :
		[row.change, row.low, row.high];
	const [value, low, high] = numbers.map(number => {
		if (number === null)
			return "?";
		const size = Math.abs(number);
		const text = inPercent ? `${size.toFixed(size < 99.95 ? 1 : 0)}%` : amount(size, row.unit);

		return /[1-9]/.test(text) ? `${number > 0 ? "+" : "-"}${text}` : text;
	});

	return { value, interval: low === "?" && high === "?" ? "unknown" : `${low} to ${high}` };
}

/** @param {Change} row */
export function markOf(row) {
	return row.mark !== "none" &&
		html(`span.ruling.${row.mark}`, `${Number(row.change) > 0 ? "▲" : "▼"} ${row.mark}`);
}

/** @param {Change} row */
function intervalBar(row) {
	const reach = Math.asinh(WIDEST_PERCENT / 5);
	/** @type {(percent: number | null, otherwise?: number) => number} */
	const place = (percent, otherwise = 1) =>
		percent === null ? otherwise : 1 + Math.asinh(percent / 5) / reach;
	const [low, high] = [place(row.low_percent, 0), place(row.high_percent, 2)];

	return html("td.bar", row.change_percent !== null && html(`span.interval.${row.mark}`,
		html("span.range", { style: { left: percentOf(low, 2), right: percentOf(2 - high, 2) } }),
		html("span.point", { style: { left: percentOf(place(row.change_percent), 2) } })));
}

/** @param {Figures} row @param {{ value: string, interval: string }} change */
function figureCells(row, change) {
	return [numberCell(amount(row.old, row.unit)), numberCell(amount(row.new, row.unit)),
		html("td.quiet", row.unit), numberCell(change.value),
		html("td.number.quiet", change.interval)];
}

/** @param {Change} row */
function changeRow(row) {
	return html("tr",
		html("td.name", html("code", row.metric, !row.is_total && `.${row.statistic}`)),
		html("td", markOf(row)), figureCells(row, changeOf(row)), intervalBar(row));
}

/** @param {string} id @param {string} title @param {Change[]} rows */
export function changeSection(id, title, rows) {
	return rows.length > 0 && section(id, title, longTable(
		["Metric", "", ">Old", ">New", "", ">Change", ">95% interval", ""], rows, changeRow, 20));
}

/** @param {Rule} rule */
function ruleRow(rule) {
	return html("tr", html("td.name", html("code", rule.rule)),
		html("td", html(`span.ruling.${rule.verdict === "pass" ? "passed" : rule.verdict}`,
			RULINGS[rule.verdict])),
		rule.verdict === "missing" ?
			html("td.quiet", { colspan: 5 }, "Its metric is absent on one side or both.") :
			figureCells(rule, changeOf(rule, rule.rule.trim().endsWith("%"))));
}

/** @param {Rule[]} rules */
export function ruleTable(rules) {
	return rules.length > 0 &&
		longTable(["Rule", "", ">Old", ">New", "", ">Change", ">95% interval"], rules, ruleRow, 20);
}
