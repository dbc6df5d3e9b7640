// The report's data, and what the reader has chosen of it.
import { indexAt } from "./columns.js";
import { GAP_S } from "./decimate.js";

const SHORTEST_WINDOW_S = 0.002;

// A surface, or the frames of another program's trace. Its series are unpacked when first shown.
export class View {
	/** @param {ViewData} data @param {Columns} columns */
	constructor(data, columns) {
		this.data = data;
		this.columns = columns;
		this.name = data.name;
		this.nRows = data.n_rows;
		this.hasCauses = data.has_causes;
		this.isEstimate = Boolean(data.is_estimate);
		/** @type {Metric[]} */
		this.metrics = [];
		/** @type {Map<string, Metric>} */
		this.byName = new Map();
		/** @type {Miss[]} */
		this.misses = [];
		/** @type {Map<number, Miss>} */
		this.missAt = new Map();
		/** @type {Map<Column, Float64Array>} */
		this.unpacked = new Map();
	}

	// NaN if there is no such metric.
	/** @param {string} name @param {Statistic} statistic */
	statistic(name, statistic) {
		const metric = this.byName.get(name);

		return metric ? metric[statistic] : NaN;
	}

	/** @param {string} name */
	total(name) {
		return this.statistic(name, "min");
	}

	get nFrames() {
		const drawn = this.total("frames_drawn") + this.total("frames_dropped");

		return drawn >= 0 ? drawn : this.nRows;
	}

	get label() {
		return this.hasCauses ? `${this.name} (pid ${this.data.pid})` : this.name;
	}

	/** @param {Column} column @param {(values: Float64Array) => void} mend */
	unpack(column, mend = () => {}) {
		let values = this.unpacked.get(column);

		if (!values) {
			values = this.columns.read(column, this.nRows);
			mend(values);
			this.unpacked.set(column, values);
		}
		return values;
	}

	// In seconds, and never falling, even where a frame's begin is missing from the trace.
	get starts() {
		return this.unpack(this.data.start, starts => {
			let latest = 0;

			starts.forEach((start, row) => {
				starts[row] = latest = start > latest ? start : latest;
			});
		});
	}

	// Of a metric that the page has for every frame.
	/** @param {string} name */
	series(name) {
		const metric = this.byName.get(name);

		return metric && metric.column && !metric.is_partial ?
			this.unpack(metric.column) : undefined;
	}

	// From a frame's start to the next one's, but not across a rest.
	/** @param {number} row */
	extentOf(row) {
		const start = this.starts[row], times = this.series("frame_time");
		const end = start + (times && times[row] > 0 ? times[row] / 1000 : 0);

		return [start, this.starts[row + 1] < end + GAP_S ? this.starts[row + 1] : end];
	}

	/** @param {number} seconds */
	rowAt(seconds) {
		return indexAt(this.starts, seconds);
	}
}

// Worst first, and then in time order.
/** @param {Miss} a @param {Miss} b */
export function bySeverity(a, b) {
	return b.severity - a.severity || a.start - b.start;
}

/** @param {Miss[]} misses */
export function worstOf(misses) {
	return misses.reduce((worst, miss) => bySeverity(miss, worst) < 0 ? miss : worst, misses[0]);
}

/**
 * @param {ReportData} data
 * @param {Columns} columns
 * @param {View[]} views
 * @param {Group[]} groups
 */
function readMisses(data, columns, views, groups) {
	/** @type {MissField[]} */
	const fields = ["view", "row", "frame", "start", "group", "refreshes", "severity"];
	const [view, row, frame, start, group, refreshes, severity] =
		fields.map(name => columns.read(data.misses[name], data.misses.count));
	/** @type {Miss[]} */
	const misses = Array.from(row, (_, i) => ({
		view: views[view[i]], row: row[i], frame: frame[i], group: groups[group[i]],
		start: Number.isNaN(start[i]) ? views[view[i]].starts[row[i]] : start[i],
		refreshes: refreshes[i], severity: severity[i], evidence: undefined,
	}));

	for (const evidence of data.evidence)
		misses[evidence.miss].evidence = evidence;
	return misses;
}

// Tells its listeners of a new "view", "window", "selection" or "cursor".
export class Model {
	/** @param {ReportData} data @param {Columns} columns */
	constructor(data, columns) {
		this.data = data;
		this.columns = columns;
		/** @type {{ changes: string[], listener: () => void }[]} */
		this.listeners = [];
		this.views = data.views.map(view => new View(view, columns));
		for (const metric of data.metrics) {
			if (metric.view === undefined)
				continue;
			this.views[metric.view].metrics.push(metric);
			this.views[metric.view].byName.set(metric.name, metric);
		}
		/** @type {Group[]} */
		const groups = data.groups.map(group =>
			({ cost: 0, ...group, misses: [], views: new Set() }));

		this.misses = readMisses(data, columns, this.views, groups);
		for (const miss of this.misses) {
			miss.group.misses.push(miss);
			miss.group.views.add(miss.view);
			miss.view.misses.push(miss);
			miss.view.missAt.set(miss.row, miss);
		}
		this.groups = groups.filter(group => group.misses.length > 0);
		/** @type {Miss | undefined} */
		this.worst = worstOf(this.misses);
		// Undefined with no frames, and then nothing that needs it is drawn.
		this.view = this.worst ? this.worst.view : this.views[0];
		/** @type {[number, number]} */
		this.window = this.extent;
		/** @type {Choice | undefined} */
		this.selection = this.worst && { row: this.worst.row, miss: this.worst };
		this.cursor = NaN;
	}

	/** @param {string} changes @param {() => void} listener */
	on(changes, listener) {
		this.listeners.push({ changes: changes.split(" "), listener });
	}

	/** @param {...string} changes */
	tell(...changes) {
		for (const entry of this.listeners)
			if (entry.changes.some(change => changes.includes(change)))
				entry.listener();
	}

	/** @returns {[number, number]} */
	get extent() {
		const view = this.view, from = view && !view.data.has_times ? 0 : this.data.from_s;
		const last = view && view.nRows > 0 ? view.starts[view.nRows - 1] : 0;

		return [from, Math.max(from + this.data.duration_ms / 1000, last,
			from + SHORTEST_WINDOW_S)];
	}

	/** @param {View} view */
	showView(view) {
		if (view === this.view)
			return;
		this.view = view;
		this.selection = undefined;
		if (!view.data.has_times)
			this.window = this.extent;
		this.tell("view", "selection");
	}

	/** @param {number} from @param {number} to */
	setWindow(from, to) {
		const [first, last] = this.extent;
		const length = Math.min(Math.max(to - from, SHORTEST_WINDOW_S), last - first);
		const start = Math.min(Math.max((from + to - length) / 2, first), last - length);

		this.window = [start, start + length];
		this.tell("window");
	}

	// About `centre`; or else about the selected frame, if that is in sight.
	/** @param {number} factor @param {number} centre */
	zoom(factor, centre = NaN) {
		const [from, to] = this.window, selected = this.selectedTime;
		const about = !Number.isNaN(centre) ? centre :
			selected >= from && selected <= to ? selected : (from + to) / 2;

		this.setWindow(about - (about - from) * factor, about + (to - about) * factor);
	}

	// NaN when the mouse is over no plot.
	/** @param {number} seconds */
	setCursor(seconds) {
		this.cursor = seconds;
		this.tell("cursor");
	}

	// A saved report does not place its dropped frames, whose row is NaN.
	get selectedTime() {
		return this.selection && this.selection.row >= 0 ?
			this.view.starts[this.selection.row] : NaN;
	}

	/** @param {number} row @param {Miss | undefined} miss */
	select(row, miss = this.view.missAt.get(row)) {
		const [from, to] = this.window;

		this.selection = { row, miss };
		const at = this.selectedTime;

		if (at < from || at > to)
			this.setWindow(at - (to - from) / 2, at + (to - from) / 2);
		this.tell("selection");
	}

	/** @param {Miss} miss */
	selectMiss(miss) {
		this.showView(miss.view);
		this.select(miss.row, miss);
	}

	/** @param {number} step */
	stepFrame(step) {
		const row = this.selection && this.selection.row >= 0 ?
			this.selection.row + step : this.view.rowAt(this.window[0]);

		if (this.view.nRows > 0)
			this.select(Math.min(Math.max(row, 0), this.view.nRows - 1));
	}

	// `step` is 1 or -1. It wraps around.
	/** @param {number} step */
	stepMiss(step) {
		const misses = this.view.misses, { row, miss } = this.selection || { row: -1 };
		let index = miss ? misses.indexOf(miss) + step :
			misses.filter(other => other.row < row).length + Math.min(step, 0);

		index = (index + misses.length) % misses.length;
		if (misses.length > 0)
			this.selectMiss(misses[index]);
	}
}
