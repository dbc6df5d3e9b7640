if WITH_VULKAN
pkglib_LTLIBRARIES += libjudder-vulkan.la
libjudder_vulkan_la_SOURCES = \
	producers/vulkan/chain.c producers/vulkan/chain.h \
	producers/vulkan/device.c producers/vulkan/device.h \
	producers/vulkan/instance.c producers/vulkan/instance.h \
	producers/vulkan/layer.c producers/vulkan/layer.h \
	producers/vulkan/registry.c producers/vulkan/registry.h
libjudder_vulkan_la_CPPFLAGS = $(AM_CPPFLAGS) $(VULKAN_CFLAGS)
libjudder_vulkan_la_LIBADD = $(capture_libs) libjudder.la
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
endif

EXTRA_DIST += producers/vulkan/judder.json.in
