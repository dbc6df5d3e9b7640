libdaemon_la_SOURCES += \
	daemon/top/counters.c daemon/top/counters.h \
	daemon/top/notes.c daemon/top/notes.h \
	daemon/top/outputs.c daemon/top/outputs.h \
	daemon/top/surfaces.c daemon/top/surfaces.h \
	daemon/top/watcher.c daemon/top/watcher.h
