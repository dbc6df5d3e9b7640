noinst_LTLIBRARIES += libdisplay.la
libdisplay_la_SOURCES = \
	producers/display/clocks.c producers/display/clocks.h \
	producers/display/feed.c producers/display/feed.h producers/display/feed_private.h \
	producers/display/library.c producers/display/library.h \
	producers/display/swap_log.c producers/display/swap_log.h

if WITH_WAYLAND
libdisplay_la_SOURCES += \
	producers/display/wayland.c \
	producers/display/wayland_protocols.c \
	producers/display/wayland_queue.c producers/display/wayland_queue.h \
	producers/display/wayland_wire.c producers/display/wayland_wire.h

presentation_xml = $(WAYLAND_PROTOCOLS_DIR)/stable/presentation-time/presentation-time.xml
xdg_output_xml = $(WAYLAND_PROTOCOLS_DIR)/unstable/xdg-output/xdg-output-unstable-v1.xml
wayland_glue = \
	producers/display/presentation-time-client.h producers/display/presentation-time-tables.h \
	producers/display/xdg-output-client.h producers/display/xdg-output-tables.h
BUILT_SOURCES += $(wayland_glue)
CLEANFILES += $(wayland_glue)

scan_protocol = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(WAYLAND_SCANNER)
producers/display/presentation-time-client.h: $(presentation_xml)
	$(scan_protocol) client-header $(presentation_xml) $@
producers/display/presentation-time-tables.h: $(presentation_xml)
	$(scan_protocol) private-code $(presentation_xml) $@
producers/display/xdg-output-client.h: $(xdg_output_xml)
	$(scan_protocol) client-header $(xdg_output_xml) $@
producers/display/xdg-output-tables.h: $(xdg_output_xml)
	$(scan_protocol) private-code $(xdg_output_xml) $@
endif

if WITH_XCB
libdisplay_la_SOURCES += \
	producers/display/oml.c producers/display/oml.h \
	producers/display/x11.c \
	producers/display/x11_present.c producers/display/x11_present.h
endif

if WITH_KMS
libdisplay_la_SOURCES += \
	producers/display/kms.c producers/display/kms.h \
	producers/display/kms_card.c producers/display/kms_card.h \
	producers/display/kms_request.c producers/display/kms_request.h
endif

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_display
TESTS += tests/unit/test_display
tests_unit_test_display_LDADD = libdisplay.la $(unit_ldadd)

fake_capture = tests/unit/fake_capture.c tests/unit/fake_capture.h
if WITH_WAYLAND
check_PROGRAMS += tests/unit/test_wayland_feed
TESTS += tests/unit/test_wayland_feed
tests_unit_test_wayland_feed_SOURCES = tests/unit/test_wayland_feed.c $(fake_capture)
tests_unit_test_wayland_feed_LDADD = libdisplay.la libjudder.la $(unit_ldadd) $(WAYLAND_LIBS)
tests_unit_test_wayland_feed_LDFLAGS = $(helper_ldflags) -export-dynamic
endif
if WITH_KMS
check_PROGRAMS += tests/unit/test_kms_feed
TESTS += tests/unit/test_kms_feed
tests_unit_test_kms_feed_SOURCES = tests/unit/test_kms_feed.c $(fake_capture)
tests_unit_test_kms_feed_LDADD = libdisplay.la libjudder.la $(unit_ldadd) $(KMS_LIBS)
tests_unit_test_kms_feed_LDFLAGS = $(helper_ldflags) -export-dynamic
endif
endif

if WITH_XCB
check_PROGRAMS += tests/present_app
tests_present_app_SOURCES = tests/integration/programs/present_app.c
tests_present_app_LDADD = $(capture_libs) libjudder.la $(XCB_LIBS)
tests_present_app_LDFLAGS = $(helper_ldflags)
endif

if WITH_GL
check_LTLIBRARIES += tests/oml_driver.la
tests_oml_driver_la_SOURCES = tests/integration/programs/oml_driver.c
tests_oml_driver_la_CPPFLAGS = $(AM_CPPFLAGS) $(GL_HEADERS_CFLAGS)
tests_oml_driver_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -rpath /nowhere
if WITH_KMS
check_PROGRAMS += tests/kms_app
tests_kms_app_SOURCES = tests/integration/programs/kms_app.c
tests_kms_app_CPPFLAGS = $(AM_CPPFLAGS) $(GL_HEADERS_CFLAGS)
tests_kms_app_LDADD = $(GL_HEADERS_LIBS) $(KMS_LIBS)
endif
endif
