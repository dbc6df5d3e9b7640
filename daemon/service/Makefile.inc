libdaemon_la_SOURCES += \
	daemon/service/activation.c daemon/service/activation.h \
	daemon/service/manager.c daemon/service/manager.h
