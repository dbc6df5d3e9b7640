man_sources = docs/judder.1.scd docs/judder.conf.5.scd docs/judderd.8.scd
EXTRA_DIST += $(man_sources) $(wildcard $(srcdir)/docs/*.md)

if WITH_MAN
nodist_man_MANS = $(man_sources:.scd=)
CLEANFILES += $(nodist_man_MANS)

docs/%: docs/%.scd
	@$(MKDIR_P) docs
	$(AM_V_GEN)$(SCDOC) <$< >$@.tmp && mv $@.tmp $@
endif
