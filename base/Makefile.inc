noinst_LTLIBRARIES += libbase.la
libbase_la_SOURCES = \
	base/announcement.c base/announcement.h \
	base/array.c base/array.h \
	base/atomic_file.c base/atomic_file.h \
	base/cleanup.h \
	base/clock.h \
	base/decimal.c base/decimal.h \
	base/digits.h \
	base/drm_mode.h \
	base/frame_events.h \
	base/frame_sources.c base/frame_sources.h \
	base/hash_table.h \
	base/io.c base/io.h \
	base/log.c base/log.h \
	base/macros.h \
	base/options.c base/options.h \
	base/real.h \
	base/text.c base/text.h \
	base/thread.c base/thread.h \
	base/time_namespace.c base/time_namespace.h \
	base/units.c base/units.h \
	base/usual_length.h \
	base/varint.h \
	base/write_error.c base/write_error.h

# Apart from libbase, which is loaded into apps, since it needs yajl. Other folders add their forms.
noinst_LTLIBRARIES += libjson.la
libjson_la_SOURCES = base/json_document.c base/json_document.h
libjson_la_LIBADD = $(YAJL_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_base
TESTS += tests/unit/test_base
tests_unit_test_base_LDADD = $(unit_ldadd) -lm
endif
