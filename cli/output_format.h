/* Chooses a result's format from --format, or from the name after -o. */
#pragma once

enum output_format {
	FORMAT_NONE,
	FORMAT_TEXT,
	FORMAT_FUCHSIAPERF,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_HTML,
	FORMAT_PERFETTO,
};

/* `offered` lists what the command writes, its default first, and ends with FORMAT_NONE. */

/* The offered one that the path's suffix stands for, or FORMAT_NONE. */
enum output_format format_of_path(const char *path, const enum output_format *offered);

/*
 * The one named, or else the path's, or else the default. A name that is not offered is bad usage.
 * It warns if the path promises a format that is not offered.
 */
enum output_format format_choose(const char *name, const char *path,
				 const enum output_format *offered);
