libdaemon_la_SOURCES += \
	daemon/live/app_counters.c \
	daemon/live/counter_watch.c \
	daemon/live/death_watch.c \
	daemon/live/frame_records.c \
	daemon/live/frame_watch.c \
	daemon/live/live.h \
	daemon/live/live_private.h \
	daemon/live/machine.c \
	daemon/live/misses.c \
	daemon/live/span_watch.c \
	daemon/live/surface.c \
	daemon/live/watch.c daemon/live/watch.h
libdaemon_la_LIBADD += libmetrics.la

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_live
TESTS += tests/unit/test_live
tests_unit_test_live_LDADD = libdaemon.la $(CMOCKA_LIBS)
endif
