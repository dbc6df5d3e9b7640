libdaemon_la_SOURCES += \
	daemon/store/age_clock.c daemon/store/age_clock.h \
	daemon/store/day_tally.c daemon/store/day_tally.h \
	daemon/store/incident.h \
	daemon/store/memory.c daemon/store/memory.h \
	daemon/store/state_file.c daemon/store/state_file.h \
	daemon/store/store.c daemon/store/store.h
