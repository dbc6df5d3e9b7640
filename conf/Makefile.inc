# Link libsources.la, libmetrics.la, libipc.la and libbase.la after it.
noinst_LTLIBRARIES += libconfig.la
libconfig_la_SOURCES = \
	daemon/live/condition.c daemon/live/condition.h \
	daemon/telemetry/config.c daemon/telemetry/config.h \
	daemon/config_keys.c daemon/config_loader.h \
	daemon/config.c daemon/config.h \
	daemon/config_print.c
libconfig_la_LIBADD = libconfig-reader.la

noinst_LTLIBRARIES += libconfig-reader.la
libconfig_reader_la_SOURCES = \
	daemon/config_file.c daemon/config_file.h \
	daemon/config_sections.c daemon/config_sections.h
libconfig_reader_la_LIBADD = $(INIH_LIBS)

EXTRA_DIST += conf/judder.conf
installed_config = $(DESTDIR)$(sysconfdir)/judder/judder.conf

# A config that is already there belongs to the user: neither rule touches it.
install-data-local:
	$(MKDIR_P) "$(installed_config).d"
	test -e "$(installed_config)" || test -L "$(installed_config)" || \
		$(INSTALL_DATA) $(srcdir)/conf/judder.conf "$(installed_config)"

uninstall-local:
	if cmp -s $(srcdir)/conf/judder.conf "$(installed_config)"; then rm "$(installed_config)"; fi

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_config
TESTS += tests/unit/test_config
tests_unit_test_config_LDADD = libconfig.la libsources.la libmetrics.la libtrace.la $(unit_ldadd)
endif
