# What judderd, its helper and the uplink have in common as programs.
noinst_LTLIBRARIES += libprogram.la
libprogram_la_SOURCES = \
	daemon/program/arguments.c daemon/program/arguments.h \
	daemon/program/event_loop.c daemon/program/event_loop.h \
	daemon/program/notify.h \
	daemon/program/stop_signals.c daemon/program/stop_signals.h
libprogram_la_LIBADD = $(LIBEVENT_LIBS)
