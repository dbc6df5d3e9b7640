ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include $(top_builddir)/config.h -I$(top_srcdir) -I$(top_builddir) \
	-I$(top_builddir)/include \
	$(PROTOBUF_C_CFLAGS) $(LIBEVENT_CFLAGS) $(INIH_CFLAGS) $(YAJL_CFLAGS) $(ZLIB_CFLAGS) \
	$(SYSTEMD_CFLAGS) $(LIBDRM_CFLAGS) $(VULKAN_CFLAGS) $(CMOCKA_CFLAGS) \
	$(WAYLAND_CFLAGS) $(XCB_CFLAGS) $(KMS_CFLAGS) $(TRACEFS_CFLAGS) $(UPLINK_CFLAGS) \
	-DSYSCONFDIR='"$(sysconfdir)"' -DBINDIR='"$(bindir)"' -DPKGLIBDIR='"$(pkglibdir)"' \
	-DDATADIR='"$(datadir)"'
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -ffunction-sections -fdata-sections \
	$(WARNING_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed -Wl,--gc-sections

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
pkglib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
noinst_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md bootstrap .ci/run .clang-format .clang-tidy .flake8
TESTS =

include base/Makefile.inc
include ipc/Makefile.inc
include trace/Makefile.inc
include trace/ring/Makefile.inc
include metrics/Makefile.inc
include producers/libjudder/Makefile.inc
include producers/capture/Makefile.inc
include producers/display/Makefile.inc
include producers/fence/Makefile.inc
include producers/gl/Makefile.inc
include producers/vulkan/Makefile.inc
include producers/bench/Makefile.inc
include producers/examples/Makefile.inc
include daemon/sources/Makefile.inc
include daemon/program/Makefile.inc
include daemon/Makefile.inc
include daemon/helper/Makefile.inc
include daemon/bus/Makefile.inc
include daemon/live/Makefile.inc
include daemon/recovery/Makefile.inc
include daemon/service/Makefile.inc
include daemon/store/Makefile.inc
include daemon/telemetry/Makefile.inc
include daemon/top/Makefile.inc
include daemon/triggers/Makefile.inc
include daemon/uplink/Makefile.inc
include cli/Makefile.inc
include cli/html/Makefile.inc
include cli/top/Makefile.inc
include conf/Makefile.inc
include conf/dbus/Makefile.inc
include conf/systemd/Makefile.inc
include docs/Makefile.inc
include packaging/Makefile.inc
include tests/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/vm/Makefile.inc
include tests/perf/Makefile.inc
include tests/soak/Makefile.inc

# `make tidy` runs clang-tidy on every C file in the checkout, side by side under -j. Kernel modules
# need the kernel's headers and flags, so vm-run builds them with -Werror instead.
tidy_sources = $(shell git -C $(top_srcdir) ls-files '*.c' ':!tests/vm/modules')
# How many states the analyzer explores from each function. This is its default.
tidy_max_nodes = 225000

.PHONY: tidy
tidy: $(BUILT_SOURCES)
	@test -n "$(tidy_sources)" || { echo "make tidy needs a git checkout" >&2; exit 1; }
	@$(MAKE) $(AM_MAKEFLAGS) $(tidy_sources:=.tidy)

%.c.tidy: %.c
	@echo "  TIDY     $*.c"
	@clang-tidy --quiet $< -- -std=gnu11 $(DEFS) $(AM_CPPFLAGS) $(GL_HEADERS_CFLAGS) \
		$(BENCH_CFLAGS) $(LTTNG_UST_CFLAGS) $(WARNING_CFLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(tidy_max_nodes)
