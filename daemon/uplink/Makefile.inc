if WITH_UPLINK
noinst_LTLIBRARIES += libuplink.la
libuplink_la_SOURCES = \
	daemon/uplink/backoff.c daemon/uplink/backoff.h \
	daemon/uplink/batch.c daemon/uplink/batch.h \
	daemon/uplink/config.c daemon/uplink/config.h \
	daemon/uplink/connection_guard.c daemon/uplink/connection_guard.h \
	daemon/uplink/curl_loop.c daemon/uplink/curl_loop.h \
	daemon/uplink/daemon_link.c daemon/uplink/daemon_link.h \
	daemon/uplink/endpoint.c daemon/uplink/endpoint.h \
	daemon/uplink/http_client.c daemon/uplink/http_client.h \
	daemon/uplink/http_errors.c daemon/uplink/http_errors.h \
	daemon/uplink/instance.c daemon/uplink/instance.h \
	daemon/uplink/listen_address.c daemon/uplink/listen_address.h \
	daemon/uplink/metrics_server.c daemon/uplink/metrics_server.h \
	daemon/uplink/reading.c daemon/uplink/reading.h \
	daemon/uplink/remote_write.c daemon/uplink/remote_write.h \
	daemon/uplink/reporter.c daemon/uplink/reporter.h \
	daemon/uplink/secrets.c daemon/uplink/secrets.h \
	daemon/uplink/sender.c daemon/uplink/sender.h \
	daemon/uplink/spool.c daemon/uplink/spool.h \
	daemon/uplink/stamper.c daemon/uplink/stamper.h \
	daemon/uplink/status.c daemon/uplink/status.h \
	daemon/uplink/timestamps.c daemon/uplink/timestamps.h \
	daemon/uplink/uplink.h \
	daemon/uplink/upload.c daemon/uplink/upload.h \
	daemon/uplink/upload_budget.c daemon/uplink/upload_budget.h \
	daemon/uplink/upload_config.c daemon/uplink/upload_config.h \
	daemon/uplink/upload_plan.c daemon/uplink/upload_plan.h \
	daemon/uplink/upload_record.c daemon/uplink/upload_record.h \
	daemon/uplink/upload_summary.c daemon/uplink/upload_summary.h \
	daemon/uplink/write_request.c daemon/uplink/write_request.h
uplink_generated = daemon/uplink/remote_write.pb-c.c daemon/uplink/remote_write.pb-c.h \
	daemon/uplink/spool.pb-c.c daemon/uplink/spool.pb-c.h
nodist_libuplink_la_SOURCES = $(uplink_generated)
BUILT_SOURCES += $(uplink_generated)
CLEANFILES += $(uplink_generated)
libuplink_la_LIBADD = libprogram.la libconfig-reader.la libjson.la libstate.la libexposition.la \
	libipc.la libbase.la $(ZLIB_LIBS) $(UPLINK_LIBS) $(LIBEVENT_LIBS) $(SYSTEMD_LIBS)

bin_PROGRAMS += judder-uplink
judder_uplink_SOURCES = daemon/uplink/main.c
judder_uplink_LDADD = libuplink.la
endif

EXTRA_DIST += daemon/uplink/remote_write.proto daemon/uplink/spool.proto

daemon/uplink/%.pb-c.c daemon/uplink/%.pb-c.h: daemon/uplink/%.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(top_srcdir) --c_out=$(top_builddir) \
		$(top_srcdir)/daemon/uplink/$*.proto
