noinst_LTLIBRARIES += libring.la
libring_la_SOURCES = \
	trace/ring/assembler.c trace/ring/assembler.h \
	trace/ring/assembly.h \
	trace/ring/async.c \
	trace/ring/chunk_reader.c trace/ring/chunk_reader.h \
	trace/ring/chunk_writer.c trace/ring/chunk_writer.h \
	trace/ring/counters.c \
	trace/ring/format.h \
	trace/ring/lanes.c \
	trace/ring/record.h \
	trace/ring/record_copy.c trace/ring/record_copy.h \
	trace/ring/threads.c \
	trace/ring/tracks.c \
	trace/ring/unfinished.c

check_PROGRAMS += tests/integration/programs/read_ring
tests_integration_programs_read_ring_LDADD = libring.la libtrace.la libbase.la $(ZLIB_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_chunks
TESTS += tests/unit/test_chunks
tests_unit_test_chunks_LDADD = libring.la $(unit_ldadd)

check_PROGRAMS += tests/unit/test_shared_tid
TESTS += tests/unit/test_shared_tid
tests_unit_test_shared_tid_LDADD = libring.la $(unit_ldadd)

check_PROGRAMS += tests/unit/test_track_limits
TESTS += tests/unit/test_track_limits
tests_unit_test_track_limits_LDADD = libring.la $(unit_ldadd)

check_PROGRAMS += tests/unit/test_unfinished
TESTS += tests/unit/test_unfinished
tests_unit_test_unfinished_LDADD = libring.la $(unit_ldadd)
endif
