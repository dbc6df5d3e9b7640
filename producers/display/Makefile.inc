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
	producers/display/wayland_queue.c producers/display/wayland_queue.h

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
