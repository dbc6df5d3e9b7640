if WITH_BENCH
# The CLI finds it beside the shim and the layer.
benchexecdir = $(pkglibdir)
benchexec_PROGRAMS = judder-bench
include_HEADERS += producers/bench/judder_bench.h
judder_bench_SOURCES = \
	producers/bench/built_in.c producers/bench/built_in.h \
	producers/bench/catalog.c producers/bench/catalog.h \
	producers/bench/display.c producers/bench/display.h \
	producers/bench/gl_rig.c producers/bench/gl_rig.h \
	producers/bench/job.c producers/bench/job.h \
	producers/bench/listing.c producers/bench/listing.h \
	producers/bench/main.c \
	producers/bench/method.c producers/bench/method.h \
	producers/bench/program.c producers/bench/program.h \
	producers/bench/relay.c producers/bench/relay.h \
	producers/bench/results_json.c \
	producers/bench/results_text.c \
	producers/bench/settings.c producers/bench/settings.h \
	producers/bench/summary.c producers/bench/summary.h \
	producers/bench/target.c producers/bench/target.h \
	producers/bench/throttle_watch.c producers/bench/throttle_watch.h \
	producers/bench/user_shader.c producers/bench/user_shader.h \
	producers/bench/worker.c producers/bench/worker.h \
	producers/bench/workload.c producers/bench/workload.h \
	producers/bench/results.h
judder_bench_CPPFLAGS = $(AM_CPPFLAGS) $(BENCH_CFLAGS)
# $ORIGIN: libjudder is found in the build tree, and in any prefix.
judder_bench_LDFLAGS = $(AM_LDFLAGS) -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..'
judder_bench_LDADD = libjson.la libfence.la libmetrics.la libtrace.la libsources.la \
	libipc.la libbase.la libjudder.la $(BENCH_LIBS)

check_LTLIBRARIES += tests/integration/programs/bench_workload.la
tests_integration_programs_bench_workload_la_CPPFLAGS = $(judder_bench_CPPFLAGS)
tests_integration_programs_bench_workload_la_LIBADD = $(BENCH_LIBS)
# Without an -rpath, libtool makes no shared object.
tests_integration_programs_bench_workload_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version \
	-rpath /nowhere

check_LTLIBRARIES += tests/integration/programs/late_timer.la
tests_integration_programs_late_timer_la_CPPFLAGS = $(judder_bench_CPPFLAGS)
tests_integration_programs_late_timer_la_LDFLAGS = \
	$(tests_integration_programs_bench_workload_la_LDFLAGS)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_bench
TESTS += tests/unit/test_bench
tests_unit_test_bench_SOURCES = tests/unit/test_bench.c producers/bench/method.c \
	producers/bench/summary.c
tests_unit_test_bench_LDADD = libmetrics.la libtrace.la $(unit_ldadd)
endif
endif
