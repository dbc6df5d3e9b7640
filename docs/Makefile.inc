man_sources = docs/judder.1.scd docs/judder.conf.5.scd docs/judderd.8.scd
EXTRA_DIST += $(man_sources) docs/judder-helper.8.scd docs/judder-uplink.8.scd \
	docs/judder-uplink.conf.5.scd
dist_doc_DATA = \
	docs/architecture.md \
	docs/bench.md \
	docs/causes.md \
	docs/compare.md \
	docs/converting.md \
	docs/dbus.md \
	docs/fleet.md \
	docs/gl.md docs/gl-gpu-time.md docs/unmodified-apps.md \
	docs/display-time.md \
	docs/gpu-clients.md \
	docs/gpu-counters.md \
	docs/helper.md \
	docs/html.md \
	docs/inputs.md \
	docs/installing.md \
	docs/instrumenting.md \
	docs/kernel-events.md \
	docs/metrics.md \
	docs/nvidia.md \
	docs/other-traces.md \
	docs/performance.md \
	docs/report-formats.md \
	docs/service.md \
	docs/sources.md \
	docs/storage.md \
	docs/telemetry.md \
	docs/top.md \
	docs/trace-format.md \
	docs/triggers.md \
	docs/uploads.md \
	docs/vblank.md \
	docs/vulkan.md

if WITH_MAN
nodist_man_MANS = $(man_sources:.scd=)
if WITH_HELPER
nodist_man_MANS += docs/judder-helper.8
endif
if WITH_UPLINK
nodist_man_MANS += docs/judder-uplink.8 docs/judder-uplink.conf.5
endif
CLEANFILES += $(nodist_man_MANS)

docs/%: docs/%.scd
	@$(MKDIR_P) docs
	$(AM_V_GEN)$(SCDOC) <$< >$@.tmp && mv $@.tmp $@
endif
