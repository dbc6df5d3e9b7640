# A module comes after those that it imports.
html_shared = cli/html/style/theme.css cli/html/style/page.css \
	cli/html/script/dom.js cli/html/script/format.js cli/html/script/shell.js \
	cli/html/script/causes.js cli/html/script/plot.js
html_report = cli/html/style/report.css \
	cli/html/script/columns.js cli/html/script/decimate.js cli/html/script/model.js \
	cli/html/script/time_plot.js cli/html/script/frame_plot.js \
	cli/html/script/counter_plots.js cli/html/script/frame_panel.js \
	cli/html/script/timeline.js cli/html/script/verdict.js cli/html/script/miss_tables.js \
	cli/html/script/histogram.js cli/html/script/span_tree.js \
	cli/html/script/metric_table.js cli/html/script/report.js
html_compare = cli/html/style/compare.css \
	cli/html/script/change_tables.js cli/html/script/run_sketches.js cli/html/script/compare.js
html_tools = cli/html/assemble cli/html/page.html

EXTRA_DIST += $(html_tools) $(html_shared) $(html_report) $(html_compare) \
	cli/html/lint cli/html/.eslintrc.json cli/html/tsconfig.json \
	cli/html/types/compare.d.ts cli/html/types/page.d.ts cli/html/types/report.d.ts
judder_SOURCES += cli/html/html.h

if WITH_HTML
judder_SOURCES += \
	cli/html/columns.c cli/html/columns.h \
	cli/html/compare_html.c \
	cli/html/page.c cli/html/page.h \
	cli/html/page_counters.c \
	cli/html/page_metrics.c \
	cli/html/page_misses.c \
	cli/html/page_views.c \
	cli/html/report_html.c cli/html/report_page.h

html_frames = cli/html/report_frame.inc cli/html/compare_frame.inc
BUILT_SOURCES += $(html_frames)
CLEANFILES += $(html_frames)

html_library = $(DYGRAPHS_LICENCE) $(DYGRAPHS)

# The prerequisites are the command.
assemble_page = $(MKDIR_P) cli/html && $^ >$@.tmp && mv $@.tmp $@

cli/html/report_frame.inc: $(html_tools) $(html_library) $(html_shared) $(html_report)
	$(AM_V_GEN)$(assemble_page)
cli/html/compare_frame.inc: $(html_tools) $(html_library) $(html_shared) $(html_compare)
	$(AM_V_GEN)$(assemble_page)
$(judder_OBJECTS): | $(html_frames)
endif
