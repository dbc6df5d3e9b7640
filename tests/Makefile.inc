# Unit tests are declared beside what they test, in its folder's fragment. They use cmocka.
unit_ldadd = libipc.la libbase.la $(CMOCKA_LIBS)

# Programs that the integration tests run, rather than libtool's scripts around them.
helper_ldflags = $(AM_LDFLAGS) -no-install

EXTRA_DIST += tests/unit/unit.h tests/pytest.ini tests/conftest.py tests/harness tests/integration \
	tests/cross tests/model tests/released

run_pytest = JUDDER_BUILD_DIR=$(abs_top_builddir) JUDDER_SANITIZER_FLAGS='$(SANITIZER_FLAGS)' \
	PYTHONDONTWRITEBYTECODE=1 $(SANITIZER_WRAPPER) $(PYTEST)
LOG_COMPILER = $(SANITIZER_WRAPPER)

# For scripts that use the harness, which imports pytest. The first python3 in PATH may lack it.
harness_python = $(or $(if $(PYTEST),$(shell sed -n '1s/^.! *//p' $(PYTEST))),python3) -B

# PYTEST_ARGS='-k fork' picks tests.
check-local: all $(check_PROGRAMS) $(check_LTLIBRARIES)
	@test -n "$(PYTEST)" || { echo "pytest is missing: run ./bootstrap check" >&2; exit 1; }
	$(run_pytest) $(abs_top_srcdir)/tests $(PYTEST_ARGS)

.PHONY: released-samples
released-samples: all tests/integration/programs/released_app
	JUDDER_BUILD_DIR=$(abs_top_builddir) PYTHONPATH=$(top_srcdir)/tests $(harness_python) \
		$(top_srcdir)/tests/released/record.py $(top_srcdir)/tests/released/$(VERSION)

thread_unit_tests = tests/unit/test_polled_source tests/unit/test_store
if WITH_FENCE
thread_unit_tests += tests/unit/test_fence_timer
endif

# A few tests that reach most threads, for a build with --enable-sanitizers=thread.
.PHONY: check-threads
check-threads: $(BUILT_SOURCES)
	@test -n "$(filter -fsanitize=thread,$(SANITIZER_FLAGS))" || \
		{ echo "this was configured without --enable-sanitizers=thread" >&2; exit 1; }
	@$(MAKE) $(AM_MAKEFLAGS) judder judderd $(thread_unit_tests) $(soak_programs) \
		tests/integration/programs/tracer
	for test in $(thread_unit_tests); do $(SANITIZER_WRAPPER) ./$$test || exit; done
	$(run_pytest) -m threads $$(grep -rl --include='test_*.py' mark.threads $(abs_top_srcdir)/tests)

installcheck-local:
	JUDDER_INSTALLCHECK=1 $(run_pytest) $(abs_top_srcdir)/tests/integration/test_install.py
