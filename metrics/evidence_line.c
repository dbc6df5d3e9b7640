/* A miss's evidence in words: first the figure behind its cause, and then the others in brief. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "base/real.h"
#include "base/text.h"
#include "metrics/cause.h"

#define NAME_BYTES 64

static PRINTF_LIKE(2, 3) void add(struct evidence_line *line, const char *format, ...)
{
	size_t length = strlen(line->text);
	va_list args;

	va_start(args, format);
	vsnprintf(line->text + length, sizeof(line->text) - length, format, args);
	va_end(args);
}

static void
start_part(struct evidence_line *line)
{
	if (line->text[0])
		add(line, "; ");
}

static void
add_name(struct evidence_line *line, const char *before, const char *name, const char *after)
{
	add(line, "%s%.*s%s", before, (int)text_cut_length(name, NAME_BYTES), name, after);
}

static void
add_number(struct evidence_line *line, double number)
{
	if (fabs(number) < 9.95)
		add(line, "%g", real_round(number * 10) / 10);
	else
		add(line, fabs(number) < 1e9 ? "%.0f" : "%.3g", number);
}

static void
add_usual(struct evidence_line *line, double usual)
{
	if (isnan(usual))
		return;
	add(line, " (usually ");
	add_number(line, usual);
	add(line, ")");
}

/* False if it is unknown. */
static bool
add_figure(struct evidence_line *line, const char *before, struct figure figure, const char *after)
{
	if (isnan(figure.value))
		return false;
	start_part(line);
	add(line, "%s", before);
	add_number(line, figure.value);
	add(line, " ms%s", after);
	add_usual(line, figure.usual);
	return true;
}

static double
growth(struct figure figure)
{
	return isnan(figure.value) ? -1 : figure.value - (isnan(figure.usual) ? 0 : figure.usual);
}

static void
add_grown(struct evidence_line *line, const struct evidence *evidence)
{
	const char *name = evidence->span ?: evidence->gpu_pass;

	if (!name || isnan(evidence->grown.value))
		return;
	add_name(line, ", \"", name, "\" ");
	add_number(line, evidence->grown.value);
	add(line, " ms");
	add_usual(line, evidence->grown.usual);
}

static void
add_clock(struct evidence_line *line, const struct evidence *evidence)
{
	struct figure clock = evidence->gpu_clock;
	bool has_fallen = clock.value < 0.9 * clock.usual;

	if (!has_fallen && evidence->cause != CAUSE_GPU_THROTTLED)
		return;
	if (has_fallen)
		add(line, ", clock %.0f -> %.0f MHz", clock.usual, clock.value);
	else if (!isnan(clock.value))
		add(line, ", throttled to %.0f MHz", clock.value);
	else
		add(line, ", throttled");
	if (!isnan(evidence->gpu_temperature))
		add(line, " at %.0f C", evidence->gpu_temperature);
}

static void
add_other_client(struct evidence_line *line, const struct evidence *evidence)
{
	if (!evidence->other_client)
		return;
	add_name(line, ", ", evidence->other_client[0] ? evidence->other_client : "a client", "");
	add(line, " (pid %.0f) kept the GPU %.0f%% busy", evidence->other_pid,
	    evidence->other_busy.value);
	add_usual(line, real_round(evidence->other_busy.usual));
}

static void
add_gpu(struct evidence_line *line, const struct evidence *evidence)
{
	if (2 * growth(evidence->gpu_time) < growth(evidence->gpu_wait)) {
		add_figure(line, "GPU done ", evidence->gpu_wait, " after submit");
		add_figure(line, "GPU ", evidence->gpu_time, "");
	} else if (!add_figure(line, "GPU ", evidence->gpu_time, "")) {
		add(line, "waited for the GPU");
	}
	add_grown(line, evidence);
	add_clock(line, evidence);
	add_other_client(line, evidence);
}

/* All that grew by a tenth of the lateness, since nothing was singled out. */
static void
add_candidates(struct evidence_line *line, const struct evidence *evidence)
{
	double least = isnan(evidence->late_by) ? 1 : evidence->late_by / 10;

	add_figure(line, "frame ", evidence->frame_time, "");
	if (growth(evidence->swap_wait) > least)
		add_figure(line, "", evidence->swap_wait, " in the swap");
	if (growth(evidence->gpu_wait) > least)
		add_figure(line, "GPU done ", evidence->gpu_wait, " after submit");
	if (growth(evidence->display_wait) > least)
		add_figure(line, "", evidence->display_wait, " to the screen");
	add_clock(line, evidence);
}

static void
add_display(struct evidence_line *line, const struct evidence *evidence)
{
	double in_swap = growth(evidence->swap_wait), to_screen = growth(evidence->display_wait);
	double late_by = evidence->late_by;
	/* After an earlier stall the swap's wait is that one's, and the queue has run dry. */
	bool do_waits_mislead = !isnan(evidence->display_wait.value) && to_screen < late_by / 2 &&
				(in_swap < late_by / 2 || in_swap > 2 * late_by);

	if (do_waits_mislead && growth(evidence->frame_time) > 0)
		add_figure(line, "ready in time, yet shown ", evidence->frame_time,
			   " after the last");
	else if (in_swap > to_screen)
		add_figure(line, "held ", evidence->swap_wait, " in the swap");
	else if (!add_figure(line, "ready in time, then ", evidence->display_wait,
			     " to the screen"))
		add(line, "ready in time");
}

/* Returns whether it gave the CPU time. */
static bool
add_lead(struct evidence_line *line, const struct evidence *evidence)
{
	switch (evidence->cause) {
	case CAUSE_APP_CPU:
		if (growth(evidence->cpu_outside) > growth(evidence->cpu_time))
			return !add_figure(line, "ran ", evidence->cpu_outside, " between frames");
		add_figure(line, "CPU ", evidence->cpu_time, "");
		add_grown(line, evidence);
		return true;
	case CAUSE_APP_BLOCKED:
		if (growth(evidence->asleep_before) > growth(evidence->blocked))
			add_figure(line, "asleep ", evidence->asleep_before, " before the frame");
		else if (add_figure(line, "asleep ", evidence->blocked, " in the frame"))
			add_grown(line, evidence);
		break;
	case CAUSE_CPU_CONTENTION:
		add_figure(line, "waited ", evidence->run_queue, " for a core");
		break;
	case CAUSE_COMPOSITOR:
		add_display(line, evidence);
		break;
	case CAUSE_UNKNOWN:
		add_candidates(line, evidence);
		break;
	default:
		add_gpu(line, evidence);
	}
	return false;
}

struct evidence_line
evidence_describe(const struct evidence *evidence)
{
	struct evidence_line parts = { "" }, line = { "" };

	if (!add_lead(&parts, evidence))
		add_figure(&parts, "CPU ", (struct figure){ evidence->cpu_time.value, NAN }, "");
	if (!cause_is_gpu(evidence->cause))
		add_figure(&parts, "GPU ", (struct figure){ evidence->gpu_time.value, NAN }, "");
	if (evidence->lack) {
		start_part(&parts);
		add(&parts, "missing: %s", lack_meaning(evidence->lack));
	}
	if (evidence->judder_work) {
		start_part(&parts);
		add_name(&parts, "coincided with judder ", evidence->judder_work, "");
	}
	if (evidence->earlier_frame)
		add(&line, "held up by frame %" PRIu64 ": ", evidence->earlier_frame);
	add(&line, "%s", parts.text);
	text_make_printable(line.text);
	return line;
}
