libdaemon_la_SOURCES += \
	daemon/live/app_counters.c \
	daemon/live/app_states.c \
	daemon/live/counter_watch.c \
	daemon/live/death_watch.c \
	daemon/live/frame_records.c \
	daemon/live/frame_watch.c \
	daemon/live/listener.h daemon/live/listeners.c \
	daemon/live/live.h \
	daemon/live/live_private.h \
	daemon/live/machine.c \
	daemon/live/misses.c \
	daemon/live/pass_names.c \
	daemon/live/span_watch.c \
	daemon/live/surface.c \
	daemon/live/surroundings_feed.c \
	daemon/live/watch.c daemon/live/watch.h
libdaemon_la_LIBADD += libmetrics.la

if HAVE_CMOCKA
live_tests = tests/unit/test_live tests/unit/test_live_causes tests/unit/test_live_counters \
	tests/unit/test_live_listeners
live_rig = tests/unit/live_rig.c tests/unit/live_rig.h
check_PROGRAMS += $(live_tests)
TESTS += $(live_tests)
tests_unit_test_live_SOURCES = tests/unit/test_live.c $(live_rig) tests/unit/live/groups.h \
	tests/unit/live/conditions.c tests/unit/live/frames.c tests/unit/live/limits.c \
	tests/unit/live/misses.c
tests_unit_test_live_LDADD = libdaemon.la $(CMOCKA_LIBS)
tests_unit_test_live_causes_SOURCES = tests/unit/test_live_causes.c $(live_rig)
tests_unit_test_live_causes_LDADD = libdaemon.la $(CMOCKA_LIBS)
tests_unit_test_live_counters_SOURCES = tests/unit/test_live_counters.c $(live_rig)
tests_unit_test_live_counters_LDADD = libdaemon.la $(CMOCKA_LIBS)
tests_unit_test_live_listeners_SOURCES = tests/unit/test_live_listeners.c $(live_rig)
tests_unit_test_live_listeners_LDADD = libdaemon.la $(CMOCKA_LIBS)
endif
