libdaemon_la_SOURCES += \
	daemon/recovery/leftovers.c daemon/recovery/leftovers.h \
	daemon/recovery/recovery.c daemon/recovery/recovery.h \
	daemon/recovery/ring_file.c daemon/recovery/ring_file.h \
	daemon/recovery/salvage.c daemon/recovery/salvage.h
