// A report's data, as report_html.c and page_*.c write it, and what model.js makes of it.

interface Column { at: number; size: number; step: number }

type Statistic = "min" | "median" | "avg" | "p95" | "p99" | "max";

interface Metric extends Record<Statistic, number> {
	name: string;
	unit: string;
	count: number;
	view?: number;
	column?: Column;
	is_partial?: boolean;
}

interface ViewData {
	name: string;
	has_causes: boolean;
	has_times: boolean;
	n_rows: number;
	start: Column;
	// If it has times.
	number?: Column;
	outcome?: Column;
	// If it has causes.
	pid?: number;
	is_estimate?: boolean;
	unfinished_ms?: number;
	n_without_fate?: number;
	sources?: string;
}

interface CounterData {
	name: string;
	process: string;
	unit: string;
	min: number;
	avg: number;
	max: number;
	is_thinned: boolean;
	n_samples: number;
	time: Column;
	value: Column;
}

interface Span {
	name: string;
	depth: number;
	count: number;
	total_ms: number;
	self_ms: number;
	max_ms: number;
}

interface GroupData { cause: string; meaning: string; state?: string; cost?: number }
interface Evidence { miss: number; text: string; cpu_time?: number; gpu_time?: number }
type MissField = "view" | "row" | "frame" | "start" | "group" | "refreshes" | "severity";

interface ReportData extends PageData {
	title: string;
	source: string;
	from_s: number;
	duration_ms: number;
	notes: string[];
	spans: Span[];
	views: ViewData[];
	groups: GroupData[];
	misses: { count: number } & Record<MissField, Column>;
	evidence: Evidence[];
	counters: CounterData[];
	metrics: Metric[];
}

type Model = import("../script/model.js").Model;
type View = import("../script/model.js").View;
type Columns = import("../script/columns.js").Columns;
type TimePlot = import("../script/time_plot.js").TimePlot;

interface Group extends GroupData { cost: number; misses: Miss[]; views: Set<View> }

// What is not known is NaN.
interface Miss extends Record<Exclude<MissField, "view" | "group">, number> {
	view: View;
	group: Group;
	evidence?: Evidence;
}

interface Choice { row: number; miss?: Miss }

interface PlotContent {
	// The points, the colour of each line, the y axis, and more of dygraphs' options.
	options(width: number): { points: number[][]; colours: string[]; y: object };
	// What to draw over the lines.
	decorate(plot: TimePlot): Part;
	pick(plot: TimePlot, x: number, y: number): void;
}
