noinst_LTLIBRARIES += libdisplay.la
libdisplay_la_SOURCES = \
	producers/display/feed.c producers/display/feed.h
