// A comparison's data: its JSON form, and what compare_html.c adds.

type Verdict = "pass" | "unsure" | "missing" | "fail";
type Bound = "change" | "low" | "high";

interface Figures extends Record<"old" | "new" | Bound | `${Bound}_percent`, number | null> {
	unit: string;
}

interface Change extends Figures {
	metric: string;
	statistic: string;
	mark: "better" | "worse" | "changed" | "none";
	// The script adds this: whether the metric has one value a run.
	is_total?: boolean;
}

interface Rule extends Figures { rule: string; verdict: Verdict }
interface Run { path: string; notes: string[]; source?: string; surface?: string; timing?: string }
interface Side { runs: Run[]; skipped: string[] }
interface Sketch { frame_times: number[]; missed: Record<string, number> }

interface CompareData extends PageData {
	verdict: Verdict;
	rules: Rule[];
	changes: Change[];
	warnings: string[];
	has_scaled_counts: boolean;
	percentiles: number[];
	old: Side;
	new: Side;
	old_path: string;
	new_path: string;
	old_sketches: Sketch[];
	new_sketches: Sketch[];
	only_in_old: string[];
	only_in_new: string[];
}
