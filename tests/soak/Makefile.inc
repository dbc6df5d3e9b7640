EXTRA_DIST += tests/soak/__init__.py tests/soak/__main__.py tests/soak/accounting.py \
	tests/soak/apps.py tests/soak/device.py tests/soak/footprint.py tests/soak/rounds.py \
	tests/soak/snapshots.py tests/soak/test_soak.py

soak_programs = tests/soak/numbered_app tests/soak/heap_probe.la

check_PROGRAMS += tests/soak/numbered_app
tests_soak_numbered_app_LDADD = libjudder.la
tests_soak_numbered_app_LDFLAGS = $(helper_ldflags)

check_LTLIBRARIES += tests/soak/heap_probe.la
tests_soak_heap_probe_la_LIBADD = libbase.la
tests_soak_heap_probe_la_LDFLAGS = $(perf_module_ldflags)

# SOAK_ARGS='--minutes 5 --seed 1' sets its length and its choices.
.PHONY: soak
soak: all $(soak_programs)
	@$(run_bench) -m soak $(SOAK_ARGS)
