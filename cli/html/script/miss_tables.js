// The misses, by cause and app state, and one by one.
import { causeClass, causeLabel } from "./causes.js";
import { button, html, longTable, meter, numberCell, section } from "./dom.js";
import { figure, moment, whole } from "./format.js";
import { bySeverity, worstOf } from "./model.js";
import { revealMiss } from "./timeline.js";

/**
 * @template T
 * @typedef {[heading: string, isKept: boolean, cellOf: (item: T) => Part]} TableColumn
 */

/**
 * @template T
 * @param {TableColumn<T>[]} columns
 * @param {T[]} items
 * @param {number} limit
 */
function tableOf(columns, items, limit) {
	const kept = columns.filter(column => column[1]);

	return longTable(kept.map(column => column[0]), items,
		item => html("tr", kept.map(column => column[2](item))), limit);
}

/** @param {Model} model @param {Miss} miss */
function frameLink(model, miss) {
	return html("td.number", button(Number.isNaN(miss.frame) ? "show" : String(miss.frame),
		() => revealMiss(model, miss),
		{ "class": "link", "aria-label": `Show the frame at ${moment(miss.start)}` }));
}

/** @param {Set<View>} views */
function namesOf(views) {
	const [first] = views;

	return views.size > 1 ? `${first.name} and ${views.size - 1} more` : first.name;
}

/**
 * @template T
 * @param {Model} model
 * @param {(item: T) => [Group, Set<View>]} ownersOf
 * @returns {TableColumn<T>[]}
 */
function sharedColumns(model, ownersOf) {
	return [
		["App state", model.groups.some(group => group.state),
			item => html("td.name", ownersOf(item)[0].state || html("span.quiet", "none"))],
		["Surface", model.views.length > 1, item => html("td.name", namesOf(ownersOf(item)[1]))],
	];
}

/** @param {Model} model */
export function causeSection(model) {
	const groups = model.groups.filter(group => group.cost);
	const most = groups.reduce((cost, group) => Math.max(cost, group.cost), 0);

	return groups.length > 0 && section("causes", "Misses by cause", tableOf([
		["Cause", true, group => html("td", causeLabel(group.cause),
			html("span.meaning.quiet", group.meaning))],
		...sharedColumns(model, (/** @type {Group} */ group) => [group, group.views]),
		[">Frames", true, group => numberCell(whole(group.misses.length))],
		[">Refreshes", true, group => numberCell(whole(group.cost))],
		["", true, group =>
			html(`td.bar.${causeClass(group.cause)}`, meter(group.cost, most))],
		[">Worst", true, group => frameLink(model, worstOf(group.misses))],
	], groups, 10));
}

/** @param {Model} model */
export function missSection(model) {
	const hasCauses = model.views.some(view => view.hasCauses);
	/** @param {Miss} miss */
	const frameTime = miss => (miss.view.series("frame_time") || [])[miss.row];

	return model.misses.length > 0 && section("misses", "The worst frames", tableOf([
		[">Frame", true, miss => frameLink(model, miss)],
		[hasCauses ? "Cause" : "Was", true, miss => html("td", causeLabel(miss.group.cause))],
		[">Frame time, ms", true, miss => numberCell(figure(frameTime(miss)))],
		[">Refreshes", hasCauses, miss =>
			numberCell(miss.refreshes === 0 ? "dropped" : miss.refreshes > 0 ?
				whole(miss.refreshes) : "")],
		[">At", true, miss => numberCell(moment(miss.start))],
		...sharedColumns(model, (/** @type {Miss} */ miss) => [miss.group, new Set([miss.view])]),
		["Evidence", hasCauses, miss =>
			html("td.sentence.quiet", miss.evidence && miss.evidence.text)],
		["", !hasCauses, () => html("td.rest")],
	], [...model.misses].sort(bySeverity), 8));
}
