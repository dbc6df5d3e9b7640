if WITH_UPLINK
noinst_LTLIBRARIES += libuplink.la
libuplink_la_SOURCES = \
	daemon/uplink/config.c daemon/uplink/config.h \
	daemon/uplink/daemon_link.c daemon/uplink/daemon_link.h \
	daemon/uplink/instance.c daemon/uplink/instance.h \
	daemon/uplink/listen_address.c daemon/uplink/listen_address.h \
	daemon/uplink/reporter.c daemon/uplink/reporter.h \
	daemon/uplink/status.c daemon/uplink/status.h \
	daemon/uplink/uplink.h
libuplink_la_LIBADD = libconfig-reader.la libipc.la libbase.la \
	$(UPLINK_LIBS) $(LIBEVENT_LIBS) $(SYSTEMD_LIBS)

bin_PROGRAMS += judder-uplink
judder_uplink_SOURCES = daemon/uplink/main.c
judder_uplink_LDADD = libuplink.la
endif
