EXTRA_DIST += tests/perf/__init__.py tests/perf/apps.py tests/perf/bench.py tests/perf/contest.py \
	tests/perf/causes.py tests/perf/crowd.py tests/perf/foreign_traces.py tests/perf/gpu_clients.py \
	tests/perf/own_code.py tests/perf/real_apps.py tests/perf/reports.py \
	tests/perf/table.py tests/perf/tracers.py tests/perf/triggers.py

perf_programs = tests/perf/spans_judder tests/perf/spans_lttng tests/perf/frame_like \
	tests/perf/busy_app tests/perf/engine_rate tests/perf/read_every_fdinfo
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

tests_perf_engine_rate_LDADD = libmetrics.la libtrace.la libbase.la

tests_perf_read_every_fdinfo_LDADD = libbase.la

# Without -rpath, libtool would make archives of them.
perf_module_ldflags = $(AM_LDFLAGS) -module -avoid-version -rpath /nowhere
perf_turns = tests/perf/turns.c tests/perf/turns.h
perf_frame_loop = tests/perf/frame_loop.c tests/perf/frame_loop.h $(perf_turns)
perf_app_programs =
perf_app_modules = tests/perf/null_statistics.la tests/perf/pacer.la
check_PROGRAMS += $(perf_app_programs)
check_LTLIBRARIES += $(perf_app_modules)

tests_perf_null_statistics_la_LDFLAGS = $(perf_module_ldflags)
tests_perf_pacer_la_SOURCES = tests/perf/pacer.c $(perf_turns)
tests_perf_pacer_la_CPPFLAGS = $(AM_CPPFLAGS)
tests_perf_pacer_la_LDFLAGS = $(perf_module_ldflags)

if WITH_GL
perf_app_programs += tests/perf/gl_frames
tests_perf_gl_frames_SOURCES = tests/perf/gl_frames.c $(perf_frame_loop)
tests_perf_gl_frames_CPPFLAGS = $(AM_CPPFLAGS) $(GL_HEADERS_CFLAGS)
tests_perf_gl_frames_LDADD = libjudder.la
tests_perf_gl_frames_LDFLAGS = $(helper_ldflags)

perf_app_modules += tests/perf/null_gl.la
tests_perf_null_gl_la_CPPFLAGS = $(AM_CPPFLAGS) $(GL_HEADERS_CFLAGS)
tests_perf_null_gl_la_LDFLAGS = $(perf_module_ldflags)
endif

if WITH_VULKAN
perf_app_programs += tests/perf/vulkan_frames
tests_perf_vulkan_frames_SOURCES = tests/perf/vulkan_frames.c $(perf_frame_loop)
tests_perf_vulkan_frames_CPPFLAGS = $(AM_CPPFLAGS) $(VULKAN_CFLAGS)
tests_perf_vulkan_frames_LDADD = libjudder.la $(VULKAN_LIBS)
tests_perf_vulkan_frames_LDFLAGS = $(helper_ldflags)

perf_app_modules += tests/perf/null_vulkan.la
tests_perf_null_vulkan_la_CPPFLAGS = $(AM_CPPFLAGS) $(VULKAN_CFLAGS)
tests_perf_null_vulkan_la_LDFLAGS = $(perf_module_ldflags)
endif

if WITH_WAYLAND
perf_app_programs += tests/perf/wayland_frames
tests_perf_wayland_frames_SOURCES = tests/perf/wayland_frames.c $(perf_turns)
tests_perf_wayland_frames_LDADD = $(capture_libs) libjudder.la $(WAYLAND_LIBS)
tests_perf_wayland_frames_LDFLAGS = $(helper_ldflags)
endif

if WITH_FDINFO
perf_gpu_modules = tests/integration/programs/fdinfo_stand_in.la
endif

run_bench = JUDDER_BUILD_DIR=$(abs_top_builddir) PYTHONPATH=$(abs_top_srcdir)/tests $(harness_python)

.PHONY: bench bench-apps bench-causes bench-gpu-clients bench-reports bench-triggers
# PARTS='own idle' picks parts.
bench-apps: all $(perf_app_programs) $(perf_app_modules)
	@$(run_bench) $(top_srcdir)/tests/perf/apps.py $(PARTS)

# OPTIONS='--seed 2 --keep DIR' plants other stalls, and keeps the traces.
bench-causes: all tests/perf/engine_rate
	@$(run_bench) $(top_srcdir)/tests/perf/causes.py $(OPTIONS)

bench-gpu-clients: all tests/perf/read_every_fdinfo $(perf_gpu_modules)
	@$(run_bench) $(top_srcdir)/tests/perf/gpu_clients.py

bench-reports: all tests/perf/busy_app
	@$(run_bench) $(top_srcdir)/tests/perf/reports.py

perf_trigger_programs = tests/integration/programs/stutter_app tests/integration/programs/tracer

bench-triggers: all $(perf_trigger_programs)
	@$(run_bench) $(top_srcdir)/tests/perf/triggers.py

EXTRA_DIST += tests/perf/aggregates.py
perf_programs += tests/perf/aggregate_frames
tests_perf_aggregate_frames_LDADD = libdaemon.la

EXTRA_DIST += tests/perf/footprint.py tests/perf/layers.h tests/perf/paced.py tests/perf/scale.py
perf_paced_programs = tests/perf/paced_apps tests/perf/paced_apps_disabled
perf_programs += $(perf_paced_programs)
tests_perf_paced_apps_LDADD = libjudder.la
tests_perf_paced_apps_LDFLAGS = $(helper_ldflags)
tests_perf_paced_apps_disabled_SOURCES = tests/perf/paced_apps.c
tests_perf_paced_apps_disabled_CPPFLAGS = $(AM_CPPFLAGS) -DJUDDER_DISABLE

.PHONY: bench-footprint bench-scale
bench-footprint: all $(perf_paced_programs) tests/perf/busy_app $(perf_app_programs) \
		$(perf_app_modules)
	@$(run_bench) $(top_srcdir)/tests/perf/footprint.py

# PARTS='threads sessions' picks parts.
bench-scale: all $(perf_paced_programs)
	@$(run_bench) $(top_srcdir)/tests/perf/scale.py $(PARTS)

EXTRA_DIST += tests/perf/top.py
.PHONY: bench-top
bench-top: all $(perf_trigger_programs)
	@$(run_bench) $(top_srcdir)/tests/perf/top.py

.PHONY: bench-aggregates
bench-aggregates: all tests/perf/aggregate_frames $(perf_trigger_programs)
	@$(run_bench) $(top_srcdir)/tests/perf/aggregates.py

EXTRA_DIST += tests/perf/fleet.py
.PHONY: bench-fleet
if WITH_UPLINK
perf_programs += tests/perf/simulated_fleet
tests_perf_simulated_fleet_SOURCES = tests/perf/simulated_fleet.c
tests_perf_simulated_fleet_LDADD = libuplink.la libdaemon.la -lm

bench-fleet: all tests/perf/simulated_fleet
	@$(run_bench) $(top_srcdir)/tests/perf/fleet.py
endif

EXTRA_DIST += tests/perf/pages.py
check_PROGRAMS += tests/perf/long_trace
tests_perf_long_trace_LDADD = libtrace.la libbase.la

.PHONY: bench-html
bench-html: all tests/perf/long_trace
	@$(run_bench) $(top_srcdir)/tests/perf/pages.py

EXTRA_DIST += tests/perf/runner.py
if WITH_BENCH
perf_app_modules += tests/perf/queried_workload.la
tests_perf_queried_workload_la_CPPFLAGS = $(judder_bench_CPPFLAGS)
tests_perf_queried_workload_la_LIBADD = $(BENCH_LIBS)
tests_perf_queried_workload_la_LDFLAGS = $(perf_module_ldflags)
endif

.PHONY: bench-runner
bench-runner: all $(perf_app_modules)
	@$(run_bench) $(top_srcdir)/tests/perf/runner.py

EXTRA_DIST += tests/perf/idle.py
.PHONY: bench-idle
# Its idle apps and stand-ins are the tests' own.
bench-idle: all $(check_PROGRAMS) $(check_LTLIBRARIES)
	@$(run_bench) $(top_srcdir)/tests/perf/idle.py

if HAVE_LTTNG
# Built with the tests too, so that the benchmark cannot rot unseen.
check_DATA = $(perf_programs)

bench: all $(perf_programs) $(perf_app_programs) $(perf_app_modules) $(perf_gpu_modules) \
		tests/perf/long_trace $(perf_trigger_programs) $(check_PROGRAMS) $(check_LTLIBRARIES)
	@$(run_bench) $(top_srcdir)/tests/perf/bench.py
else
bench:
	@echo "LTTng was missing when this was configured: run ./bootstrap bench" >&2; exit 1
endif
