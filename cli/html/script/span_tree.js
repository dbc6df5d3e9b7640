// The span tree. A row's children are made when it is first opened.
import { button, html, meter, numberCell, section, table } from "./dom.js";
import { figure, whole } from "./format.js";

/** @typedef {Span & { children: Branch[] }} Branch */
/** @typedef {{ longest: number, openLevels: number }} Scale */

const OPEN_ROWS = 24; // levels are open at first while they fit in this many
const SIBLINGS_AT_ONCE = 50;

/** @param {Span[]} spans */
function growTree(spans) {
	/** @type {{ children: Branch[] }[]} */
	const path = [{ children: [] }];

	for (const span of spans) {
		const node = { ...span, children: [] };

		path.length = Math.min(path.length, span.depth + 1);
		path[path.length - 1].children.push(node);
		path.push(node);
	}
	return path[0].children;
}

/** @param {Branch[]} roots */
function levelsToOpen(roots) {
	let level = roots, nRows = roots.length, depth = 0;

	for (; level.length > 0; depth++) {
		level = level.flatMap(node => node.children);
		nRows += level.length;
		if (nRows > OPEN_ROWS)
			break;
	}
	return depth;
}

/** @param {number} depth */
function indent(depth) {
	return { style: { paddingLeft: `${0.5 + 1.25 * depth}em` } };
}

/** @param {Branch} node @param {Scale} scale @returns {HTMLElement} */
function spanRow(node, scale) {
	const toggle = button(node.name, () => {
		const isOpen = toggle.getAttribute("aria-expanded") === "true";

		toggle.setAttribute("aria-expanded", String(!isOpen));
		if (!isOpen)
			row.after(...spanRows(node.children, { ...scale, openLevels: 0 }));
		while (isOpen && row.nextElementSibling &&
			Number(row.nextElementSibling.getAttribute("data-depth")) > node.depth)
			row.nextElementSibling.remove();
	}, { "class": "branch", "aria-expanded": node.depth < scale.openLevels });
	const row = html("tr", { "data-depth": node.depth },
		html("td.name", indent(node.depth),
			node.children.length > 0 ? toggle : html("span.leaf", node.name)),
		html("td.bar.cpu", meter(node.total_ms, scale.longest)),
		numberCell(whole(node.count)),
		[node.total_ms, node.self_ms, node.total_ms / node.count, node.max_ms]
			.map(ms => numberCell(figure(ms))));

	return row;
}

/** @param {Branch[]} nodes @param {Scale} scale @returns {HTMLElement[]} */
function spanRows(nodes, scale) {
	const rest = nodes.slice(SIBLINGS_AT_ONCE);
	const rows = nodes.slice(0, SIBLINGS_AT_ONCE).flatMap(node => [spanRow(node, scale),
		...node.depth < scale.openLevels ? spanRows(node.children, scale) : []]);

	if (rest.length > 0) {
		const more = html("tr", { "data-depth": rest[0].depth },
			html("td", { colspan: 7 }, indent(rest[0].depth),
				button(`Show more (${rest.length} left)`,
					() => more.replaceWith(...spanRows(rest, scale)))));

		rows.push(more);
	}
	return rows;
}

/** @param {Span[]} spans */
export function spanSection(spans) {
	const roots = growTree(spans);

	return roots.length > 0 && section("spans", "Spans",
		table(["Span", "", ">Count", ">Total, ms", ">Self", ">Mean", ">Max"],
			html("tbody", spanRows(roots,
				{ longest: roots[0].total_ms, openLevels: levelsToOpen(roots) }))));
}
