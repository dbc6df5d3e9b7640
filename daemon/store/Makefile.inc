# judder-uplink keeps its own budget with these.
noinst_LTLIBRARIES += libstate.la
libstate_la_SOURCES = \
	daemon/store/age_clock.c daemon/store/age_clock.h \
	daemon/store/day_tally.c daemon/store/day_tally.h \
	daemon/store/state_file.c daemon/store/state_file.h

libdaemon_la_LIBADD += libstate.la
libdaemon_la_SOURCES += \
	daemon/store/archive.c daemon/store/archive.h \
	daemon/store/catalog.c daemon/store/catalog.h \
	daemon/store/eviction.c daemon/store/eviction.h \
	daemon/store/incident.c daemon/store/incident.h \
	daemon/store/keeper.c daemon/store/keeper.h \
	daemon/store/label.c daemon/store/label.h \
	daemon/store/memory.c daemon/store/memory.h \
	daemon/store/messages.c daemon/store/messages.h \
	daemon/store/snapshot_file.c daemon/store/snapshot_file.h \
	daemon/store/store.c daemon/store/store.h \
	daemon/store/user_writes.c daemon/store/user_writes.h

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_store
TESTS += tests/unit/test_store
tests_unit_test_store_LDADD = libdaemon.la $(CMOCKA_LIBS)
endif
