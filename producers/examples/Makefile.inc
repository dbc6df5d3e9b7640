noinst_PROGRAMS += producers/examples/tiles
producers_examples_tiles_SOURCES = producers/examples/tiles.c
producers_examples_tiles_LDADD = libjudder.la
producers_examples_tiles_LDFLAGS = $(helper_ldflags)

if WITH_GL
noinst_PROGRAMS += producers/examples/stutter/stutter
producers_examples_stutter_stutter_SOURCES = \
	producers/examples/stutter/main.c \
	producers/examples/stutter/options.c producers/examples/stutter/options.h \
	producers/examples/stutter/plan.c producers/examples/stutter/plan.h \
	producers/examples/stutter/scene.c producers/examples/stutter/scene.h \
	producers/examples/stutter/stalls.c producers/examples/stutter/stalls.h \
	producers/examples/stutter/window.c producers/examples/stutter/window.h \
	producers/examples/stutter/x11.c
producers_examples_stutter_stutter_CPPFLAGS = $(AM_CPPFLAGS) $(GL_HEADERS_CFLAGS) $(WAYLAND_CFLAGS)
producers_examples_stutter_stutter_LDADD = $(GL_HEADERS_LIBS) $(WAYLAND_LIBS) -lm
if WITH_WAYLAND
producers_examples_stutter_stutter_SOURCES += producers/examples/stutter/wayland.c
endif
endif

if WITH_WAYLAND
xdg_shell_xml = $(WAYLAND_PROTOCOLS_DIR)/stable/xdg-shell/xdg-shell.xml
xdg_shell_glue = producers/examples/xdg-shell-client.h producers/examples/xdg-shell-tables.h
BUILT_SOURCES += $(xdg_shell_glue)
CLEANFILES += $(xdg_shell_glue)

producers/examples/xdg-shell-client.h: $(xdg_shell_xml)
	$(scan_protocol) client-header $(xdg_shell_xml) $@
producers/examples/xdg-shell-tables.h: $(xdg_shell_xml)
	$(scan_protocol) private-code $(xdg_shell_xml) $@
endif
