// The counters: a table of all, and a plot on the frames' time axis for each that is ticked.
import { indexAt } from "./columns.js";
import { extremesPerPixel } from "./decimate.js";
import { checkbox, html, longTable, numberCell, refill, section } from "./dom.js";
import { brief, figure } from "./format.js";
import { pickFrame } from "./frame_plot.js";
import { TimePlot } from "./time_plot.js";

const PLOTTED_AT_FIRST = 5;
// Those that explain a slow GPU come first.
const PREFERRED = [/^GPU clock/, /^GPU busy/, /^GPU throttled/, /^GPU temperature/, /^GPU .*busy/,
	/^GPU .*throttled/, /^GPU /, /^/];

class Counter {
	/** @param {Model} model @param {CounterData} data */
	constructor(model, data) {
		const isLarge = data.unit === "bytes" && data.max >= 2 ** 20;

		this.data = data;
		this.model = model;
		this.scale = isLarge ? 2 ** -20 : 1;
		this.unit = isLarge ? "MiB" : data.unit === "bool" ? "" : data.unit;
		this.isFlag = data.unit === "bool";
		this.label = data.process && !data.name.includes(data.process) ?
			`${data.name}, ${data.process}` : data.name;
		this.rank = PREFERRED.findIndex(pattern => pattern.test(data.name)) +
			(data.min === data.max ? PREFERRED.length : 0);
		this.isShown = false;
		this.times = this.values = new Float64Array();
		/** @type {{ plot: TimePlot, node: HTMLElement } | undefined} */
		this.made = undefined;
	}

	makePlot() {
		const model = this.model, readout = html("span.readout");

		this.times = model.columns.read(this.data.time, this.data.n_samples);
		this.values = model.columns.read(this.data.value, this.data.n_samples)
			.map(value => value * this.scale);
		const plot = new TimePlot(model, this);
		const node = html("div.counter", html("div.plot-head",
			html("h3", this.label, this.unit && html("span.quiet", `, in\u00a0${this.unit}`)),
			readout), plot.node);
		const update = () => refill(readout, this.readout());

		model.on("cursor selection", update);
		update();
		return { plot, node };
	}

	readout() {
		const { cursor, selectedTime } = this.model;
		const at = Number.isNaN(cursor) ? selectedTime : cursor;
		const value = at >= this.times[0] ? this.values[indexAt(this.times, at)] : NaN;

		if (Number.isNaN(value))
			return "";
		return this.isFlag ? this.labelOf(value) : `${brief(value)} ${this.unit}`;
	}

	/** @param {number} value */
	labelOf(value) {
		if (this.isFlag)
			return value ? "yes" : "no";
		return Math.abs(value) < 1e6 ? brief(value) : value.toExponential(0);
	}

	/** @param {number} width */
	options(width) {
		const low = Math.min(this.data.min * this.scale, 0), high = this.data.max * this.scale;
		const top = this.isFlag || high <= low ? low + 1 : high;

		return {
			points: extremesPerPixel(this.times, this.values, this.model.window, width),
			colours: ["counter"],
			fillGraph: true,
			fillAlpha: 0.12,
			y: {
				valueRange: [low, top + (top - low) * 0.15],
				ticker: () => [low, top].map(v => ({ v, label: this.labelOf(v) })),
			},
		};
	}

	decorate() {
		return [];
	}

	/** @param {TimePlot} plot @param {number} x */
	pick(plot, x) {
		if (this.model.view)
			pickFrame(this.model, plot, x);
	}

	/** @param {HTMLElement} holder @param {boolean} isShown */
	show(holder, isShown) {
		const { plot, node } = this.made = this.made || this.makePlot();

		this.isShown = isShown;
		if (isShown)
			holder.append(node);
		else
			node.remove();
		plot.draw();
	}
}

/** @param {Counter} counter @param {HTMLElement} holder */
function counterRow(counter, holder) {
	return html("tr",
		html("td.name", counter.data.n_samples === 0 ? counter.label :
			checkbox(counter.label, counter.isShown, isShown => counter.show(holder, isShown))),
		html("td.quiet", counter.unit),
		[counter.data.min, counter.data.avg, counter.data.max].map(value =>
			numberCell(figure(value * counter.scale))));
}

// `holder` takes the plots, and must be in the page. Gives the table's section.
/** @param {Model} model @param {HTMLElement} holder */
export function counterSection(model, holder) {
	const counters = model.data.counters.map(data => new Counter(model, data))
		.sort((a, b) => a.rank - b.rank);
	const plottable = counters.filter(counter => counter.data.n_samples > 0);

	plottable.slice(0, PLOTTED_AT_FIRST).forEach(counter => counter.show(holder, true));
	return counters.length > 0 && section("counters", "Counters",
		plottable.length > 0 && html("p.quiet", "Tick one to plot it on the timeline.",
			counters.some(counter => counter.data.is_thinned) && " To keep the page small, " +
				"long ones have only the lowest, highest and last sample of each stretch."),
		longTable(["Counter", "Unit", ">Min", ">Mean", ">Peak"], counters,
			counter => counterRow(counter, holder), 12));
}
