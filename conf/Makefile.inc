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
