// What every page has: its packed data, the header, and the choice of light or dark.
import { byId, html, refill } from "./dom.js";
import { visible } from "./format.js";

// The bytes of one of the blocks that page.c writes.
/** @param {string} id */
export async function unpack(id) {
	const text = atob(byId(id).textContent || "");
	const bytes = new Uint8Array(text.length);

	for (let i = 0; i < text.length; i++)
		bytes[i] = text.charCodeAt(i);
	const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));

	return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {string} name */
export function colour(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

// A canvas does not follow the style sheet, so plots listen for this.
/** @param {() => void} listener */
export function onTheme(listener) {
	document.addEventListener("theme", listener);
}

function offerThemes() {
	const system = matchMedia("(prefers-color-scheme: dark)");
	const toggle = byId("theme");
	const root = document.documentElement;

	/** @param {boolean} isDark */
	function choose(isDark) {
		root.dataset.theme = isDark ? "dark" : "light";
		toggle.textContent = isDark ? "Light theme" : "Dark theme";
		document.dispatchEvent(new Event("theme"));
	}

	system.addEventListener("change", () => choose(system.matches));
	toggle.addEventListener("click", () => choose(root.dataset.theme !== "dark"));
	toggle.hidden = false;
	choose(system.matches);
}

/** @param {string} title @param {...(string | false)} details */
export function setSubject(title, ...details) {
	document.title = `${title} – judder`;
	refill(byId("subject"), html("b", title),
		details.filter(Boolean).map(detail => [" ", html("span.detail", `· ${detail}`)]));
}

/**
 * Calls draw(main, data). `main` is busy until the page is drawn, or has said why it cannot be.
 * @template {PageData} T
 * @param {(main: HTMLElement, data: T) => void | Promise<void>} draw
 */
export async function startPage(draw) {
	const main = byId("main");

	offerThemes();
	try {
		const text = new TextDecoder().decode(await unpack("data"));
		const data = JSON.parse(text, (key, value) =>
			typeof value === "string" ? visible(value) : value);

		await draw(main, data);
		main.after(html("footer", `Written by judder ${data.version}. `,
			"This page needs no network. Plots by dygraphs (MIT licence)."));
	} catch (error) {
		refill(main, html("section", html("h1", "This page cannot be drawn"),
			html("p", "The file is damaged or cut short, or the browser is older than ",
				"Chrome 86, Firefox 113 or Safari 16.4."),
			html("p.quiet", String(error))));
		throw error;
	} finally {
		main.setAttribute("aria-busy", "false");
	}
}
