libdaemon_la_SOURCES += \
	daemon/store/incident.h \
	daemon/store/store.h
