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

EXTRA_DIST += conf/judder.conf conf/uplink.conf
configs = judder.conf
if WITH_UPLINK
configs += uplink.conf
endif
configdir = $(DESTDIR)$(sysconfdir)/judder

# A config that is already there belongs to the user: neither rule touches it.
install-data-local:
	set -e; for name in $(configs); do \
		$(MKDIR_P) "$(configdir)/$$name.d"; \
		test -e "$(configdir)/$$name" || test -L "$(configdir)/$$name" || \
			$(INSTALL_DATA) $(srcdir)/conf/$$name "$(configdir)/$$name"; \
	done

uninstall-local:
	set -e; for name in $(configs); do \
		if cmp -s $(srcdir)/conf/$$name "$(configdir)/$$name"; then \
			rm "$(configdir)/$$name"; \
		fi; \
	done

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_config
TESTS += tests/unit/test_config
tests_unit_test_config_LDADD = libconfig.la libsources.la libmetrics.la libtrace.la $(unit_ldadd)
endif
