noinst_LTLIBRARIES += libsources.la
libsources_la_SOURCES = \
	daemon/sources/beat.h \
	daemon/sources/connector.h \
	daemon/sources/finding.h \
	daemon/sources/gpu_device.c daemon/sources/gpu_device.h \
	daemon/sources/gpu_files.c daemon/sources/gpu_files.h \
	daemon/sources/gpu_rest.c daemon/sources/gpu_rest.h \
	daemon/sources/gpu_sample.c daemon/sources/gpu_sample.h \
	daemon/sources/level_guard.c daemon/sources/level_guard.h \
	daemon/sources/open_levels.c daemon/sources/open_levels.h \
	daemon/sources/pace.h \
	daemon/sources/polled_source.c daemon/sources/polled_source.h \
	daemon/sources/source.c daemon/sources/source.h \
	daemon/sources/source_types.h \
	daemon/sources/suspend_watch.h
libsources_la_LIBADD = $(LIBEVENT_LIBS)

if WITH_VBLANK
libsources_la_SOURCES += \
	daemon/sources/vblank.c \
	daemon/sources/vblank_activity.c daemon/sources/vblank_activity.h \
	daemon/sources/vblank_card.c daemon/sources/vblank_card.h \
	daemon/sources/vblank_examine.c daemon/sources/vblank_examine.h \
	daemon/sources/vblank_layout.c daemon/sources/vblank_layout.h \
	daemon/sources/vblank_node.c daemon/sources/vblank_node.h \
	daemon/sources/vblank_planes.c daemon/sources/vblank_planes.h
libsources_la_LIBADD += $(LIBDRM_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_vblank_activity
TESTS += tests/unit/test_vblank_activity
tests_unit_test_vblank_activity_LDADD = libsources.la $(unit_ldadd)
endif
endif

if WITH_FDINFO
libsources_la_SOURCES += \
	daemon/sources/fdinfo.c \
	daemon/sources/fdinfo_credit.c daemon/sources/fdinfo_credit.h \
	daemon/sources/fdinfo_descriptors.c daemon/sources/fdinfo_descriptors.h \
	daemon/sources/fdinfo_driver.c daemon/sources/fdinfo_driver.h \
	daemon/sources/fdinfo_examine.c daemon/sources/fdinfo_examine.h \
	daemon/sources/fdinfo_meter.c daemon/sources/fdinfo_meter.h \
	daemon/sources/fdinfo_parser.c daemon/sources/fdinfo_parser.h \
	daemon/sources/fdinfo_processes.c daemon/sources/fdinfo_processes.h \
	daemon/sources/fdinfo_reader.c daemon/sources/fdinfo_reader.h \
	daemon/sources/fdinfo_tracker.c daemon/sources/fdinfo_tracker.h

check_PROGRAMS += tests/integration/programs/fdinfo_replay
tests_integration_programs_fdinfo_replay_LDADD = libsources.la libbase.la
check_LTLIBRARIES += tests/integration/programs/fdinfo_stand_in.la
tests_integration_programs_fdinfo_stand_in_la_LDFLAGS = $(perf_module_ldflags)
endif

if WITH_SYSFS
libsources_la_SOURCES += \
	daemon/sources/gpu_metrics.c daemon/sources/gpu_metrics.h \
	daemon/sources/sysfs.c \
	daemon/sources/sysfs_counter.c daemon/sources/sysfs_counter.h \
	daemon/sources/sysfs_drivers.c daemon/sources/sysfs_drivers.h \
	daemon/sources/sysfs_gpu.c daemon/sources/sysfs_gpu.h \
	daemon/sources/sysfs_probe.c daemon/sources/sysfs_probe.h \
	daemon/sources/sysfs_reader.c daemon/sources/sysfs_reader.h \
	daemon/sources/sysfs_reading.h \
	daemon/sources/sysfs_schedule.c daemon/sources/sysfs_schedule.h \
	daemon/sources/sysfs_search.c \
	daemon/sources/sysfs_sensor.c daemon/sources/sysfs_sensor.h
endif

if WITH_NVML
libsources_la_SOURCES += \
	daemon/sources/nvml.c daemon/sources/nvml_abi.h \
	daemon/sources/nvml_clients.c daemon/sources/nvml_clients.h \
	daemon/sources/nvml_gpu.c daemon/sources/nvml_gpu.h \
	daemon/sources/nvml_library.c daemon/sources/nvml_library.h \
	daemon/sources/nvml_queries.c daemon/sources/nvml_queries.h \
	daemon/sources/nvml_reader.c daemon/sources/nvml_reader.h \
	daemon/sources/nvml_report.c daemon/sources/nvml_report.h

# Three generations of a stand-in for libnvidia-ml.so.1.
check_LTLIBRARIES += tests/nvml_old.la tests/nvml_current.la tests/nvml_future.la
nvml_stand_in = tests/integration/programs/nvml_stand_in.c
nvml_stand_in_ldflags = $(AM_LDFLAGS) -module -avoid-version -rpath /nowhere
tests_nvml_old_la_SOURCES = $(nvml_stand_in)
tests_nvml_old_la_CPPFLAGS = $(AM_CPPFLAGS) -DWITHOUT_NEW_CALLS
tests_nvml_old_la_LDFLAGS = $(nvml_stand_in_ldflags)
tests_nvml_current_la_SOURCES = $(nvml_stand_in)
tests_nvml_current_la_LDFLAGS = $(nvml_stand_in_ldflags)
tests_nvml_future_la_SOURCES = $(nvml_stand_in)
tests_nvml_future_la_CPPFLAGS = $(AM_CPPFLAGS) -DWITHOUT_OLD_CALLS
tests_nvml_future_la_LDFLAGS = $(nvml_stand_in_ldflags)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_nvml_rest
TESTS += tests/unit/test_nvml_rest
tests_unit_test_nvml_rest_LDADD = libsources.la $(unit_ldadd)
endif
endif

if WITH_TRACEFS
libsources_la_SOURCES += \
	daemon/sources/tracefs.c \
	daemon/sources/tracefs_events.c daemon/sources/tracefs_events.h \
	daemon/sources/tracefs_instance.c daemon/sources/tracefs_instance.h \
	daemon/sources/tracefs_library.c daemon/sources/tracefs_library.h \
	daemon/sources/tracefs_owners.c daemon/sources/tracefs_owners.h \
	daemon/sources/tracefs_reader.c daemon/sources/tracefs_reader.h \
	daemon/sources/tracefs_spans.c daemon/sources/tracefs_spans.h

if HAVE_CMOCKA
tracefs_unit_tests = tests/unit/test_tracefs_events tests/unit/test_tracefs_spans
check_PROGRAMS += $(tracefs_unit_tests)
TESTS += $(tracefs_unit_tests)
tests_unit_test_tracefs_events_LDADD = libsources.la $(unit_ldadd)
tests_unit_test_tracefs_spans_LDADD = libsources.la $(unit_ldadd)
endif
endif

if HAVE_CMOCKA
sources_unit_tests = tests/unit/test_gpu_rest tests/unit/test_polled_source tests/unit/test_source_set
check_PROGRAMS += $(sources_unit_tests)
TESTS += $(sources_unit_tests)
tests_unit_test_gpu_rest_LDADD = libsources.la $(unit_ldadd)
tests_unit_test_polled_source_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=clock_gettime,--wrap=eventfd_write
tests_unit_test_polled_source_LDADD = libsources.la $(unit_ldadd)
tests_unit_test_source_set_LDADD = libsources.la $(unit_ldadd)
endif
