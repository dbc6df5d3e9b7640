// Makes elements. A string only ever becomes a text node, so no name can become markup.

function fill(node, classes, parts) {
	node.classList.add(...classes);
	for (const part of parts.flat(Infinity)) {
		if (typeof part === "string" || part instanceof Node)
			node.append(part);
		else if (part)
			Object.entries(part).forEach(entry => setProperty(node, ...entry));
	}
	return node;
}

function setProperty(node, key, value) {
	if (key === "style")
		Object.assign(node.style, value);
	else if (typeof value === "function")
		node.addEventListener(key, value);
	else if (value !== undefined)
		node.setAttribute(key, value);
}

// `tag` may have classes: "td.number". A part is text, a node, a list of parts, an object of
// attributes and listeners, or false.
export function html(tag, ...parts) {
	const [name, ...classes] = tag.split(".");

	return fill(document.createElement(name), classes, parts);
}

export function svg(tag, ...parts) {
	const [name, ...classes] = tag.split(".");

	return fill(document.createElementNS("http://www.w3.org/2000/svg", name), classes, parts);
}

export function refill(node, ...parts) {
	node.replaceChildren();
	return fill(node, [], parts);
}

export function button(label, click, ...parts) {
	return html("button", { type: "button", click }, label, parts);
}

export function checkbox(label, isChecked, change) {
	const input = html("input", { type: "checkbox", change: () => change(input.checked) });

	input.checked = isChecked;
	return html("label", input, label);
}

export function section(id, title, ...parts) {
	return html("section", { id, "aria-label": title }, html("h2", title), parts);
}

// A heading that starts with ">" is over numbers.
export function table(headings, body) {
	const cells = headings.map(heading => html(heading[0] === ">" ? "th.number" : "th",
		{ scope: "col" }, heading.replace(/^>/, "")));

	return html("div.scrolls", html("table", html("thead", html("tr", cells)), body));
}

// Makes rows only as they are asked for: `limit` at first, and more at each press of a button.
export function longTable(headings, items, makeRow, limit) {
	const body = html("tbody");
	const more = button("", () => extend(Math.max(body.children.length, 50)));

	function extend(count) {
		const shown = body.children.length;

		body.append(...Array.from(items.slice(shown, shown + count), makeRow));
		more.hidden = body.children.length === items.length;
		more.textContent = `Show more (${items.length - body.children.length} left)`;
	}

	extend(limit);
	return html("div.long", table(headings, body), more);
}

export function numberCell(text) {
	return html("td.number", text);
}

export function percentOf(part, whole) {
	return `${whole > 0 ? Math.min(Math.max(100 * part / whole, 0), 100) : 0}%`;
}

export function meter(part, whole, ...parts) {
	return html("span.meter", html("span.fill", { style: { width: percentOf(part, whole) } }),
		parts);
}

export function bullets(texts) {
	return html("ul", texts.map(text => html("li", text)));
}
