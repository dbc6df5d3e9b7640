// Frame, CPU and GPU times, with a mark for each miss.
import { causeLabel, causeShape } from "./causes.js";
import { highestPerPixel, peakRow } from "./decimate.js";
import { checkbox, html, refill, svg } from "./dom.js";
import { figure } from "./format.js";
import { logTicks } from "./plot.js";
import { TimePlot } from "./time_plot.js";

/** @typedef {{ miss: Miss, isSelected: boolean, x: number, y: number }} Mark */

// Each line shows the first of its metrics that the input has.
/** @type {[string, string, string[]][]} */
const LINES = [
	["frame", "Frame time", ["frame_time"]],
	["cpu", "CPU", ["cpu_time", "cpu_busy", "total_cpu_frame_times"]],
	["gpu", "GPU", ["gpu_time", "gpu_busy", "total_gpu_frame_times"]],
];
const MARK_SPACING_PX = 6;
const MARK_REACH_PX = 12;
// With a longer frame than this many medians, a linear scale would flatten all the others.
const LOG_SCALE_FROM = 25;

/** @param {View} view */
function linesOf(view) {
	return LINES.flatMap(([key, label, names]) => {
		const values = names.map(name => view.series(name)).find(Boolean);

		return values ? [{ key, label, values }] : [];
	});
}

// Where a frame with no frame time, such as a dropped one, has its mark.
/** @param {TimePlot} plot @param {number} ms */
function markHeight(plot, ms) {
	const floor = plot.graph.getArea().h - 8;

	return ms > 0 ? Math.min(plot.graph.toDomYCoord(ms), floor) : floor;
}

// Of the misses that would cover each other, each cause keeps its worst.
/** @param {TimePlot} plot @param {Model} model */
function placeMarks(plot, model) {
	const view = model.view, starts = view.starts, times = view.series("frame_time") || [];
	const [from, to] = model.window, cellsPerSecond = plot.width / MARK_SPACING_PX / (to - from);
	/** @type {Map<string, Map<number, Miss>>} */
	const cellsOf = new Map();

	for (const miss of view.misses) {
		if (!plot.isInSight(starts[miss.row]))
			continue;
		const cells = cellsOf.get(miss.group.cause) || new Map();
		const cell = Math.floor((starts[miss.row] - from) * cellsPerSecond);

		cellsOf.set(miss.group.cause, cells);
		if (!cells.has(cell) || miss.severity > cells.get(cell).severity)
			cells.set(cell, miss);
	}
	const kept = new Set([...cellsOf.values()].flatMap(cells => [...cells.values()]));
	const selected = model.selection && model.selection.miss;

	if (selected && plot.isInSight(starts[selected.row]))
		kept.add(selected);
	return [...kept].map(miss => {
		const [start, end] = view.extentOf(miss.row);

		return {
			miss, isSelected: miss === selected,
			x: plot.graph.toDomXCoord((start + Math.min(end, to)) / 2),
			y: markHeight(plot, times[miss.row]),
		};
	});
}

/** @param {Mark} mark */
function drawMark(mark) {
	const { miss, x, y, isSelected } = mark;

	return svg(miss.refreshes === 0 ? "g.mark.hollow" : "g.mark",
		{ transform: `translate(${x} ${y})`, "data-frame": miss.frame },
		isSelected && svg("circle.ring", { r: 11 }), causeShape(miss.group.cause));
}

// Where a pixel holds several frames, it is the longest that shows.
/** @param {Model} model @param {TimePlot} plot @param {number} x */
export function pickFrame(model, plot, x) {
	const view = model.view, times = view.series("frame_time");
	const [first, last] = [x - 1, x + 1].map(edge => view.rowAt(plot.graph.toDataXCoord(edge)));

	if (view.nRows > 0)
		model.select(times ? Math.max(peakRow(times, first, last + 1), first) : first);
}

class FramePlot {
	/** @param {Model} model */
	constructor(model) {
		this.model = model;
		/** @type {Set<string>} */
		this.hidden = new Set();
		/** @type {Mark[]} */
		this.marks = [];
		this.lines = linesOf(model.view);
		this.median = NaN;
		this.isLog = false;
		this.legend = html("div.legend");
		this.takeView();
		model.on("view", () => this.takeView());
		this.plot = new TimePlot(model, this);
	}

	takeView() {
		const view = this.model.view;
		const causes = new Set(this.model.groups.filter(group => group.views.has(view))
			.map(group => group.cause));
		/** @param {{ key: string, label: string }} line */
		const lineToggle = ({ key, label }) => checkbox(
			[html(`span.swatch.${key}`), label], !this.hidden.has(key), isShown => {
				this.hidden[isShown ? "delete" : "add"](key);
				this.plot.draw();
			});

		this.lines = linesOf(view);
		this.median = view.statistic("frame_time", "median");
		this.isLog = this.median > 0 &&
			view.statistic("frame_time", "max") > LOG_SCALE_FROM * this.median;
		refill(this.legend, this.lines.map(lineToggle),
			this.median > 0 && checkbox("Log scale", this.isLog, isLog => {
				this.isLog = isLog;
				this.plot.draw();
			}),
			html("span.causes", [...causes].map(causeLabel),
				view.misses.some(miss => miss.refreshes === 0) &&
					html("span.quiet", "hollow: dropped")));
	}

	/** @param {number} width */
	options(width) {
		const model = this.model, view = model.view;
		const lines = this.lines.length > 0 ? this.lines :
			[{ key: "frame", values: new Float64Array() }];
		const points = highestPerPixel(view.starts, lines.map(line => line.values),
			model.window, width);
		const visibility = lines.map(line => !this.hidden.has(line.key));
		const floor = this.isLog ? this.median / 20 : 0;
		// An app's start-up has no frame time, and its CPU time would flatten all else.
		const hasTimes = points.some(point => point[1] >= 0);
		let peak = 0;

		for (const point of points) {
			for (let i = 1; i < point.length; i++) {
				point[i] = Math.max(point[i], floor);
				if ((visibility[i - 1] || i === 1) && point[i] > peak &&
					(point[1] >= 0 || !hasTimes))
					peak = point[i];
			}
		}
		const top = Math.max(peak, 2 * floor) || 1;

		return {
			points, visibility,
			colours: lines.map(line => line.key),
			strokeWidth: 1,
			// So that it still shows under a CPU time that is just as long.
			series: { y0: { strokeWidth: 1.75 } },
			logscale: this.isLog,
			y: {
				valueRange: [floor, top * (this.isLog ? 1.6 : 1.12)],
				ticker: this.isLog ? logTicks : Dygraph.numericTicks,
				pixelsPerLabel: 36,
			},
		};
	}

	/** @param {TimePlot} plot */
	decorate(plot) {
		this.marks = placeMarks(plot, this.model);
		return this.marks.map(drawMark);
	}

	/** @param {TimePlot} plot @param {number} x @param {number} y */
	pick(plot, x, y) {
		/** @param {Mark} mark */
		const distance = mark => Math.hypot(mark.x - x, mark.y - y);
		const [near] = this.marks.filter(mark => distance(mark) <= MARK_REACH_PX)
			.sort((a, b) => distance(a) - distance(b));

		if (near)
			this.model.selectMiss(near.miss);
		else
			pickFrame(this.model, plot, x);
	}

	// What is under the mouse.
	readout() {
		const { cursor, view } = this.model;

		if (!this.plot.isInSight(cursor) || view.nRows === 0)
			return "";
		const row = view.rowAt(cursor);

		return this.lines.filter(line => !Number.isNaN(line.values[row]))
			.map(line => `${line.label} ${figure(line.values[row])}`).join(" · ");
	}
}

/** @param {Model} model */
export function framePlot(model) {
	const frames = new FramePlot(model), { plot, legend } = frames;
	const readout = html("span.readout"), title = html("h3");
	const name = () => refill(title, "Frame time, in ms",
		model.view.isEstimate && html("span.badge", "estimated"));

	name();
	model.on("view", name);
	model.on("cursor", () => refill(readout, frames.readout()));
	return { plot, legend, head: html("div.plot-head", title, readout) };
}
