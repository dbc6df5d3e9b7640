noinst_LTLIBRARIES += libsources.la
libsources_la_SOURCES = daemon/sources/source.c daemon/sources/source.h
libsources_la_LIBADD = $(LIBEVENT_LIBS)
