# The targets for what the daemon takes from its clients, and finds after a crash. They run its own
# code, inside the rig.
check_LTLIBRARIES += libfuzz-rig.la
libfuzz_rig_la_SOURCES = \
	tests/fuzz/rig/clock.c tests/fuzz/rig/clock.h \
	tests/fuzz/rig/peer.c tests/fuzz/rig/peer.h \
	tests/fuzz/rig/read_back.c tests/fuzz/rig/read_back.h \
	tests/fuzz/rig/rig.c tests/fuzz/rig/rig.h \
	tests/fuzz/rig/scratch.c tests/fuzz/rig/scratch.h \
	tests/fuzz/rig/script.c tests/fuzz/rig/script.h \
	tests/fuzz/rig/sources.h
# Nothing asks for what these define, so the linker would not take them from a library.
fuzz_rig_sources = tests/fuzz/rig/sources.c
if ENABLE_FUZZERS
fuzz_rig_sources += tests/fuzz/rig/mutator.c
endif
fuzz_rig_libs = libfuzz-rig.la libfuzz.la libdaemon.la libexposition.la

fuzz_targets += tests/fuzz/records tests/fuzz/ring_file
tests_fuzz_records_SOURCES = tests/fuzz/records.c $(fuzz_rig_sources)
tests_fuzz_records_LDADD = $(fuzz_rig_libs)
tests_fuzz_records_LDFLAGS = $(fuzz_ldflags)
tests_fuzz_ring_file_SOURCES = tests/fuzz/ring_file.c $(fuzz_rig_sources)
tests_fuzz_ring_file_LDADD = $(fuzz_rig_libs)
tests_fuzz_ring_file_LDFLAGS = $(fuzz_ldflags)

if WITH_HELPER
fuzz_targets += tests/fuzz/messages
tests_fuzz_messages_SOURCES = tests/fuzz/messages.c daemon/helper/relay.c $(fuzz_rig_sources)
tests_fuzz_messages_LDADD = $(fuzz_rig_libs)
tests_fuzz_messages_LDFLAGS = $(fuzz_ldflags)
endif

if WITH_UPLINK
fuzz_targets += tests/fuzz/spool
tests_fuzz_spool_SOURCES = tests/fuzz/spool.c $(fuzz_rig_sources)
tests_fuzz_spool_LDADD = $(fuzz_rig_libs) libuplink.la
tests_fuzz_spool_LDFLAGS = $(fuzz_ldflags)
endif
