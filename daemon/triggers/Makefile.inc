libdaemon_la_SOURCES += \
	daemon/triggers/allowance.c daemon/triggers/allowance.h \
	daemon/triggers/blame.c daemon/triggers/blame.h \
	daemon/triggers/burst.c \
	daemon/triggers/messages.c daemon/triggers/messages.h \
	daemon/triggers/periodic.c daemon/triggers/periodic.h \
	daemon/triggers/saved_state.c \
	daemon/triggers/snapshot_queue.c daemon/triggers/snapshot_queue.h \
	daemon/triggers/trigger.h \
	daemon/triggers/triggers.c daemon/triggers/triggers.h

check_PROGRAMS += tests/integration/programs/stutter_app
tests_integration_programs_stutter_app_LDADD = libjudder.la
tests_integration_programs_stutter_app_LDFLAGS = $(helper_ldflags)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_allowance
TESTS += tests/unit/test_allowance
tests_unit_test_allowance_LDADD = libdaemon.la $(CMOCKA_LIBS)
endif
