// How each cause looks. Each has a shape, so that none needs its colour.
import { html, svg } from "./dom.js";

const SHAPES = {
	circle: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0z",
	square: "M-4.5-4.5h9v9h-9z",
	diamond: "M0-6.5L6.5 0L0 6.5L-6.5 0z",
	up: "M0-6L6.2 5H-6.2z",
	down: "M0 6L6.2-5H-6.2z",
	star: "M0-7L2-2.5L6.7-2.2L3.1 1L4.1 5.7L0 3.2L-4.1 5.7L-3.1 1L-6.7-2.2L-2-2.5z",
	plus: "M-2-6h4v4h4v4h-4v4h-4v-4h-4v-4h4z",
	cross: "M-3.5-6L0-2.5L3.5-6L6-3.5L2.5 0L6 3.5L3.5 6L0 2.5L-3.5 6L-6 3.5L-2.5 0L-6-3.5z",
};

// The last three are for other programs' frames, which have no causes.
const CAUSES = new Map([
	["app_cpu", SHAPES.circle],
	["app_blocked", SHAPES.square],
	["cpu_contention", SHAPES.diamond],
	["gpu", SHAPES.up],
	["gpu_contention", SHAPES.star],
	["gpu_throttled", SHAPES.down],
	["compositor", SHAPES.plus],
	["unknown", SHAPES.cross],
	["slow", SHAPES.circle],
	["late", SHAPES.diamond],
	["dropped", SHAPES.square],
]);

/** @param {string} cause */
function known(cause) {
	return CAUSES.has(cause) ? cause : "unknown";
}

// Sets --tint for an element and what it holds.
/** @param {string} cause */
export function causeClass(cause) {
	return `cause-${known(cause)}`;
}

/** @param {string} cause @param {...Part} parts */
export function causeShape(cause, ...parts) {
	return svg(`path.shape.${causeClass(cause)}`,
		{ d: CAUSES.get(known(cause)) }, parts);
}

/** @param {string} cause */
export function causeIcon(cause) {
	return svg("svg.icon", { viewBox: "-8 -8 16 16", "aria-hidden": true }, causeShape(cause));
}

/** @param {string} cause */
export function causeLabel(cause) {
	return html("span.cause", causeIcon(cause), html("code", cause));
}
