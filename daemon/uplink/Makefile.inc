if WITH_UPLINK
noinst_LTLIBRARIES += libuplink.la
libuplink_la_SOURCES = \
	daemon/uplink/backoff.c daemon/uplink/backoff.h \
	daemon/uplink/config.c daemon/uplink/config.h \
	daemon/uplink/curl_loop.c daemon/uplink/curl_loop.h \
	daemon/uplink/daemon_link.c daemon/uplink/daemon_link.h \
	daemon/uplink/endpoint.c daemon/uplink/endpoint.h \
	daemon/uplink/http_client.c daemon/uplink/http_client.h \
	daemon/uplink/http_errors.c daemon/uplink/http_errors.h \
	daemon/uplink/instance.c daemon/uplink/instance.h \
	daemon/uplink/listen_address.c daemon/uplink/listen_address.h \
	daemon/uplink/reporter.c daemon/uplink/reporter.h \
	daemon/uplink/secrets.c daemon/uplink/secrets.h \
	daemon/uplink/status.c daemon/uplink/status.h \
	daemon/uplink/uplink.h \
	daemon/uplink/upload.c daemon/uplink/upload.h \
	daemon/uplink/upload_budget.c daemon/uplink/upload_budget.h \
	daemon/uplink/upload_config.c daemon/uplink/upload_config.h \
	daemon/uplink/upload_plan.c daemon/uplink/upload_plan.h \
	daemon/uplink/upload_record.c daemon/uplink/upload_record.h \
	daemon/uplink/upload_summary.c daemon/uplink/upload_summary.h
libuplink_la_LIBADD = libconfig-reader.la libjson.la libstate.la libipc.la libbase.la \
	$(UPLINK_LIBS) $(LIBEVENT_LIBS) $(SYSTEMD_LIBS)

bin_PROGRAMS += judder-uplink
judder_uplink_SOURCES = daemon/uplink/main.c
judder_uplink_LDADD = libuplink.la
endif
