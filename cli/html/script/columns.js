// Reads the series of numbers that columns.c writes; columns.h has the format.

export class Columns {
	/** @param {Uint8Array} bytes */
	constructor(bytes) {
		this.bytes = bytes;
	}

	/**
	 * Calls visit(row, value) for each value before the row `end`.
	 * @param {Column} column
	 * @param {number} end
	 * @param {(row: number, value: number) => void} visit
	 */
	walk(column, end, visit) {
		const bytes = this.bytes, last = column.at + column.size;
		let at = column.at, row = 0, steps = 0;

		function next() {
			let value = 0, weight = 1;

			for (; bytes[at] >= 0x80; weight *= 0x80)
				value += (bytes[at++] - 0x80) * weight;
			return value + bytes[at++] * weight;
		}

		while (at < last && row < end) {
			const code = next();

			if (code === 0) {
				row += next();
			} else {
				steps += code % 2 ? (code - 1) / 2 : -code / 2;
				visit(row++, steps * column.step);
			}
		}
	}

	// NaN where there is no value.
	/** @param {Column | undefined} column @param {number} nRows */
	read(column, nRows) {
		const values = new Float64Array(nRows).fill(NaN);

		if (column)
			this.walk(column, nRows, (row, value) => { values[row] = value; });
		return values;
	}

	// For the many columns that are not worth keeping unpacked.
	/** @param {Column | undefined} column @param {number} wanted */
	valueAt(column, wanted) {
		let found = NaN;

		if (column)
			this.walk(column, wanted + 1, (row, value) => {
				if (row === wanted)
					found = value;
			});
		return found;
	}
}

// The last index whose value is at most `limit`, among rising values; 0 if there is none.
/** @param {Float64Array} values @param {number} limit */
export function indexAt(values, limit) {
	let low = 0, high = values.length - 1;

	while (low < high) {
		const middle = (low + high + 1) >> 1;

		if (values[middle] <= limit)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}
