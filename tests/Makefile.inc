# Unit tests are declared beside what they test, in its folder's fragment; each is one cmocka group.
unit_ldadd = libipc.la libbase.la $(CMOCKA_LIBS)

# Programs that the integration tests run, rather than libtool's scripts around them.
helper_ldflags = $(AM_LDFLAGS) -no-install

EXTRA_DIST += tests/unit/unit.h tests/pytest.ini tests/conftest.py tests/harness tests/integration \
	tests/model tests/released

run_pytest = JUDDER_BUILD_DIR=$(abs_top_builddir) JUDDER_SANITIZER_FLAGS='$(SANITIZER_FLAGS)' \
	PYTHONDONTWRITEBYTECODE=1 $(PYTEST)

# PYTEST_ARGS='-k fork' picks tests.
check-local: all $(check_PROGRAMS) $(check_LTLIBRARIES)
	@test -n "$(PYTEST)" || { echo "pytest is missing: run ./bootstrap check" >&2; exit 1; }
	$(run_pytest) $(abs_top_srcdir)/tests $(PYTEST_ARGS)

.PHONY: released-samples
released-samples: all tests/integration/programs/released_app
	JUDDER_BUILD_DIR=$(abs_top_builddir) PYTHONPATH=$(top_srcdir)/tests /usr/bin/python3 -B \
		$(top_srcdir)/tests/released/record.py $(top_srcdir)/tests/released/$(VERSION)

installcheck-local:
	JUDDER_INSTALLCHECK=1 $(run_pytest) $(abs_top_srcdir)/tests/integration/test_install.py
