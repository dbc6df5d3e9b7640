libdaemon_la_SOURCES += \
	daemon/telemetry/exemplar.c daemon/telemetry/exemplar.h \
	daemon/telemetry/frame_table.c daemon/telemetry/frame_table.h \
	daemon/telemetry/frame_totals.c daemon/telemetry/frame_totals.h \
	daemon/telemetry/gpu_totals.c daemon/telemetry/gpu_totals.h \
	daemon/telemetry/incident_totals.c daemon/telemetry/incident_totals.h \
	daemon/telemetry/own_cost.c daemon/telemetry/own_cost.h \
	daemon/telemetry/telemetry.c daemon/telemetry/telemetry.h
libdaemon_la_LIBADD += libexposition.la

prometheusdir = $(pkgdatadir)/prometheus
dist_prometheus_DATA = conf/prometheus/judder.rules.yml
grafanadir = $(pkgdatadir)/grafana
dist_grafana_DATA = conf/grafana/judder.json

check_PROGRAMS += tests/integration/programs/named_frames
tests_integration_programs_named_frames_LDADD = libjudder.la
tests_integration_programs_named_frames_LDFLAGS = $(helper_ldflags)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_telemetry
TESTS += tests/unit/test_telemetry
tests_unit_test_telemetry_LDADD = libdaemon.la $(CMOCKA_LIBS)
endif
