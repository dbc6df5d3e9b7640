// Figures and names for people.

// About three digits, as in the text report.
/** @param {number | null} value */
export function figure(value) {
	if (value === null || !Number.isFinite(value))
		return "–";
	const size = Math.abs(value);

	if (size >= 1e8)
		return value.toExponential(2);
	if (size >= 99.95 || size === 0)
		return whole(Math.round(value));
	if (size < 0.00995 && size >= 0.5e-6)
		return value.toFixed(size >= 0.000995 ? 4 : size >= 0.0000995 ? 5 : 6);
	return value.toFixed(size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}

// For an axis, or a value that may well be whole.
/** @param {number} value */
export function brief(value) {
	return Number.isFinite(value) && Math.abs(value) < 1e8 ?
		String(Number(value.toPrecision(Math.abs(value) < 1e4 ? 4 : 8))) : figure(value);
}

/** @param {number} count */
export function whole(count) {
	return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} count @param {string} one @param {string} many */
export function counted(count, one, many = `${one}s`) {
	return `${whole(count)} ${count === 1 ? one : many}`;
}

/** @param {number} ms */
export function duration(ms) {
	const seconds = Math.round(ms / 1000);

	if (ms < 120e3)
		return ms < 1000 ? `${figure(ms)} ms` : `${figure(ms / 1000)} s`;
	return `${Math.floor(seconds / 60)} min${seconds % 60 ? ` ${seconds % 60} s` : ""}`;
}

/** @param {number} seconds */
export function moment(seconds) {
	return `${seconds.toFixed(3)} s`;
}

// Control characters would be invisible, and those of direction would reorder their neighbours.
/** @param {string} text */
export function visible(text) {
	return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, character => {
		const code = character.charCodeAt(0);

		return code < 0x20 ? String.fromCharCode(0x2400 + code) : "\ufffd";
	});
}
