/* Finds a log's header, and with it the log's kind, its separator and its columns. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "trace/frame_log_private.h"

#define MAX_HEADER_LINE 10 /* not counting blank ones */

#define PRESENTMON(column, ...)               \
	{                                     \
		FRAME_LOG_PRESENTMON, column, \
		{                             \
			__VA_ARGS__           \
		}                             \
	}
#define MANGOHUD(column, ...)               \
	{                                   \
		FRAME_LOG_MANGOHUD, column, \
		{                           \
			__VA_ARGS__         \
		}                           \
	}

/* Of those for one column, the first that the header has is used. */
static const struct {
	enum frame_log_kind kind;
	enum frame_log_column column;
	struct frame_log_column_info info;
} known_columns[] = {
	PRESENTMON(COLUMN_FRAME_TIME, .name = "MsBetweenPresents"),
	PRESENTMON(COLUMN_FRAME_TIME, .name = "FrameTime"),
	PRESENTMON(COLUMN_CPU_BUSY, .name = "MsCPUBusy"),
	PRESENTMON(COLUMN_CPU_BUSY, .name = "CPUBusy"),
	PRESENTMON(COLUMN_GPU_BUSY, .name = "MsGPUBusy"),
	PRESENTMON(COLUMN_GPU_BUSY, .name = "GPUBusy"),
	PRESENTMON(COLUMN_GPU_BUSY, .name = "msGPUActive"),
	PRESENTMON(COLUMN_DISPLAY_LATENCY, .name = "DisplayLatency"),
	PRESENTMON(COLUMN_UNTIL_DISPLAYED, .name = "MsUntilDisplayed"),
	PRESENTMON(COLUMN_ANIMATION_ERROR, .name = "MsAnimationError"),
	PRESENTMON(COLUMN_ANIMATION_ERROR, .name = "AnimationError"),
	PRESENTMON(COLUMN_DROPPED, .name = "Dropped"),
	PRESENTMON(COLUMN_CLOCK, .name = "TimeInSeconds", .unit_ns = 1e9),
	PRESENTMON(COLUMN_CLOCK, .name = "TimeInMs", .unit_ns = 1e6),
	PRESENTMON(COLUMN_CLOCK, .name = "TimeInQPC"),
	PRESENTMON(COLUMN_CLOCK, .name = "QPCTime"),
	PRESENTMON(COLUMN_CLOCK, .name = "CPUStartTimeInMs", .unit_ns = 1e6,
		   .is_frame_start = true),
	PRESENTMON(COLUMN_CLOCK, .name = "CPUStartQPCTimeInMs", .unit_ns = 1e6,
		   .is_frame_start = true),
	PRESENTMON(COLUMN_CLOCK, .name = "CPUStartTime", .is_frame_start = true),
	PRESENTMON(COLUMN_CLOCK, .name = "CPUStartQPCTime", .is_frame_start = true),
	PRESENTMON(COLUMN_CLOCK, .name = "CPUStartQPC", .is_frame_start = true),
	MANGOHUD(COLUMN_FRAME_TIME, .name = "frametime"),
	MANGOHUD(COLUMN_FPS, .name = "fps"),
	MANGOHUD(COLUMN_CLOCK, .name = "elapsed", .unit_ns = 1),
};

static bool
is_presentmon_header(const struct csv_row *row)
{
	return csv_row_find(row, "ProcessID") >= 0 && csv_row_find(row, "SwapChainAddress") >= 0;
}

/* The first two names are too common to go by once the columns have been moved. */
static bool
is_mangohud_header(const struct csv_row *row)
{
	int fps = csv_row_find(row, "fps"), frame_time = csv_row_find(row, "frametime");

	return (fps == 0 && frame_time == 1) ||
	       (fps >= 0 && frame_time >= 0 && csv_row_find(row, "cpu_load") >= 0);
}

static void
set_layout(struct log_reader *reader, enum frame_log_kind kind, char separator)
{
	const struct csv_row *row = &reader->row;
	struct log_layout *layout = &reader->layout;

	reader->log->kind = kind;
	*layout = (struct log_layout){
		.separator = separator,
		.n_named = row->n_filled,
		.n_cells = row->cells.count,
		.application = csv_row_find(row, "Application"),
		.pid = csv_row_find(row, "ProcessID"),
		.address = csv_row_find(row, "SwapChainAddress"),
	};
	for (enum frame_log_column column = 0; column < N_LOG_COLUMNS; column++)
		layout->columns[column] = -1;
	for (size_t i = 0; i < ARRAY_SIZE(known_columns); i++) {
		enum frame_log_column column = known_columns[i].column;

		if (known_columns[i].kind != kind || layout->columns[column] >= 0)
			continue;
		layout->columns[column] = csv_row_find(row, known_columns[i].info.name);
		if (layout->columns[column] >= 0)
			reader->log->columns[column] = known_columns[i].info;
	}
}

static PRINTF_LIKE(2, 3) int refuse(struct log_reader *reader, const char *format, ...)
{
	va_list args;

	reader->problem->kind = FRAME_LOG_NOT_A_LOG;
	va_start(args, format);
	vsnprintf(reader->problem->text, sizeof(reader->problem->text), format, args);
	va_end(args);
	return -EBADMSG;
}

enum line_kind {
	LINE_OTHER,
	LINE_BLANK,
	LINE_HEADER,
};

/* An enum line_kind, or an error. */
static int
try_line(struct log_reader *reader)
{
	const struct csv_row *row = &reader->row;

	for (const char *separator = ",;\t"; *separator; separator++) {
		int r = csv_row_split(&reader->row, &reader->line, *separator);

		if (r == -EBADMSG)
			continue;
		if (r < 0)
			return r;
		if (row->n_filled == 0)
			return LINE_BLANK;
		if (csv_row_find(row, "0.1% Min FPS") >= 0)
			return refuse(reader, "MangoHud's summary, which has no frames: name the "
					      "log beside it, without \"_summary\"");
		if (is_presentmon_header(row))
			set_layout(reader, FRAME_LOG_PRESENTMON, *separator);
		else if (is_mangohud_header(row))
			set_layout(reader, FRAME_LOG_MANGOHUD, *separator);
		else
			continue;
		return LINE_HEADER;
	}
	return LINE_OTHER;
}

int
log_reader_read_header(struct log_reader *reader)
{
	const struct text_line *line = &reader->line;
	struct excerpt first = { "" };
	int n_other = 0, r = 0;

	while (n_other < MAX_HEADER_LINE &&
	       (r = text_lines_next(reader->lines, &reader->line)) > 0) {
		r = try_line(reader);
		if (r < 0 || r == LINE_HEADER)
			return MIN(r, 0);
		if (r == LINE_OTHER && n_other++ == 0)
			first = excerpt_of(line->text, line->length);
	}
	if (r == -EMSGSIZE)
		return refuse(reader,
			      "text whose line %" PRIu64 " is over %d KiB, the limit for a log",
			      line->number, TEXT_LINE_LIMIT_KIB);
	if (r < 0)
		return r;
	if (n_other == 0)
		return refuse(reader, "blank text");
	return refuse(reader,
		      "text that starts \"%s\", and in its first %d lines has neither the columns "
		      "ProcessID and SwapChainAddress nor fps and frametime",
		      first.text, MAX_HEADER_LINE);
}
