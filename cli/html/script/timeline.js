// Lays out the plots and the selected frame, with their buttons and keys.
import { button, html, refill, section } from "./dom.js";
import { framePanel } from "./frame_panel.js";
import { framePlot } from "./frame_plot.js";

const FRAMES_IN_CLOSE_UP = 120;

function pan(model, share) {
	const [from, to] = model.window, step = (to - from) * share;

	model.setWindow(from + step, to + step);
}

function keysOf(model) {
	return new Map(Object.entries({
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
	}));
}

function toolbar(model, keys) {
	const press = (key, label, name) => button(label, keys.get(key), { "aria-label": name });
	const steps = [press("p", "‹ Miss", "Previous miss"), press("n", "Miss ›", "Next miss")];
	const surfaces = html("select", { "aria-label": "Surface",
		change: () => model.showView(model.views[surfaces.selectedIndex]) },
	model.views.map(view => html("option", view.label)));
	const update = () => {
		surfaces.selectedIndex = model.views.indexOf(model.view);
		steps.forEach(step => { step.disabled = model.view.misses.length === 0; });
	};

	model.on("view", update);
	update();
	return html("div.toolbar", model.views.length > 1 && surfaces, html("span.joined", steps),
		html("span.joined", press("-", "−", "Zoom out"), press("+", "+", "Zoom in"),
			press("0", "All", "Show all")));
}

function hints() {
	const key = (...names) => names.map(name => html("kbd", name));

	return html("p.hints.quiet", { id: "hints" },
		html("span", "Drag to zoom, Shift-drag to pan, double-click for all."),
		html("span", key("←", "→"), " frame"), html("span", key("p", "n"), " miss"),
		html("span", key("+", "-", "0"), " zoom"), html("span", key("a", "d"), " pan"));
}

// For the tables: selects a miss, and brings it and its neighbours into sight.
export function revealMiss(model, miss) {
	model.selectMiss(miss);
	if (miss.row >= 0) {
		const view = model.view, reach = FRAMES_IN_CLOSE_UP / 2;

		model.setWindow(view.starts[Math.max(miss.row - reach, 0)],
			view.extentOf(Math.min(miss.row + reach, view.n_rows - 1))[1]);
	}
	document.getElementById("timeline").scrollIntoView();
	document.querySelector("#frames .plot").focus({ preventScroll: true });
}

// Adds itself to `main`, since a plot needs its size. `counters` holds those plots.
export function addTimeline(main, model, counters) {
	if (!model.view) {
		main.append(section("timeline", "Timeline", counters));
		return;
	}
	const keys = keysOf(model), { plot, head, legend } = framePlot(model);
	const caveat = html("p.quiet");
	const warn = () => refill(caveat, !model.view.has_times && "A saved report does not say " +
		"when frames began, so this axis is the sum of their frame times.");
	const keydown = event => {
		const isShortcut = event.ctrlKey || event.metaKey || event.altKey;

		if (keys.has(event.key) && !isShortcut && event.target.tagName !== "SELECT") {
			event.preventDefault();
			keys.get(event.key)();
		}
	};

	Object.entries({ "tabindex": 0, "role": "application", "aria-describedby": "hints",
		"aria-label": "Plot of frame times" })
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
