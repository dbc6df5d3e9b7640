#include "cli/output_format.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/options.h"

/* A format's first row has its usual name. The first suffix that fits counts. */
static const struct spelling {
	enum output_format format;
	const char *name, *suffix;
} spellings[] = {
	{ FORMAT_TEXT, "text", ".txt" },
	{ FORMAT_FUCHSIAPERF, "fuchsiaperf", ".fuchsiaperf.json" },
	{ FORMAT_JSON, "json", ".json" },
	{ FORMAT_CSV, "csv", ".csv" },
	{ FORMAT_HTML, "html", ".html" },
	{ FORMAT_PERFETTO, "perfetto", ".perfetto-trace" },
	{ FORMAT_PERFETTO, "pftrace", ".pftrace" },
	{ FORMAT_NONE, "gzip", ".gz" }, /* read by all, and written by none */
	{ 0 },
};

static bool
is_offered(enum output_format format, const enum output_format *offered)
{
	while (*offered && *offered != format)
		offered++;
	return *offered != FORMAT_NONE;
}

static const char *
name_of(enum output_format format)
{
	const struct spelling *row = spellings;

	while (row->format != format)
		row++;
	return row->name;
}

static bool
has_suffix(const char *path, const char *suffix)
{
	return strlen(path) >= strlen(suffix) &&
	       strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

static enum output_format
format_named(const char *name, const enum output_format *offered)
{
	char names[128] = "";

	for (const struct spelling *row = spellings; row->name; row++)
		if (is_offered(row->format, offered) && strcasecmp(name, row->name) == 0)
			return row->format;
	for (; *offered; offered++) {
		size_t used = strlen(names);
		const char *joint = offered[1] ? ", " : " or ";

		snprintf(names + used, sizeof(names) - used, "%s%s", used ? joint : "",
			 name_of(*offered));
	}
	usage_error("--format '%s': give %s", name, names);
}

enum output_format
format_of_path(const char *path, const enum output_format *offered)
{
	for (const struct spelling *row = spellings; row->name; row++)
		if (is_offered(row->format, offered) && has_suffix(path, row->suffix))
			return row->format;
	return FORMAT_NONE;
}

enum output_format
format_choose(const char *name, const char *path, const enum output_format *offered)
{
	enum output_format implied = format_of_path(path, offered);
	enum output_format chosen = name ? format_named(name, offered) : implied ?: offered[0];

	for (const struct spelling *row = spellings; !implied && row->name; row++)
		if (has_suffix(path, row->suffix)) {
			log_warning("%s will hold %s: this command does not write %s", path,
				    name_of(chosen), row->name);
			break;
		}
	return chosen;
}
