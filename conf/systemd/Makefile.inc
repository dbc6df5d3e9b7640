EXTRA_DIST += \
	conf/systemd/judder.sysusers \
	conf/systemd/judderd.service.in conf/systemd/judderd.socket \
	conf/systemd/judder-helper.service.in conf/systemd/judder-helper.socket \
	conf/systemd/judder-uplink.service.in

if WITH_SYSTEMD
nodist_sysusers_DATA = conf/systemd/judder.conf
nodist_systemdsystemunit_DATA = conf/systemd/judderd.service conf/systemd/judderd.socket
if WITH_HELPER
nodist_systemdsystemunit_DATA += conf/systemd/judder-helper.service conf/systemd/judder-helper.socket
endif
if WITH_UPLINK
nodist_systemdsystemunit_DATA += conf/systemd/judder-uplink.service
endif
CLEANFILES += conf/systemd/judder.conf conf/systemd/judderd.service \
	conf/systemd/judder-helper.service conf/systemd/judder-uplink.service
endif

conf/systemd/judder.conf: conf/systemd/judder.sysusers
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)cat $< >$@

conf/systemd/%.service: conf/systemd/%.service.in Makefile
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)sed -e 's|@bindir[@]|$(bindir)|' -e 's|@pkglibexecdir[@]|$(pkglibexecdir)|' \
		$< >$@.tmp && mv $@.tmp $@
