if WITH_FENCE
noinst_LTLIBRARIES += libfence.la
libfence_la_SOURCES = producers/fence/fence_timer.c producers/fence/fence_timer.h
libfence_la_CPPFLAGS = $(AM_CPPFLAGS) $(GL_HEADERS_CFLAGS) $(BENCH_CFLAGS)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_fence_timer
TESTS += tests/unit/test_fence_timer
tests_unit_test_fence_timer_CPPFLAGS = $(libfence_la_CPPFLAGS)
tests_unit_test_fence_timer_LDADD = libfence.la $(unit_ldadd)
endif
endif
