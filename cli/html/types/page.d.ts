// What both pages use, and the parts of dygraphs and of the browser that TypeScript does not know.

interface PageData { version: string }

// What an element is filled with: see html() in dom.js.
type Part = string | Node | Properties | false | 0 | undefined | Part[];
interface Properties {
	[key: string]: string | number | boolean | undefined | Style | ((event: any) => void);
}
type Style = Partial<CSSStyleDeclaration>;

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
	constructor(format: "deflate");
}

declare class Dygraph {
	static PLUGINS: object[];
	static Plugins: { Axes: object; Grid: object };
	static defaultInteractionModel: { mousedown: Function };
	static numericTicks: Function;

	constructor(node: HTMLElement, points: (number | null)[][], options: DygraphOptions);
	getArea(): { x: number; y: number; w: number; h: number };
	resize(): void;
	toDataXCoord(pixel: number): number;
	toDomXCoord(x: number): number;
	toDomYCoord(y: number): number;
	updateOptions(options: DygraphOptions): void;
	xAxisRange(): [number, number];
}

interface DygraphOptions {
	drawCallback?(graph: Dygraph): void;
	highlightCallback?(event: Event, x: number, points: object[], row: number): void;
	[name: string]: unknown;
}
