// The report's data, and what the reader has chosen of it.
import { indexAt } from "./columns.js";
import { GAP_S } from "./decimate.js";

const SHORTEST_WINDOW_S = 0.002;

// A surface, or the frames of another program's trace. Its series are unpacked when first shown.
class View {
	constructor(data, columns) {
		Object.assign(this, data);
		this.columns = columns;
		this.metrics = [];
		this.byName = new Map();
		this.misses = [];
		this.missAt = new Map();
		this.unpacked = new Map();
	}

	total(name) {
		return this.byName.has(name) ? this.byName.get(name).min : NaN;
	}

	get nFrames() {
		const drawn = this.total("frames_drawn") + this.total("frames_dropped");

		return drawn >= 0 ? drawn : this.n_rows;
	}

	get label() {
		return this.has_causes ? `${this.name} (pid ${this.pid})` : this.name;
	}

	unpack(column, mend = () => {}) {
		if (!this.unpacked.has(column)) {
			this.unpacked.set(column, this.columns.read(column, this.n_rows));
			mend(this.unpacked.get(column));
		}
		return this.unpacked.get(column);
	}

	// In seconds, and never falling, even where a frame's begin is missing from the trace.
	get starts() {
		return this.unpack(this.start, starts => {
			let latest = 0;

			starts.forEach((start, row) => {
				starts[row] = latest = start > latest ? start : latest;
			});
		});
	}

	// Of a metric that the page has for every frame.
	series(name) {
		const metric = this.byName.get(name);

		return metric && metric.column && !metric.is_partial ?
			this.unpack(metric.column) : undefined;
	}

	// From a frame's start to the next one's, but not across a rest.
	extentOf(row) {
		const start = this.starts[row], times = this.series("frame_time");
		const end = start + (times && times[row] > 0 ? times[row] / 1000 : 0);

		return [start, this.starts[row + 1] < end + GAP_S ? this.starts[row + 1] : end];
	}

	rowAt(seconds) {
		return indexAt(this.starts, seconds);
	}
}

// Worst first, and then in time order.
export function bySeverity(a, b) {
	return b.severity - a.severity || a.start - b.start;
}

function readMisses(data, columns, views, groups) {
	const [view, row, frame, start, group, refreshes, severity] =
		["view", "row", "frame", "start", "group", "refreshes", "severity"].map(name =>
			columns.read(data.misses[name], data.misses.count));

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
	constructor(data, columns) {
		this.data = data;
		this.columns = columns;
		this.listeners = [];
		this.views = data.views.map(view => new View(view, columns));
		for (const metric of data.metrics.filter(found => "view" in found)) {
			this.views[metric.view].metrics.push(metric);
			this.views[metric.view].byName.set(metric.name, metric);
		}
		const groups = data.groups.map(group => ({ ...group, misses: [], views: new Set() }));

		this.misses = readMisses(data, columns, this.views, groups);
		for (const miss of this.misses) {
			const group = miss.group;

			group.misses.push(miss);
			group.views.add(miss.view);
			miss.view.misses.push(miss);
			miss.view.missAt.set(miss.row, miss);
			if (!group.worst || bySeverity(miss, group.worst) < 0)
				group.worst = miss;
		}
		this.groups = groups.filter(group => group.worst);
		this.worst = this.groups.map(group => group.worst).sort(bySeverity)[0];
		this.view = this.worst ? this.worst.view : this.views[0];
		this.window = this.extent;
		this.selection = this.worst && { row: this.worst.row, miss: this.worst };
	}

	on(changes, listener) {
		this.listeners.push({ changes: changes.split(" "), listener });
	}

	tell(...changes) {
		for (const entry of this.listeners)
			if (entry.changes.some(change => changes.includes(change)))
				entry.listener();
	}

	get extent() {
		const view = this.view, from = view && !view.has_times ? 0 : this.data.from_s;
		const last = view && view.n_rows > 0 ? view.starts[view.n_rows - 1] : 0;

		return [from, Math.max(from + this.data.duration_ms / 1000, last,
			from + SHORTEST_WINDOW_S)];
	}

	showView(view) {
		if (view === this.view)
			return;
		this.view = view;
		this.selection = undefined;
		if (!view.has_times)
			this.window = this.extent;
		this.tell("view", "selection");
	}

	setWindow(from, to) {
		const [first, last] = this.extent;
		const length = Math.min(Math.max(to - from, SHORTEST_WINDOW_S), last - first);
		const start = Math.min(Math.max((from + to - length) / 2, first), last - length);

		this.window = [start, start + length];
		this.tell("window");
	}

	// About `centre`; or else about the selected frame, if that is in sight.
	zoom(factor, centre) {
		const [from, to] = this.window, selected = this.selectedTime;
		const about = centre !== undefined ? centre :
			selected >= from && selected <= to ? selected : (from + to) / 2;

		this.setWindow(about - (about - from) * factor, about + (to - about) * factor);
	}

	setCursor(seconds) {
		this.cursor = seconds;
		this.tell("cursor");
	}

	// A saved report does not place its dropped frames, whose row is NaN.
	get selectedTime() {
		return this.selection && this.selection.row >= 0 ?
			this.view.starts[this.selection.row] : NaN;
	}

	select(row, miss = this.view.missAt.get(row)) {
		const [from, to] = this.window;

		this.selection = { row, miss };
		const at = this.selectedTime;

		if (at < from || at > to)
			this.setWindow(at - (to - from) / 2, at + (to - from) / 2);
		this.tell("selection");
	}

	selectMiss(miss) {
		this.showView(miss.view);
		this.select(miss.row, miss);
	}

	stepFrame(step) {
		const row = this.selection && this.selection.row >= 0 ?
			this.selection.row + step : this.view.rowAt(this.window[0]);

		if (this.view.n_rows > 0)
			this.select(Math.min(Math.max(row, 0), this.view.n_rows - 1));
	}

	// `step` is 1 or -1. It wraps around.
	stepMiss(step) {
		const misses = this.view.misses, { row = -1, miss } = this.selection || {};
		let index = miss ? misses.indexOf(miss) + step :
			misses.filter(other => other.row < row).length + Math.min(step, 0);

		index = (index + misses.length) % misses.length;
		if (misses.length > 0)
			this.selectMiss(misses[index]);
	}
}
