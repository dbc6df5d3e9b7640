libdaemon_la_SOURCES += \
	daemon/triggers/triggers.h
