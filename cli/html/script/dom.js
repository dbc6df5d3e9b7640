// Makes elements. A string only ever becomes a text node, so no name can become markup.

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} node
 * @param {string[]} classes
 * @param {Part[]} parts
 * @returns {T}
 */
function fill(node, classes, parts) {
	node.classList.add(...classes);
	for (const part of parts) {
		if (typeof part === "string" || part instanceof Node)
			node.append(part);
		else if (Array.isArray(part))
			fill(node, [], part);
		else if (part)
			Object.entries(part).forEach(entry => setProperty(node, ...entry));
	}
	return node;
}

/** @param {HTMLElement | SVGElement} node @param {string} key @param {Properties[string]} value */
function setProperty(node, key, value) {
	if (key === "style")
		Object.assign(node.style, value);
	else if (typeof value === "function")
		node.addEventListener(key, value);
	else if (value !== undefined)
		node.setAttribute(key, String(value));
}

// `tag` may have classes: "td.number". A part is text, a node, a list of parts, an object of
// attributes and listeners, or false.
/** @param {string} tag @param {...Part} parts */
export function html(tag, ...parts) {
	const [name, ...classes] = tag.split(".");

	return fill(document.createElement(name), classes, parts);
}

/** @param {string} tag @param {...Part} parts */
export function svg(tag, ...parts) {
	const [name, ...classes] = tag.split(".");

	return fill(document.createElementNS("http://www.w3.org/2000/svg", name), classes, parts);
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} node
 * @param {...Part} parts
 */
export function append(node, ...parts) {
	return fill(node, [], parts);
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} node
 * @param {...Part} parts
 */
export function refill(node, ...parts) {
	node.replaceChildren();
	return append(node, parts);
}

/** @param {Part} label @param {() => void} click @param {...Part} parts */
export function button(label, click, ...parts) {
	return append(document.createElement("button"), { type: "button", click }, label, parts);
}

/** @param {Part} label @param {boolean} isChecked @param {(isChecked: boolean) => void} change */
export function checkbox(label, isChecked, change) {
	const input = document.createElement("input");

	input.checked = isChecked;
	return html("label", append(input, { type: "checkbox", change: () => change(input.checked) }),
		label);
}

/** @param {string} id @param {string} title @param {...Part} parts */
export function section(id, title, ...parts) {
	return html("section", { id, "aria-label": title }, html("h2", title), parts);
}

// A heading that starts with ">" is over numbers.
/** @param {string[]} headings @param {HTMLElement} body */
export function table(headings, body) {
	const cells = headings.map(heading => html(heading[0] === ">" ? "th.number" : "th",
		{ scope: "col" }, heading.replace(/^>/, "")));

	return html("div.scrolls", html("table", html("thead", html("tr", cells)), body));
}

/**
 * Makes rows only as they are asked for: `limit` at first, and more at each press of a button.
 * @template T
 * @param {string[]} headings
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} makeRow
 * @param {number} limit
 */
export function longTable(headings, items, makeRow, limit) {
	const body = html("tbody");
	const more = button("", () => extend(Math.max(body.children.length, 50)));

	/** @param {number} count */
	function extend(count) {
		const shown = body.children.length;

		body.append(...items.slice(shown, shown + count).map(item => makeRow(item)));
		more.hidden = body.children.length === items.length;
		more.textContent = `Show more (${items.length - body.children.length} left)`;
	}

	extend(limit);
	return html("div.long", table(headings, body), more);
}

/** @param {string} id */
export function byId(id) {
	const node = document.getElementById(id);

	if (!node)
		throw new Error(`the page has no #${id}`);
	return node;
}

/** @param {string} text */
export function numberCell(text) {
	return html("td.number", text);
}

/** @param {number} part @param {number} whole */
export function percentOf(part, whole) {
	return `${whole > 0 ? Math.min(Math.max(100 * part / whole, 0), 100) : 0}%`;
}

/** @param {number} part @param {number} whole @param {...Part} parts */
export function meter(part, whole, ...parts) {
	return html("span.meter", html("span.fill", { style: { width: percentOf(part, whole) } }),
		parts);
}

/** @param {Part[]} texts */
export function bullets(texts) {
	return html("ul", texts.map(text => html("li", text)));
}
