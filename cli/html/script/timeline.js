// Lays out the plots and the selected frame, with their buttons and keys.
import { button, byId, html, refill, section } from "./dom.js";
import { framePanel } from "./frame_panel.js";
import { framePlot } from "./frame_plot.js";

const FRAMES_IN_CLOSE_UP = 120;

/** @param {Model} model @param {number} share */
function pan(model, share) {
	const [from, to] = model.window, step = (to - from) * share;

	model.setWindow(from + step, to + step);
}

/** @param {Model} model @returns {Record<string, () => void>} */
function keysOf(model) {
	return {
		"ArrowLeft": () => model.stepFrame(-1),
		"ArrowRight": () => model.stepFrame(1),
		"Home": () => model.stepFrame(-Infinity),
		"End": () => model.stepFrame(Infinity),
		"p": () => model.stepMiss(-1),
		"n": () => model.stepMiss(1),
		"a": () => pan(model, -0.25),
		"d": () => pan(model, 0.25),
		"+": () => model.zoom(0.5),
		"=": () => model.zoom(0.5),
		"-": () => model.zoom(2),
		"0": () => model.setWindow(...model.extent),
	};
}

/** @param {Model} model @param {Record<string, () => void>} keys */
function toolbar(model, keys) {
	/** @type {(key: string, label: string, name: string) => HTMLButtonElement} */
	const press = (key, label, name) => button(label, keys[key], { "aria-label": name });
	const steps = [press("p", "‹ Miss", "Previous miss"), press("n", "Miss ›", "Next miss")];
	const surfaces = document.createElement("select");
	const update = () => {
		surfaces.selectedIndex = model.views.indexOf(model.view);
		steps.forEach(step => { step.disabled = model.view.misses.length === 0; });
	};

	refill(surfaces, model.views.map(view => html("option", view.label)), {
		"aria-label": "Surface",
		"change": () => model.showView(model.views[surfaces.selectedIndex]),
	});
	model.on("view", update);
	update();
	return html("div.toolbar", model.views.length > 1 && surfaces, html("span.joined", steps),
		html("span.joined", press("-", "−", "Zoom out"), press("+", "+", "Zoom in"),
			press("0", "All", "Show all")));
}

function hints() {
	/** @param {string[]} names */
	const key = (...names) => names.map(name => html("kbd", name));

	return html("p.hints.quiet", { id: "hints" },
		html("span", "Drag to zoom, Shift-drag to pan, double-click for all."),
		html("span", key("←", "→"), " frame"), html("span", key("p", "n"), " miss"),
		html("span", key("+", "-", "0"), " zoom"), html("span", key("a", "d"), " pan"));
}

// For the tables: selects a miss, and brings it and its neighbours into sight.
/** @param {Model} model @param {Miss} miss */
export function revealMiss(model, miss) {
	model.selectMiss(miss);
	if (miss.row >= 0) {
		const view = model.view, reach = FRAMES_IN_CLOSE_UP / 2;

		model.setWindow(view.starts[Math.max(miss.row - reach, 0)],
			view.extentOf(Math.min(miss.row + reach, view.nRows - 1))[1]);
	}
	byId("timeline").scrollIntoView();
	byId("frame-plot").focus({ preventScroll: true });
}

// Adds itself to `main`, since a plot needs its size. `counters` holds those plots.
/** @param {HTMLElement} main @param {Model} model @param {HTMLElement} counters */
export function addTimeline(main, model, counters) {
	if (!model.view) {
		main.append(section("timeline", "Timeline", counters));
		return;
	}
	const keys = keysOf(model), { plot, head, legend } = framePlot(model);
	const caveat = html("p.quiet");
	const warn = () => refill(caveat, !model.view.data.has_times &&
		"A saved report does not say when frames began, so this axis sums their frame times.");
	/** @param {KeyboardEvent} event */
	const keydown = event => {
		const isShortcut = event.ctrlKey || event.metaKey || event.altKey;

		if (event.key in keys && !isShortcut && !(event.target instanceof HTMLSelectElement)) {
			event.preventDefault();
			keys[event.key]();
		}
	};

	Object.entries({ "id": "frame-plot", "tabindex": "0", "role": "application",
		"aria-describedby": "hints", "aria-label": "Plot of frame times" })
		.forEach(attribute => plot.node.setAttribute(...attribute));
	// dygraphs cancels the press, which would have moved the focus.
	plot.node.addEventListener("pointerdown", () => plot.node.focus({ preventScroll: true }));
	model.on("view", warn);
	warn();
	main.append(section("timeline", "Timeline", { keydown }, toolbar(model, keys),
		html("div.timeline",
			html("div", { id: "frames" }, head, plot.node, legend, caveat),
			framePanel(model), counters),
		hints()));
	plot.draw();
}
