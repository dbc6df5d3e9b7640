// A plot over the model's window of time, which the mouse can zoom, pan and pick from.
import { html, refill, svg } from "./dom.js";
import { plotOptions } from "./plot.js";
import { onTheme } from "./shell.js";

const CLICK_SLACK_PX = 4;

/** @param {number} seconds */
function timeLabel(seconds) {
	return `${Number(seconds.toFixed(4))} s`;
}

export class TimePlot {
	/** @param {Model} model @param {PlotContent} content */
	constructor(model, content) {
		this.model = model;
		this.content = content;
		this.width = 0;
		this.isDrawing = false;
		/** @type {Dygraph | undefined} */
		this.drawn = undefined;
		this.canvas = html("div.canvas");
		this.cursor = svg("line.cursor", { y2: "100%" });
		this.decorations = svg("g");
		this.node = html("div.plot", this.canvas,
			svg("svg.overlay", { "aria-hidden": true }, this.cursor, this.decorations),
			this.mouseListeners());
		model.on("view window", () => this.draw());
		model.on("selection", () => this.decorate());
		model.on("cursor", () => this.placeCursor());
		onTheme(() => this.draw());
		new ResizeObserver(() => {
			if (this.node.clientWidth !== this.width)
				this.draw();
		}).observe(this.node);
	}

	get graph() {
		if (!this.drawn)
			throw new Error("the plot has not been drawn");
		return this.drawn;
	}

	/** @returns {Record<string, (event: WheelEvent) => void>} */
	mouseListeners() {
		const model = this.model;
		/** @type {(event: MouseEvent) => [number, number]} */
		const place = event => {
			const box = this.node.getBoundingClientRect();

			return [event.clientX - box.left, event.clientY - box.top];
		};
		/** @param {MouseEvent} event */
		const timeAt = event => this.graph.toDataXCoord(place(event)[0]);
		let pressedX = NaN;

		return {
			pointerdown: event => { pressedX = event.clientX; },
			click: event => {
				if (Math.abs(event.clientX - pressedX) <= CLICK_SLACK_PX)
					this.content.pick(this, ...place(event));
			},
			dblclick: () => model.setWindow(...model.extent),
			mousemove: event => model.setCursor(timeAt(event)),
			mouseleave: () => model.setCursor(NaN),
			wheel: event => {
				if (event.ctrlKey) {
					event.preventDefault();
					model.zoom(2 ** (event.deltaY / 200), timeAt(event));
				}
			},
		};
	}

	// dygraphs moves its own window as the mouse drags; the model then takes it to every plot.
	/** @param {Dygraph} graph */
	followDrag(graph) {
		if (this.isDrawing)
			return;
		requestAnimationFrame(() => this.model.setWindow(...graph.xAxisRange()));
	}

	draw() {
		this.width = this.node.clientWidth;
		if (this.width === 0)
			return;
		const { points, colours, y, ...own } = this.content.options(this.width);
		const x = { axisLabelFormatter: timeLabel, pixelsPerLabel: 80, axisLabelWidth: 80 };
		const options = {
			...plotOptions(colours, x, y),
			stepPlot: true,
			dateWindow: [...this.model.window],
			...own,
		};
		const file = points.length > 0 ? points : [[0, ...colours.map(() => NaN)]];

		this.isDrawing = true;
		if (this.drawn) {
			this.graph.resize();
			this.graph.updateOptions({ ...options, file });
		} else {
			this.drawn = new Dygraph(this.canvas, file, {
				...options,
				drawCallback: graph => this.followDrag(graph),
				interactionModel: {
					mousedown: Dygraph.defaultInteractionModel.mousedown,
					willDestroyContextMyself: true,
				},
			});
		}
		this.isDrawing = false;
		this.decorate();
	}

	/** @param {number} seconds */
	isInSight(seconds) {
		return seconds >= this.model.window[0] && seconds <= this.model.window[1];
	}

	// A band over the selected frame, which is at least a line.
	selectionBand() {
		const model = this.model, at = model.selectedTime, area = this.graph.getArea();

		if (!model.selection || !this.isInSight(at))
			return false;
		const [from, to] = model.view.extentOf(model.selection.row);
		const x = this.graph.toDomXCoord(from);
		const end = Math.min(this.graph.toDomXCoord(to), area.x + area.w);

		return svg("rect.selected", { x, width: Math.max(end - x, 1), height: area.h });
	}

	decorate() {
		if (this.drawn && this.width > 0)
			refill(this.decorations, this.selectionBand(), this.content.decorate(this));
		this.placeCursor();
	}

	placeCursor() {
		const at = this.model.cursor;
		const isShown = this.drawn && this.isInSight(at);

		this.cursor.style.display = isShown ? "" : "none";
		if (isShown)
			this.cursor.style.transform = `translateX(${this.graph.toDomXCoord(at)}px)`;
	}
}
