# `make check` replays each target's corpus. With --enable-fuzzers, `make fuzz` runs libFuzzer.
fuzz_targets =
check_PROGRAMS += $(fuzz_targets)
EXTRA_DIST += tests/fuzz/run tests/fuzz/corpus

check_LTLIBRARIES += libfuzz.la
libfuzz_la_SOURCES = tests/fuzz/fuzz.c tests/fuzz/fuzz.h
if ENABLE_FUZZERS
libfuzz_la_SOURCES += tests/fuzz/watchdog.c
fuzz_ldflags = $(AM_LDFLAGS) -fsanitize=fuzzer -Wl,--wrap=LLVMFuzzerTestOneInput
else
libfuzz_la_SOURCES += tests/fuzz/replay.c
fuzz_ldflags = $(AM_LDFLAGS)
TESTS += $(fuzz_targets)
endif

# `make fuzz FUZZERS='csv json' FUZZ_SECONDS=60` picks targets, and the CPU time of each.
FUZZERS = $(notdir $(fuzz_targets))

.PHONY: fuzz
if ENABLE_FUZZERS
fuzz: $(BUILT_SOURCES)
	@for name in $(filter-out $(notdir $(fuzz_targets)),$(FUZZERS)); do \
		echo "there is no fuzzer $$name; there are: $(notdir $(fuzz_targets))" >&2; exit 1; \
	done
	@$(MAKE) $(AM_MAKEFLAGS) $(FUZZERS:%=tests/fuzz/%)
	@$(MAKE) $(AM_MAKEFLAGS) --keep-going $(FUZZERS:%=tests/fuzz/%.run)
else
fuzz:
	@echo "this was configured without --enable-fuzzers: run ./bootstrap fuzz" >&2; exit 1
endif

tests/fuzz/%.run:
	@$(top_srcdir)/tests/fuzz/run tests/fuzz/$* fuzz/$*

distclean-local:
	rm -rf fuzz

# The readers of files.

if ENABLE_FUZZERS
fuzz_mutate_protobuf = tests/fuzz/mutate_protobuf.c tests/fuzz/mutate.h
fuzz_mutate_text = tests/fuzz/mutate_text.c tests/fuzz/mutate.h
endif
fuzz_rig = tests/fuzz/rig.c tests/fuzz/rig.h
fuzz_commands = tests/fuzz/commands.c tests/fuzz/commands.h $(fuzz_rig)
fuzz_cli = $(filter-out cli/main.$(OBJEXT),$(judder_OBJECTS))
EXTRA_DIST += tests/fuzz/assorted.dict tests/fuzz/config.dict tests/fuzz/csv.dict \
	tests/fuzz/fdinfo.dict tests/fuzz/json.dict tests/fuzz/messages.dict tests/fuzz/perfetto.dict \
	tests/fuzz/records.dict tests/fuzz/ring_file.dict tests/fuzz/spool.dict

fuzz_targets += tests/fuzz/perfetto
tests_fuzz_perfetto_SOURCES = tests/fuzz/perfetto.c $(fuzz_commands) $(fuzz_mutate_protobuf)
tests_fuzz_perfetto_LDADD = daemon/store/label.lo daemon/store/incident.lo $(tests_fuzz_json_LDADD)
tests_fuzz_perfetto_DEPENDENCIES = daemon/store/label.lo daemon/store/incident.lo \
	$(tests_fuzz_json_DEPENDENCIES)
tests_fuzz_perfetto_LDFLAGS = $(fuzz_ldflags)

fuzz_targets += tests/fuzz/json
tests_fuzz_json_SOURCES = tests/fuzz/json.c $(fuzz_commands) $(fuzz_mutate_text)
tests_fuzz_json_LDADD = $(fuzz_cli) libfuzz.la $(judder_LDADD)
tests_fuzz_json_DEPENDENCIES = $(fuzz_cli) libfuzz.la $(judder_DEPENDENCIES)
tests_fuzz_json_LDFLAGS = $(fuzz_ldflags)

fuzz_targets += tests/fuzz/csv
tests_fuzz_csv_SOURCES = tests/fuzz/csv.c $(fuzz_commands) $(fuzz_mutate_text)
tests_fuzz_csv_LDADD = $(tests_fuzz_json_LDADD)
tests_fuzz_csv_DEPENDENCIES = $(tests_fuzz_json_DEPENDENCIES)
tests_fuzz_csv_LDFLAGS = $(fuzz_ldflags)

fuzz_targets += tests/fuzz/config
tests_fuzz_config_SOURCES = tests/fuzz/config.c cli/compare_rule.c $(fuzz_rig) $(fuzz_mutate_text)
tests_fuzz_config_LDADD = libfuzz.la libconfig.la $(fuzz_uplink) libsources.la libmetrics.la \
	libtrace.la libipc.la libbase.la
tests_fuzz_config_LDFLAGS = $(fuzz_ldflags) -Wl,--wrap=usage_error
if WITH_UPLINK
fuzz_uplink = libuplink.la
endif

if WITH_FDINFO
fuzz_targets += tests/fuzz/fdinfo
tests_fuzz_fdinfo_SOURCES = tests/fuzz/fdinfo.c $(fuzz_rig) $(fuzz_mutate_text)
tests_fuzz_fdinfo_LDADD = libfuzz.la libsources.la libbase.la
tests_fuzz_fdinfo_LDFLAGS = $(fuzz_ldflags)
endif

if WITH_SYSFS
fuzz_targets += tests/fuzz/gpu_metrics
tests_fuzz_gpu_metrics_SOURCES = tests/fuzz/gpu_metrics.c $(fuzz_rig) $(fuzz_mutate_text)
tests_fuzz_gpu_metrics_LDADD = libfuzz.la libsources.la libbase.la
tests_fuzz_gpu_metrics_LDFLAGS = $(fuzz_ldflags)
endif

fuzz_targets += tests/fuzz/assorted
tests_fuzz_assorted_SOURCES = tests/fuzz/assorted.c tests/fuzz/assorted.h $(fuzz_commands) \
	$(fuzz_mutate_text)
fuzz_assorted_parts = libfuzz-rig.la $(fuzz_uplink)
tests_fuzz_assorted_LDADD = $(fuzz_assorted_parts) $(tests_fuzz_json_LDADD)
tests_fuzz_assorted_DEPENDENCIES = $(fuzz_assorted_parts) $(tests_fuzz_json_DEPENDENCIES)
tests_fuzz_assorted_LDFLAGS = $(fuzz_ldflags)
if WITH_UPLINK
tests_fuzz_assorted_SOURCES += tests/fuzz/assorted_http.c
endif
if WITH_WAYLAND
tests_fuzz_assorted_SOURCES += tests/fuzz/assorted_wayland.c
fuzz_assorted_parts += producers/display/wayland_wire.lo
endif
if WITH_BENCH
tests_fuzz_assorted_SOURCES += tests/fuzz/assorted_shader.c
fuzz_assorted_parts += producers/bench/judder_bench-user_shader.$(OBJEXT)
tests_fuzz_assorted_LDADD += $(BENCH_LIBS)
endif

include tests/fuzz/rig/Makefile.inc
