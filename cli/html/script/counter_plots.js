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
	constructor(model, data) {
		const isLarge = data.unit === "bytes" && data.max >= 2 ** 20;

		Object.assign(this, data);
		this.model = model;
		this.scale = isLarge ? 2 ** -20 : 1;
		this.unit = isLarge ? "MiB" : data.unit === "bool" ? "" : data.unit;
		this.isFlag = data.unit === "bool";
		this.label = data.process && !data.name.includes(data.process) ?
			`${data.name}, ${data.process}` : data.name;
		this.rank = PREFERRED.findIndex(pattern => pattern.test(data.name)) +
			(data.min === data.max ? PREFERRED.length : 0);
	}

	makePlot() {
		const model = this.model, readout = html("span.readout");

		this.times = model.columns.read(this.time, this.n_samples);
		this.values = model.columns.read(this.value, this.n_samples)
			.map(value => value * this.scale);
		this.plot = new TimePlot(model, this);
		this.node = html("div.counter", html("div.plot-head",
			html("h3", this.label, this.unit && html("span.quiet", `, in ${this.unit}`)),
			readout), this.plot.node);
		const update = () => refill(readout, this.readout());

		model.on("cursor selection", update);
		update();
	}

	readout() {
		const { cursor, selectedTime } = this.model;
		const at = cursor === undefined ? selectedTime : cursor;
		const value = at >= this.times[0] ? this.values[indexAt(this.times, at)] : NaN;

		if (Number.isNaN(value))
			return "";
		return this.isFlag ? (value ? "yes" : "no") : `${brief(value)} ${this.unit}`;
	}

	options(width) {
		const low = Math.min(this.min * this.scale, 0), high = this.max * this.scale;
		const top = this.isFlag || high <= low ? low + 1 : high;

		return {
			points: extremesPerPixel(this.times, this.values, this.model.window, width),
			colours: ["counter"],
			fillGraph: true,
			fillAlpha: 0.12,
			y: {
				valueRange: [low, top + (top - low) * 0.15],
				ticker: () => [low, top].map(v =>
					({ v, label: Math.abs(v) < 1e6 ? brief(v) : v.toExponential(0) })),
			},
		};
	}

	decorate() {
		return [];
	}

	pick(plot, x) {
		if (this.model.view)
			pickFrame(this.model, plot, x);
	}

	show(holder, isShown) {
		if (!this.node)
			this.makePlot();
		this.isShown = isShown;
		if (isShown)
			holder.append(this.node);
		else
			this.node.remove();
		this.plot.draw();
	}
}

function counterRow(counter, holder) {
	return html("tr",
		html("td.name", counter.n_samples === 0 ? counter.label :
			checkbox(counter.label, Boolean(counter.isShown),
				isShown => counter.show(holder, isShown))),
		html("td.quiet", counter.unit),
		[counter.min, counter.avg, counter.max].map(value =>
			numberCell(figure(value === null ? NaN : value * counter.scale))));
}

// `holder` takes the plots, and must be in the page. Gives the table's section.
export function counterSection(model, holder) {
	const counters = model.data.counters.map(data => new Counter(model, data))
		.sort((a, b) => a.rank - b.rank);
	const plottable = counters.filter(counter => counter.n_samples > 0);

	plottable.slice(0, PLOTTED_AT_FIRST).forEach(counter => counter.show(holder, true));
	return counters.length > 0 && section("counters", "Counters",
		plottable.length > 0 && html("p.quiet", "Tick one to plot it on the timeline.",
			counters.some(counter => counter.is_thinned) && " To keep the page small, long " +
				"ones have only the lowest, highest and last sample of each stretch."),
		longTable(["Counter", "Unit", ">Min", ">Mean", ">Peak"], counters,
			counter => counterRow(counter, holder), 12));
}
