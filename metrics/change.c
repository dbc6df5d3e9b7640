#include "metrics/change.h"

#include <math.h>

#include "base/macros.h"

/* Sums in another order, or times from another origin, differ by this share without any change. */
#define ROUNDING 1e-9

/* With this many runs their own scatter is trusted. It leaves out what is the same in each. */
#define ENOUGH_RUNS 3
/* A slow start and one hiccup, in a run with enough values for its parts to be their own. */
#define PARTS_EXCUSED 2
/* The others must be this near the measured change. A busy machine slows a run less evenly. */
#define PART_TOLERANCE 0.3

struct side {
	double n_runs, mean;
	double variance;     /* between runs */
	double below, above; /* the mean's margins, if runs differed only by their frames' luck */
};

static struct side
summarise(struct run_estimates estimates)
{
	const struct estimate *runs = estimates.runs;
	struct side side = { .n_runs = (double)estimates.count };

	for (size_t i = 0; i < estimates.count; i++) {
		side.mean += (runs[i].value - runs[0].value) / side.n_runs;
		side.below = hypot(side.below, (runs[i].value - runs[i].low) / side.n_runs);
		side.above = hypot(side.above, (runs[i].high - runs[i].value) / side.n_runs);
	}
	side.mean += runs[0].value;
	for (size_t i = 0; estimates.count > 1 && i < estimates.count; i++)
		side.variance += pow(runs[i].value - side.mean, 2) / (side.n_runs - 1);
	return side;
}

/* One or two runs can agree by luck, so they never count for more than their frames allow. */
static void
widen(struct side *side, double t)
{
	double margin = t * sqrt(side->variance / side->n_runs);
	bool is_few = side->n_runs < ENOUGH_RUNS;

	side->below = is_few && isfinite(side->below) ? MAX(margin, side->below) : margin;
	side->above = is_few && isfinite(side->above) ? MAX(margin, side->above) : margin;
}

/* Welch's degrees of freedom. A side with one run is taken to vary as the other does. */
static void
include_variation_between_runs(struct side *a, struct side *b)
{
	double error_a = a->variance / a->n_runs, error_b = b->variance / b->n_runs;
	double share_a = error_a > 0 ? error_a / (error_a + error_b) : 0;
	double degrees = a->n_runs + b->n_runs - 2;

	if (a->n_runs < 2 || b->n_runs < 2)
		a->variance = b->variance = a->variance + b->variance;
	else
		degrees = 1 / (pow(share_a, 2) / (a->n_runs - 1) +
			       pow(1 - share_a, 2) / (b->n_runs - 1));
	widen(a, student_t(degrees));
	widen(b, student_t(degrees));
}

/* The least ratio R for which the interval of top - R * bottom reaches 0. */
static double
least_ratio(const struct side *top, const struct side *bottom)
{
	double sure = pow(top->mean, 2) - pow(top->below, 2);

	if (sure <= 0)
		return 0;
	return sure / (top->mean * bottom->mean +
		       sqrt(pow(top->below * bottom->mean, 2) + sure * pow(bottom->above, 2)));
}

static struct estimate
in_percent(const struct side *before, const struct side *after, const struct estimate *difference)
{
	double scale = before->mean != 0 ? 100 / fabs(before->mean) : NAN;
	struct estimate percent = { scale * difference->value, scale * difference->low,
				    scale * difference->high };

	/* The old value is uncertain as the divisor too. This keeps a fall within 100%. */
	if (before->mean > 0 && after->mean >= 0 && isfinite(difference->low))
		percent.low = 100 * (least_ratio(after, before) - 1);
	if (before->mean > 0 && after->mean >= 0 && isfinite(difference->high))
		percent.high = 100 * (1 / least_ratio(before, after) - 1);
	return percent;
}

static struct envelope
envelope_of(struct run_estimates estimates)
{
	struct envelope envelope = { 0 };

	for (size_t run = 0; estimates.profiles && run < estimates.count; run++) {
		const struct profile *profile = &estimates.profiles[run];

		envelope.n_values =
			run ? MIN(envelope.n_values, profile->n_values) : profile->n_values;
		for (size_t i = 0; i < PROFILE_PARTS; i++) {
			envelope.low[i] =
				run ? MIN(envelope.low[i], profile->parts[i]) : profile->parts[i];
			envelope.high[i] =
				run ? MAX(envelope.high[i], profile->parts[i]) : profile->parts[i];
		}
	}
	return envelope;
}

struct change
change_between(struct run_estimates old_runs, struct run_estimates new_runs)
{
	struct side before = summarise(old_runs), after = summarise(new_runs);
	struct change change = { before.mean, after.mean,
				 .is_replicated = old_runs.count + new_runs.count > 2,
				 .old_parts = envelope_of(old_runs),
				 .new_parts = envelope_of(new_runs) };
	double difference = after.mean - before.mean;

	if (change.is_replicated)
		include_variation_between_runs(&before, &after);
	/* Each limit comes from the two margins that face it, which keeps a skewed one skewed. */
	change.difference =
		(struct estimate){ difference, difference - hypot(after.below, before.above),
				   difference + hypot(after.above, before.below) };
	change.percent = in_percent(&before, &after, &change.difference);
	return change;
}

/* Whether nearly every part changes by about `measured`, and by over `size`, between any two runs.
 */
static bool
lasts_throughout(const struct change *change, int sign, double size, double measured,
		 bool is_percent)
{
	const struct envelope *before = &change->old_parts, *after = &change->new_parts;
	size_t n_values = MIN(before->n_values, after->n_values), n_alike = 0;

	for (size_t i = 0; n_values > 0 && i < PROFILE_PARTS; i++) {
		double old_value = sign > 0 ? before->high[i] : before->low[i];
		double new_value = sign > 0 ? after->low[i] : after->high[i];
		double part =
			sign * (new_value - old_value) * (is_percent ? 100 / fabs(old_value) : 1);

		n_alike += part > size && fabs(part - measured) <= PART_TOLERANCE * measured;
	}
	return n_alike >= PROFILE_PARTS - (n_values >= PROFILE_PARTS ? PARTS_EXCUSED : 0);
}

static enum change_evidence
weigh(const struct change *change, int sign, double size, bool is_percent)
{
	const struct estimate *estimate = is_percent ? &change->percent : &change->difference;
	double rounding = ROUNDING * (is_percent ? 100 : fabs(change->old_value));
	double least = sign > 0 ? estimate->low : -estimate->high;

	if (sign * estimate->value <= size + rounding)
		return EVIDENCE_WITHIN;
	/* One run a side cannot show how runs vary, so the threshold has to allow for that. */
	if (least > (change->is_replicated ? 0 : size) + rounding)
		return EVIDENCE_PAST;
	return lasts_throughout(change, sign, size + rounding, sign * estimate->value, is_percent)
		       ? EVIDENCE_THROUGHOUT
		       : EVIDENCE_WEAK;
}

enum change_evidence
change_exceeds(const struct change *change, int sign, double size)
{
	return weigh(change, sign, size, false);
}

enum change_evidence
change_exceeds_percent(const struct change *change, int sign, double percent)
{
	if (change->old_value == 0)
		return change_exceeds(change, sign, 0);
	return weigh(change, sign, percent, true);
}
