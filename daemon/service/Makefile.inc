libdaemon_la_SOURCES += \
	daemon/service/activation.c daemon/service/activation.h \
	daemon/service/configured_sessions.c daemon/service/configured_sessions.h \
	daemon/service/journal.c daemon/service/journal.h \
	daemon/service/manager.c daemon/service/manager.h \
	daemon/service/reload.c daemon/service/reload.h \
	daemon/service/saved_snapshots.c daemon/service/saved_snapshots.h
