// A plot over the model's window of time, which the mouse can zoom, pan and pick from.
import { html, refill, svg } from "./dom.js";
import { plotOptions } from "./plot.js";
import { onTheme } from "./shell.js";

const CLICK_SLACK_PX = 4;

function timeLabel(seconds) {
	return `${Number(seconds.toFixed(4))} s`;
}

// `content` has options(width), which gives dygraphs' and the points; decorate(plot), which gives
// what to draw over them; and pick(plot, x, y).
export class TimePlot {
	constructor(model, content) {
		this.model = model;
		this.content = content;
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

	mouseListeners() {
		const model = this.model;
		const place = event => {
			const box = this.node.getBoundingClientRect();

			return [event.clientX - box.left, event.clientY - box.top];
		};
		const timeAt = event => this.graph.toDataXCoord(place(event)[0]);
		let pressedX;

		return {
			pointerdown: event => { pressedX = event.clientX; },
			click: event => {
				if (Math.abs(event.clientX - pressedX) <= CLICK_SLACK_PX)
					this.content.pick(this, ...place(event));
			},
			dblclick: () => model.setWindow(...model.extent),
			mousemove: event => model.setCursor(timeAt(event)),
			mouseleave: () => model.setCursor(undefined),
			wheel: event => {
				if (event.ctrlKey) {
					event.preventDefault();
					model.zoom(2 ** (event.deltaY / 200), timeAt(event));
				}
			},
		};
	}

	// dygraphs moves its own window as the mouse drags; the model then takes it to every plot.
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
		if (this.graph) {
			this.graph.resize();
			this.graph.updateOptions({ ...options, file });
		} else {
			this.graph = new Dygraph(this.canvas, file, {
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

	isInSight(seconds) {
		return seconds >= this.model.window[0] && seconds <= this.model.window[1];
	}

	// A band over the selected frame, which is at least a line.
	selectionBand() {
		const model = this.model, at = model.selectedTime, area = this.graph.getArea();

		if (!this.isInSight(at))
			return false;
		const [from, to] = model.view.extentOf(model.selection.row);
		const x = this.graph.toDomXCoord(from);
		const end = Math.min(this.graph.toDomXCoord(to), area.x + area.w);

		return svg("rect.selected", { x, width: Math.max(end - x, 1), height: area.h });
	}

	decorate() {
		if (this.graph && this.width > 0)
			refill(this.decorations, this.selectionBand(), this.content.decorate(this));
		this.placeCursor();
	}

	placeCursor() {
		const at = this.model.cursor;
		const isShown = this.graph && this.isInSight(at);

		this.cursor.style.display = isShown ? "" : "none";
		if (isShown)
			this.cursor.style.transform = `translateX(${this.graph.toDomXCoord(at)}px)`;
	}
}
