// Cuts a series down to what a plot has pixels for, without losing a peak.
import { indexAt } from "./columns.js";

// A frame's values hold for at most this long after its end; later, the plot has a gap.
export const GAP_S = 0.25;

/**
 * Calls visit(first, end) for each run of rows that share a pixel, from just outside the window.
 * @param {Float64Array} times
 * @param {number[]} window
 * @param {number} width
 * @param {(first: number, end: number) => void} visit
 */
function forEachPixel(times, window, width, visit) {
	const [from, to] = window;
	const last = Math.min(indexAt(times, to) + 1, times.length - 1);
	/** @param {number} row */
	const pixelOf = row => Math.floor((times[row] - from) / (to - from) * width);

	for (let first = indexAt(times, from), end = first; first <= last; first = end) {
		const pixel = pixelOf(first);

		for (end++; end <= last && pixelOf(end) === pixel;)
			end++;
		visit(first, end);
	}
}

// The row with the highest value, or with the lowest if `sign` is -1. -1 if none has a value.
/** @param {Float64Array} values @param {number} first @param {number} end @param {number} sign */
export function peakRow(values, first, end, sign = 1) {
	let peak = -1, best = -Infinity;

	for (let row = first; row < end; row++) {
		if (sign * values[row] > best) {
			best = sign * values[row];
			peak = row;
		}
	}
	return peak;
}

/**
 * Points for a step plot: the time, and each series' highest value in that pixel.
 * @param {Float64Array} times
 * @param {Float64Array[]} series
 * @param {number[]} window
 * @param {number} width
 */
export function highestPerPixel(times, series, window, width) {
	/** @type {number[][]} */
	const points = [];
	let heldUntil = NaN;

	forEachPixel(times, window, width, (first, end) => {
		const peaks = series.map(values => values[peakRow(values, first, end)]);

		if (peaks.every(peak => peak === undefined))
			return;
		if (times[first] > heldUntil + GAP_S)
			points.push([heldUntil, ...series.map(() => NaN)]);
		points.push([times[first], ...peaks.map(peak => peak === undefined ? NaN : peak)]);
		heldUntil = times[end - 1] + Math.max(...peaks.map(peak => peak || 0)) / 1000;
	});
	if (points.length > 0)
		points.push([heldUntil, ...points[points.length - 1].slice(1)]);
	return points;
}

/**
 * Points for a step plot of a counter: each pixel's lowest, highest and last sample.
 * @param {Float64Array} times
 * @param {Float64Array} values
 * @param {number[]} window
 * @param {number} width
 */
export function extremesPerPixel(times, values, window, width) {
	/** @type {number[][]} */
	const points = [];

	forEachPixel(times, window, width, (first, end) => {
		const rows = [peakRow(values, first, end), peakRow(values, first, end, -1), end - 1];

		for (const row of new Set(rows.filter(found => found >= 0).sort((a, b) => a - b)))
			points.push([times[row], values[row]]);
	});
	return points;
}
