noinst_LTLIBRARIES += libdaemon.la
libdaemon_la_SOURCES = \
	daemon/brief_close.c daemon/brief_close.h \
	daemon/client.h \
	daemon/clock_watch.c daemon/clock_watch.h \
	daemon/commands.c \
	daemon/connection.c daemon/connection.h \
	daemon/control.c daemon/control.h \
	daemon/daemon.c daemon/daemon.h \
	daemon/doorbell.c daemon/doorbell.h \
	daemon/export_contents.c daemon/export_contents.h \
	daemon/exporter.c daemon/exporter.h \
	daemon/feed.c daemon/feed.h \
	daemon/heap.c daemon/heap.h \
	daemon/idle.c daemon/idle.h \
	daemon/ledger.c daemon/ledger.h \
	daemon/listener.c daemon/listener.h \
	daemon/name_table.c daemon/name_table.h \
	daemon/namespaces.c daemon/namespaces.h \
	daemon/operations.c daemon/operations.h \
	daemon/own_work.c daemon/own_work.h \
	daemon/parts.c daemon/parts.h \
	daemon/payload_parser.c daemon/payload_parser.h \
	daemon/peer.c daemon/peer.h \
	daemon/peer_poll.c daemon/peer_poll.h \
	daemon/producer.c daemon/producer.h \
	daemon/producers.c daemon/producers.h \
	daemon/quota.c daemon/quota.h \
	daemon/record_decoder.c daemon/record_decoder.h \
	daemon/rendering.c daemon/rendering.h \
	daemon/replies.c daemon/replies.h \
	daemon/resampler.c daemon/resampler.h \
	daemon/rights.c daemon/rights.h \
	daemon/ring.c daemon/ring.h \
	daemon/ring_users.c daemon/ring_users.h \
	daemon/runtime.c daemon/runtime.h \
	daemon/server.c daemon/server.h \
	daemon/session.c daemon/session.h \
	daemon/shared_memory.c daemon/shared_memory.h \
	daemon/sharing.c daemon/sharing.h \
	daemon/snapshot.c daemon/snapshot.h \
	daemon/source_hub.c daemon/source_hub.h \
	daemon/span_stack.c daemon/span_stack.h \
	daemon/stream.c daemon/stream.h \
	daemon/thread_buffer.c daemon/thread_buffer.h \
	daemon/timebase.c daemon/timebase.h \
	daemon/uplink_news.c daemon/uplink_news.h
libdaemon_la_LIBADD = libprogram.la libconfig.la libsources.la libring.la libtrace.la libipc.la \
	libbase.la $(LIBEVENT_LIBS) $(SYSTEMD_LIBS) $(ZLIB_LIBS)

# Link libsources.la, libmetrics.la, libipc.la and libbase.la after it.
noinst_LTLIBRARIES += libconfig.la
libconfig_la_SOURCES = \
	daemon/live/condition.c daemon/live/condition.h \
	daemon/telemetry/config.c daemon/telemetry/config.h \
	daemon/config_keys.c daemon/config_loader.h \
	daemon/config.c daemon/config.h \
	daemon/config_print.c
libconfig_la_LIBADD = libconfig-reader.la

noinst_LTLIBRARIES += libconfig-reader.la
libconfig_reader_la_SOURCES = \
	daemon/config_file.c daemon/config_file.h \
	daemon/config_sections.c daemon/config_sections.h
libconfig_reader_la_LIBADD = $(INIH_LIBS)

bin_PROGRAMS += judderd
judderd_SOURCES = daemon/main.c
judderd_LDADD = libdaemon.la

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_resampler tests/unit/test_timebase
TESTS += tests/unit/test_resampler tests/unit/test_timebase
tests_unit_test_resampler_LDADD = libdaemon.la $(CMOCKA_LIBS)
tests_unit_test_timebase_LDADD = libdaemon.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_rendering
TESTS += tests/unit/test_rendering
tests_unit_test_rendering_LDADD = libdaemon.la $(CMOCKA_LIBS)
endif
