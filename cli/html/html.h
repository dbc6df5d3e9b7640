/* The HTML forms. Like the other forms, they leave write errors in `out`. */
#pragma once

#include "cli/comparison.h"
#include "cli/options.h"
#include "metrics/report.h"

#ifdef WITH_HTML

static inline void
html_require(void)
{
}

/* The report should have been made with `keeps_samples`. `path` is its input's. */
int report_write_html(const struct report *report, const struct report_options *options,
		      const char *path, FILE *out);

int comparison_write_html(const struct comparison *comparison, FILE *out);

#else

static inline void
html_require(void)
{
	usage_error("this judder was built with --disable-html: choose another --format");
}

#define report_write_html(...) (-ENOTSUP)
#define comparison_write_html(...) (-ENOTSUP)

#endif
