libdaemon_la_SOURCES += daemon/bus/bus.h
if WITH_SYSTEMD
libdaemon_la_SOURCES += \
	daemon/bus/admission.c \
	daemon/bus/announce.c \
	daemon/bus/bus.c \
	daemon/bus/calls.c \
	daemon/bus/delivery.c daemon/bus/delivery.h \
	daemon/bus/interface.c \
	daemon/bus/parts.h \
	daemon/bus/path_watch.c daemon/bus/path_watch.h \
	daemon/bus/values.c daemon/bus/values.h
else
libdaemon_la_SOURCES += daemon/bus/no_bus.c
endif
