libdaemon_la_SOURCES += \
	daemon/live/watch.h
