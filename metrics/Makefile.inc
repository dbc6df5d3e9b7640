noinst_LTLIBRARIES += libmetrics.la
libmetrics_la_SOURCES = \
	metrics/annotator/annotator.c metrics/annotator/annotator.h \
	metrics/annotator/carry.c \
	metrics/annotator/parts.h \
	metrics/annotator/settling.c \
	metrics/annotator/slices.c \
	metrics/annotator/verdicts.c \
	metrics/baseline.c metrics/baseline.h \
	metrics/cause.c metrics/cause.h \
	metrics/cause_rules.c metrics/cause_rules.h \
	metrics/change.c metrics/change.h \
	metrics/chromium.c \
	metrics/counters.c metrics/counters.h \
	metrics/empty_vsyncs.c metrics/empty_vsyncs.h \
	metrics/evidence_line.c \
	metrics/explainer.c metrics/explainer.h \
	metrics/foreign.c metrics/foreign.h \
	metrics/foreign_private.h \
	metrics/frame.c metrics/frame.h \
	metrics/frame_engine.c metrics/frame_engine.h \
	metrics/frame_judge.c metrics/frame_judge.h \
	metrics/frame_log.c metrics/frame_log.h \
	metrics/frame_log_clock.c metrics/frame_log_clock.h \
	metrics/frame_stages.c metrics/frame_stages.h \
	metrics/gpu_cause.c metrics/gpu_cause.h \
	metrics/gpu_series.c metrics/gpu_series.h \
	metrics/labels.c metrics/labels.h \
	metrics/machine.c metrics/machine.h \
	metrics/measure.c metrics/measure.h \
	metrics/metric.c metrics/metric.h \
	metrics/miss_evidence.c metrics/miss_evidence.h \
	metrics/miss_groups.c metrics/miss_groups.h \
	metrics/pacing.c metrics/pacing.h \
	metrics/profile.c metrics/profile.h \
	metrics/recent.c metrics/recent.h \
	metrics/recorded_owner.c metrics/recorded_owner.h \
	metrics/render_threads.c metrics/render_threads.h \
	metrics/report.c metrics/report.h \
	metrics/runs.c metrics/runs.h \
	metrics/scenic.c \
	metrics/scenic_latency.c \
	metrics/scenic_totals.c \
	metrics/selection.c \
	metrics/sketch.c metrics/sketch.h \
	metrics/spans.c metrics/spans.h \
	metrics/statistics.c metrics/statistics.h \
	metrics/surface_index.c metrics/surface_index.h \
	metrics/surface_metrics.c metrics/surface_metrics.h \
	metrics/surfaces.c metrics/surfaces.h \
	metrics/surroundings.c metrics/surroundings.h \
	metrics/uncertainty.c metrics/uncertainty.h
libmetrics_la_LIBADD = -lm

libjson_la_SOURCES += metrics/metric_json.c metrics/metric_json.h

check_PROGRAMS += tests/integration/programs/timed_frames
tests_integration_programs_timed_frames_LDADD = libjudder.la
tests_integration_programs_timed_frames_LDFLAGS = $(helper_ldflags)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_change tests/unit/test_frame_engine tests/unit/test_statistics
TESTS += tests/unit/test_change tests/unit/test_frame_engine tests/unit/test_statistics
tests_unit_test_change_LDADD = libmetrics.la libtrace.la $(unit_ldadd)
tests_unit_test_frame_engine_LDADD = libmetrics.la libtrace.la $(unit_ldadd)
tests_unit_test_statistics_LDADD = libmetrics.la libtrace.la $(unit_ldadd)
endif
