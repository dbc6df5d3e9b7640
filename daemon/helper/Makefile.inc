libdaemon_la_SOURCES += daemon/helper/helped_source.h

if WITH_HELPER
helper_protocol = daemon/helper/protocol.c daemon/helper/protocol.h
libdaemon_la_SOURCES += $(helper_protocol) \
	daemon/helper/helped_source.c \
	daemon/helper/link.c daemon/helper/link.h

pkglibexec_PROGRAMS = judder-helper
judder_helper_SOURCES = $(helper_protocol) \
	daemon/helper/main.c \
	daemon/helper/privileges.c daemon/helper/privileges.h \
	daemon/helper/relay.c daemon/helper/relay.h \
	daemon/helper/server.c daemon/helper/server.h
# Flags of its own give its objects other names than libdaemon's.
judder_helper_CFLAGS = $(AM_CFLAGS)
judder_helper_LDADD = libprogram.la libsources.la libipc.la libbase.la $(SYSTEMD_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_helper_protocol
TESTS += tests/unit/test_helper_protocol
tests_unit_test_helper_protocol_LDADD = libdaemon.la $(CMOCKA_LIBS)
endif
endif
