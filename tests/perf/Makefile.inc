EXTRA_DIST += tests/perf/bench.py tests/perf/foreign_traces.py tests/perf/reports.py \
	tests/perf/table.py tests/perf/tracers.py

perf_programs = tests/perf/spans_judder tests/perf/spans_lttng tests/perf/frame_like \
	tests/perf/busy_app
EXTRA_PROGRAMS += $(perf_programs)
CLEANFILES += $(perf_programs)

tests_perf_spans_judder_SOURCES = tests/perf/spans.c tests/perf/span.h
tests_perf_spans_judder_LDADD = libjudder.la
tests_perf_spans_judder_LDFLAGS = $(helper_ldflags)

tests_perf_spans_lttng_SOURCES = tests/perf/spans.c tests/perf/lttng_points.h
tests_perf_spans_lttng_CPPFLAGS = $(AM_CPPFLAGS) $(LTTNG_UST_CFLAGS) -DWITH_LTTNG
tests_perf_spans_lttng_LDADD = $(LTTNG_UST_LIBS)

tests_perf_frame_like_LDADD = libjudder.la
tests_perf_frame_like_LDFLAGS = $(helper_ldflags)

tests_perf_busy_app_LDADD = libjudder.la
tests_perf_busy_app_LDFLAGS = $(helper_ldflags)

run_bench = JUDDER_BUILD_DIR=$(abs_top_builddir) PYTHONPATH=$(abs_top_srcdir)/tests python3 -B

.PHONY: bench bench-reports
bench-reports: all tests/perf/busy_app
	@$(run_bench) $(top_srcdir)/tests/perf/reports.py

if HAVE_LTTNG
# Built with the tests too, so that the benchmark cannot rot unseen.
check_DATA = $(perf_programs)

bench: all $(perf_programs)
	@$(run_bench) $(top_srcdir)/tests/perf/bench.py
else
bench:
	@echo "LTTng was missing when this was configured: run ./bootstrap bench" >&2; exit 1
endif
