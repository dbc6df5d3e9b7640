// dygraphs in the page's colours. No name is given to it, since it would take one for markup.
import { brief } from "./format.js";
import { colour } from "./shell.js";

// Its legend sets inline styles, which the page's policy forbids.
Dygraph.PLUGINS.splice(0, Infinity, Dygraph.Plugins.Axes, Dygraph.Plugins.Grid);

/** @param {string[]} colourNames @param {object} x @param {object} y */
export function plotOptions(colourNames, x = {}, y = {}) {
	const axis = { gridLineColor: colour("grid"), axisLineColor: colour("line") };

	return {
		labels: ["x", ...colourNames.map((_, i) => `y${i}`)],
		colors: colourNames.map(colour),
		axisLabelFontSize: 11,
		highlightCircleSize: 0,
		gridLineWidth: 1,
		strokeWidth: 1.5,
		rightGap: 10,
		axes: {
			x: { ...axis, ...x },
			y: { ...axis, axisLabelWidth: 44, axisLabelFormatter: brief, ...y },
		},
	};
}

// 1, 2, 5, 10 and so on, or only some of them where there is little room.
/** @param {number} low @param {number} high @param {number} pixels */
export function logTicks(low, high, pixels) {
	const perDecade = pixels / Math.log10(high / low), ticks = [];

	for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++)
		for (const factor of perDecade > 80 ? [1, 2, 5] : [1])
			ticks.push(factor * 10 ** power);
	return ticks.filter(v => v >= low && v <= high).map(v => ({ v, label: brief(v) }));
}
