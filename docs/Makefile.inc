dist_doc_DATA = \
	docs/architecture.md \
	docs/compatibility.md \
	docs/device.md \
	docs/fleet.md \
	docs/getting-started.md \
	docs/instrumenting.md \
	docs/limits.md \
	docs/metrics.md \
	docs/performance.md \
	docs/testing.md

# The man pages' sources are installed too, as the other pages link to them.
referencedir = $(docdir)/reference
dist_reference_DATA = \
	docs/reference/README.md \
	docs/reference/bench.md \
	docs/reference/causes.md \
	docs/reference/compare.md \
	docs/reference/converting.md \
	docs/reference/dbus.md \
	docs/reference/display-time.md \
	docs/reference/gl.md \
	docs/reference/gpu-clients.md \
	docs/reference/gpu-counters.md \
	docs/reference/helper.md \
	docs/reference/inputs.md \
	docs/reference/judder-helper.8.scd \
	docs/reference/judder-uplink.8.scd \
	docs/reference/judder-uplink.conf.5.scd \
	docs/reference/judder.1.scd \
	docs/reference/judder.conf.5.scd \
	docs/reference/judderd.8.scd \
	docs/reference/kernel-events.md \
	docs/reference/library.md \
	docs/reference/nvidia.md \
	docs/reference/other-traces.md \
	docs/reference/report-formats.md \
	docs/reference/service.md \
	docs/reference/sources.md \
	docs/reference/storage.md \
	docs/reference/telemetry.md \
	docs/reference/top.md \
	docs/reference/trace-format.md \
	docs/reference/triggers.md \
	docs/reference/unmodified-apps.md \
	docs/reference/uplink.md \
	docs/reference/vblank.md \
	docs/reference/vulkan.md

if WITH_MAN
nodist_man_MANS = docs/reference/judder.1 docs/reference/judder.conf.5 docs/reference/judderd.8
if WITH_HELPER
nodist_man_MANS += docs/reference/judder-helper.8
endif
if WITH_UPLINK
nodist_man_MANS += docs/reference/judder-uplink.8 docs/reference/judder-uplink.conf.5
endif
CLEANFILES += $(nodist_man_MANS)

docs/reference/%: docs/reference/%.scd
	@$(MKDIR_P) docs/reference
	$(AM_V_GEN)$(SCDOC) <$< >$@.tmp && mv $@.tmp $@
endif
