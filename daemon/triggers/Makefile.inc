libdaemon_la_SOURCES += \
	daemon/triggers/allowance.c daemon/triggers/allowance.h \
	daemon/triggers/burst.c \
	daemon/triggers/messages.c daemon/triggers/messages.h \
	daemon/triggers/periodic.c daemon/triggers/periodic.h \
	daemon/triggers/saved_state.c \
	daemon/triggers/snapshot_queue.c daemon/triggers/snapshot_queue.h \
	daemon/triggers/trigger.h \
	daemon/triggers/triggers.c daemon/triggers/triggers.h
