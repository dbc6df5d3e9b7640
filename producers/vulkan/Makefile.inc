if WITH_VULKAN
noinst_LTLIBRARIES += libvulkan-layer.la
libvulkan_layer_la_SOURCES = \
	producers/vulkan/chain.c producers/vulkan/chain.h \
	producers/vulkan/command_buffers.c producers/vulkan/command_buffers.h \
	producers/vulkan/device.c producers/vulkan/device.h \
	producers/vulkan/device_request.c producers/vulkan/device_request.h \
	producers/vulkan/display_time.c producers/vulkan/display_time.h \
	producers/vulkan/display_timing.c producers/vulkan/display_timing.h \
	producers/vulkan/frames.c producers/vulkan/frames.h \
	producers/vulkan/gpu_clock.c producers/vulkan/gpu_clock.h \
	producers/vulkan/gpu_timer.c producers/vulkan/gpu_timer.h \
	producers/vulkan/instance.c producers/vulkan/instance.h \
	producers/vulkan/labels.c producers/vulkan/labels.h \
	producers/vulkan/layer.c producers/vulkan/layer.h \
	producers/vulkan/passes.c producers/vulkan/passes.h \
	producers/vulkan/present_log.h \
	producers/vulkan/present_waiter.c producers/vulkan/present_waiter.h \
	producers/vulkan/queue.c producers/vulkan/queue.h \
	producers/vulkan/registry.c producers/vulkan/registry.h \
	producers/vulkan/render_passes.c \
	producers/vulkan/slots.c producers/vulkan/slots.h \
	producers/vulkan/submit.c \
	producers/vulkan/swapchain.c producers/vulkan/swapchain.h \
	producers/vulkan/waits.c \
	producers/vulkan/window.c producers/vulkan/window.h \
	producers/vulkan/work_commands.c producers/vulkan/work_commands.h

pkglib_LTLIBRARIES += libjudder-vulkan.la
libjudder_vulkan_la_SOURCES =
libjudder_vulkan_la_LIBADD = libvulkan-layer.la $(capture_libs) libjudder.la
# nodelete: the loader unloads a layer with its instance, and the exit and fork handlers stay.
libjudder_vulkan_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete \
	-Wl,-Bsymbolic-functions -Wl,-rpath,'$$ORIGIN/..'

# A manifest gives the library's path from its own folder, so that the two can be moved together.
vulkan_manifest_in = $(top_srcdir)/producers/vulkan/judder.json.in
vulkan_layerdir = $(datadir)/vulkan/implicit_layer.d
noinst_DATA += share/vulkan/implicit_layer.d/judder.json
vulkan_layer_DATA = producers/vulkan/judder.json
CLEANFILES += share/vulkan/implicit_layer.d/judder.json $(vulkan_layer_DATA)

share/vulkan/implicit_layer.d/judder.json: $(vulkan_manifest_in)
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(SED) 's|@LIBRARY_DIR[@]|../../../.libs|' $(vulkan_manifest_in) >$@

producers/vulkan/judder.json: $(vulkan_manifest_in) Makefile
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)way=$$(realpath -ms --relative-to='$(vulkan_layerdir)' '$(pkglibdir)') && \
		$(SED) "s|@LIBRARY_DIR[@]|$$way|" $(vulkan_manifest_in) >$@

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_vulkan
TESTS += tests/unit/test_vulkan
tests_unit_test_vulkan_LDADD = $(libjudder_vulkan_la_LIBADD) $(CMOCKA_LIBS)
tests_unit_test_vulkan_LDFLAGS = $(helper_ldflags)
endif

check_LTLIBRARIES += tests/vulkan_stand_in.la
tests_vulkan_stand_in_la_SOURCES = \
	tests/integration/programs/vulkan_stand_in.c tests/integration/programs/vulkan_stand_in.h \
	tests/integration/programs/vulkan_stand_in_commands.c \
	tests/integration/programs/vulkan_stand_in_display.c producers/vulkan/chain.c
tests_vulkan_stand_in_la_LIBADD = libbase.la
tests_vulkan_stand_in_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -rpath /nowhere

if HAVE_VULKAN_APP
check_PROGRAMS += tests/vulkan_app
tests_vulkan_app_SOURCES = \
	tests/integration/programs/vulkan_app.c tests/integration/programs/vulkan_app.h \
	tests/integration/programs/vulkan_frame.c tests/integration/programs/vulkan_frame.h \
	tests/integration/programs/vulkan_labels.c \
	tests/integration/programs/vulkan_rig.c tests/integration/programs/vulkan_rig.h \
	tests/integration/programs/vulkan_window.c
tests_vulkan_app_LDADD = $(VULKAN_APP_LIBS)

vulkan_shaders = tests/vulkan_load.frag.inc tests/vulkan_triangle.vert.inc
BUILT_SOURCES += $(vulkan_shaders)
CLEANFILES += $(vulkan_shaders)

$(vulkan_shaders): tests/%.inc: tests/integration/programs/%
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(GLSLANG) --quiet -V -x -o $@ $<
endif
endif

EXTRA_DIST += producers/vulkan/judder.json.in
