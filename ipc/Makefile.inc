noinst_LTLIBRARIES += libipc.la
libipc_la_SOURCES = \
	ipc/categories.c ipc/categories.h \
	ipc/channel.c ipc/channel.h \
	ipc/control_client.c ipc/control_client.h \
	ipc/message.c ipc/message.h \
	ipc/session_rules.c ipc/session_rules.h \
	ipc/shm.h \
	ipc/sockets.c ipc/sockets.h
ipc_generated = ipc/control.pb-c.c ipc/control.pb-c.h ipc/producer.pb-c.c ipc/producer.pb-c.h
nodist_libipc_la_SOURCES = $(ipc_generated)
libipc_la_LIBADD = $(PROTOBUF_C_LIBS)

noinst_LTLIBRARIES += libexposition.la
libexposition_la_SOURCES = \
	ipc/telemetry.c ipc/telemetry.h \
	ipc/telemetry_samples.c ipc/telemetry_samples.h \
	ipc/telemetry_text.c ipc/telemetry_text.h

BUILT_SOURCES += $(ipc_generated)
CLEANFILES += $(ipc_generated)
EXTRA_DIST += ipc/control.proto ipc/producer.proto

ipc/%.pb-c.c ipc/%.pb-c.h: ipc/%.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(top_srcdir) --c_out=$(top_builddir) $(top_srcdir)/ipc/$*.proto

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_categories tests/unit/test_exposition
TESTS += tests/unit/test_categories tests/unit/test_exposition
tests_unit_test_categories_LDADD = $(unit_ldadd)
tests_unit_test_exposition_LDADD = libexposition.la $(unit_ldadd)
endif

libjson_la_SOURCES += ipc/incident_json.c ipc/incident_json.h
