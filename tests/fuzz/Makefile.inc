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

if WITH_SYSFS
fuzz_targets += tests/fuzz/gpu_metrics
tests_fuzz_gpu_metrics_LDADD = libfuzz.la libsources.la libbase.la
tests_fuzz_gpu_metrics_LDFLAGS = $(fuzz_ldflags)
endif

# What the daemon takes from its clients, and finds after a crash.
