AC_PREREQ([2.69])
AC_INIT([judder], [0.1.0])
AC_CONFIG_SRCDIR([producers/libjudder/judder.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar dist-xz no-dist-gzip -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

dnl JUDDER_NEED(VARIABLE, MODULE, DEBIAN_PACKAGE, [OTHER_WAY_OUT])
AC_DEFUN([JUDDER_NEED], [PKG_CHECK_MODULES([$1], [$2], [],
	[AC_MSG_ERROR([$2 was not found: install $3$4])])])

dnl JUDDER_OPTION(NAME, CONDITIONAL, DESCRIPTION, CHECKS): a part that is on unless disabled.
AC_DEFUN([JUDDER_OPTION], [
	AC_ARG_ENABLE([$1], [AS_HELP_STRING([--disable-$1], [leave out $3])], [], [enable_$1=yes])
	AS_IF([test "x$enable_$1" != xno], [$4
		AC_DEFINE([$2], [1], [Build $3])])
	AM_CONDITIONAL([$2], [test "x$enable_$1" != xno])])

dnl JUDDER_DIRECTORY(VARIABLE, DEFAULT, CONTENTS): where some of another program's files go.
AC_DEFUN([JUDDER_DIRECTORY], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=DIR], [where $3 go @<:@PREFIX/$2@:>@])], [],
		[with_$1='${prefix}/$2'])
	AS_CASE([$with_$1], [yes|no], [AC_MSG_ERROR([--with-$1 needs a directory])])
	AC_SUBST([$1], [$with_$1])])
JUDDER_DIRECTORY([systemdsystemunitdir], [lib/systemd/system], [systemd's units])
JUDDER_DIRECTORY([sysusersdir], [lib/sysusers.d], [the system users])
JUDDER_DIRECTORY([dbuspolicydir], [share/dbus-1/system.d], [the system bus's policies])
JUDDER_DIRECTORY([dbusservicedir], [share/dbus-1/system-services], [the system bus's services])
JUDDER_DIRECTORY([bashcompletiondir], [share/bash-completion/completions], [bash's completions])

dnl The shim has a dlsym of its own, and finds the C library's by its version. That differs between
dnl architectures, and later releases keep it.
AC_DEFUN([JUDDER_DLSYM_VERSION], [
	AC_SEARCH_LIBS([dlvsym], [dl])
	AC_CACHE_CHECK([for the version of dlsym], [judder_cv_dlsym_version],
		[AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <dlfcn.h>], [return !dlsym(0, "main");])],
			[judder_cv_dlsym_version=$($OBJDUMP -T conftest$EXEEXT |
				sed -n 's/.*\(GLIBC_[[0-9.]]*\).* dlsym$/\1/p')])])
	AS_IF([test -z "$judder_cv_dlsym_version"],
		[AC_MSG_ERROR([the GL shim needs the GNU C library: pass --disable-gl])])
	AC_DEFINE_UNQUOTED([DLSYM_VERSION], ["$judder_cv_dlsym_version"], [The version of dlsym])])

JUDDER_NEED([PROTOBUF_C], [libprotobuf-c], [libprotobuf-c-dev])
JUDDER_NEED([LIBEVENT], [libevent_core], [libevent-dev])
JUDDER_NEED([INIH], [inih], [libinih-dev])
JUDDER_NEED([YAJL], [yajl], [libyajl-dev])
JUDDER_NEED([ZLIB], [zlib], [zlib1g-dev])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash.h was not found: install uthash-dev])])
AC_CHECK_LIB([csv], [csv_parse], [AC_SUBST([CSV_LIBS], [-lcsv])],
	[AC_MSG_ERROR([libcsv was not found: install libcsv-dev])])
AC_PATH_PROG([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c was not found: install protobuf-c-compiler])])

JUDDER_OPTION([systemd], [WITH_SYSTEMD], [what needs libsystemd, D-Bus included],
	[JUDDER_NEED([SYSTEMD], [libsystemd], [libsystemd-dev], [, or pass --disable-systemd])])
JUDDER_OPTION([vblank], [WITH_VBLANK], [the vblank source],
	[JUDDER_NEED([LIBDRM], [libdrm], [libdrm-dev], [, or pass --disable-vblank])])
JUDDER_OPTION([fdinfo], [WITH_FDINFO], [the per-client GPU usage source], [])
JUDDER_OPTION([sysfs], [WITH_SYSFS], [the GPU counter source], [])
JUDDER_OPTION([nvml], [WITH_NVML], [the source for NVIDIA's driver],
	[AC_SEARCH_LIBS([dlopen], [dl])])
JUDDER_OPTION([tracefs], [WITH_TRACEFS], [the source of kernel events],
	[JUDDER_NEED([TRACEFS], [libtracefs >= 1.6 libtraceevent >= 1.7],
		[libtracefs-dev libtraceevent-dev], [, or pass --disable-tracefs])
	AC_SEARCH_LIBS([dlopen], [dl])])
JUDDER_OPTION([helper], [WITH_HELPER], [the privileged helper], [])
JUDDER_OPTION([uplink], [WITH_UPLINK], [judder-uplink],
	[JUDDER_NEED([UPLINK], [libcurl >= 7.87 libevent_extra snappy],
		[libcurl4-openssl-dev libevent-dev libsnappy-dev], [, or pass --disable-uplink])])
JUDDER_OPTION([gl], [WITH_GL], [the GL shim],
	[JUDDER_NEED([GL_HEADERS], [egl gl x11], [libegl-dev libgl-dev libx11-dev],
		[, or pass --disable-gl])
	JUDDER_DLSYM_VERSION])
JUDDER_OPTION([vulkan], [WITH_VULKAN], [the Vulkan layer],
	[JUDDER_NEED([VULKAN], [vulkan >= 1.3], [libvulkan-dev], [, or pass --disable-vulkan])])
JUDDER_OPTION([wayland], [WITH_WAYLAND], [display time on Wayland],
	[JUDDER_NEED([WAYLAND],
		[wayland-client wayland-egl wayland-server wayland-protocols],
		[libwayland-dev wayland-protocols], [, or pass --disable-wayland])
	dnl In a cross build, pkg-config would name the target's scanner.
	AC_PATH_PROG([WAYLAND_SCANNER], [wayland-scanner])
	AS_IF([test -z "$WAYLAND_SCANNER"],
		[AC_MSG_ERROR([wayland-scanner was not found: install libwayland-bin, or pass --disable-wayland])])
	PKG_CHECK_VAR([WAYLAND_PROTOCOLS_DIR], [wayland-protocols], [pkgdatadir])])
JUDDER_OPTION([xcb], [WITH_XCB], [display time on X11],
	[JUDDER_NEED([XCB], [x11 xcb xcb-present], [libx11-dev libxcb-present-dev],
		[, or pass --disable-xcb])])
JUDDER_OPTION([kms], [WITH_KMS], [display time from page flips],
	[JUDDER_NEED([KMS], [gbm libdrm >= 2.4.112], [libdrm-dev libgbm-dev],
		[, or pass --disable-kms])])
JUDDER_OPTION([bench], [WITH_BENCH], [the runner of judder bench],
	[JUDDER_NEED([BENCH], [egl glesv2 gbm libpng], [libegl-dev libgles-dev libgbm-dev libpng-dev],
		[, or pass --disable-bench])
	AC_SEARCH_LIBS([dlopen], [dl])])
AM_CONDITIONAL([WITH_FENCE], [test "x$enable_gl" != xno || test "x$enable_bench" != xno])
JUDDER_OPTION([ncurses], [WITH_NCURSES], [the full screen of judder top],
	[JUDDER_NEED([NCURSES], [ncursesw], [libncurses-dev], [, or pass --disable-ncurses])])
AC_ARG_VAR([DYGRAPHS], [the path of dygraph.min.js, which HTML pages embed])
AC_ARG_VAR([DYGRAPHS_LICENCE], [the path of its licence, which they must carry with it])
JUDDER_OPTION([html], [WITH_HTML], [reports as HTML pages],
	[: "${DYGRAPHS:=/usr/share/javascript/dygraphs/dygraph.min.js}"
	: "${DYGRAPHS_LICENCE:=/usr/share/doc/libjs-dygraphs/copyright}"
	for file in "$DYGRAPHS" "$DYGRAPHS_LICENCE"; do
		AS_IF([test ! -r "$file"], [AC_MSG_ERROR([$file was not found: install libjs-dygraphs, set DYGRAPHS and DYGRAPHS_LICENCE, or pass --disable-html])])
	done])
JUDDER_OPTION([man], [WITH_MAN], [the man pages],
	[AC_PATH_PROG([SCDOC], [scdoc])
	AS_IF([test -z "$SCDOC"],
		[AC_MSG_ERROR([scdoc was not found: install scdoc, or pass --disable-man])])])

dnl Only `make check` and `make bench` need these, and they say so when one is missing.
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
PKG_CHECK_MODULES([LTTNG_UST], [lttng-ust], [have_lttng=yes], [have_lttng=no])
AM_CONDITIONAL([HAVE_LTTNG], [test "$have_lttng" = yes])
PKG_CHECK_MODULES([SDL], [sdl2], [have_sdl=yes], [have_sdl=no])
AM_CONDITIONAL([HAVE_SDL], [test "$have_sdl" = yes])
PKG_CHECK_MODULES([EPOXY], [epoxy wayland-client wayland-egl], [have_epoxy=yes], [have_epoxy=no])
AM_CONDITIONAL([HAVE_EPOXY], [test "$have_epoxy" = yes])
AC_PATH_PROG([GLSLANG], [glslangValidator])
PKG_CHECK_MODULES([VULKAN_APP], [vulkan xcb], [have_vulkan_app=$GLSLANG], [have_vulkan_app=])
AM_CONDITIONAL([HAVE_VULKAN_APP], [test -n "$have_vulkan_app"])
AC_PATH_PROGS([PYTEST], [pytest-3 pytest])

WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wpointer-arith -Wwrite-strings"
WARNING_CFLAGS="$WARNING_CFLAGS -Wmissing-prototypes -Wstrict-prototypes -Wno-unused-parameter"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AC_ARG_ENABLE([fuzzers], [AS_HELP_STRING([--enable-fuzzers], [build for make fuzz, with CC=clang])])
AM_CONDITIONAL([ENABLE_FUZZERS], [test "x$enable_fuzzers" = xyes])
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers@<:@=thread@:>@],
	[build with ASan and UBSan, or with ThreadSanitizer])], [], [enable_sanitizers=no])
dnl gcc warns of each fence, which TSan does not model. Its TSan cannot start where the kernel
dnl randomises more than 28 bits of an address, as Ubuntu's does, and a container may forbid the cure.
AS_CASE([$enable_sanitizers],
	[no], [],
	[yes], [SANITIZER_FLAGS="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-omit-frame-pointer"],
	[thread], [SANITIZER_FLAGS="-fsanitize=thread -Wno-tsan"
		AS_IF([setarch -R true 2>/dev/null], [SANITIZER_WRAPPER="setarch -R"],
			[AC_MSG_WARN([setarch -R fails, so ThreadSanitizer needs vm.mmap_rnd_bits <= 28])])],
	[AC_MSG_ERROR([--enable-sanitizers takes thread or no value, and not $enable_sanitizers])])
AC_SUBST([SANITIZER_WRAPPER])
AS_IF([test "x$enable_fuzzers" = xyes],
	[SANITIZER_FLAGS="-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
	SANITIZER_FLAGS="$SANITIZER_FLAGS -fno-omit-frame-pointer"
	plain_cflags=$CFLAGS CFLAGS="$CFLAGS -fsanitize=fuzzer"
	AC_LINK_IFELSE([AC_LANG_SOURCE([int LLVMFuzzerTestOneInput(void) { return 0; }])], [],
		[AC_MSG_ERROR([libFuzzer was not found: install clang and libclang-rt-dev, and pass CC=clang])])
	CFLAGS=$plain_cflags])
AC_SUBST([SANITIZER_FLAGS])

dnl Paths and flags reach the compiler on its command line, where make does not see them change.
options_checksum=$(echo "$prefix $bindir $libdir $datadir $sysconfdir $CFLAGS $SANITIZER_FLAGS" | cksum)
AC_DEFINE_UNQUOTED([OPTIONS_CHECKSUM], ["$options_checksum"], [Makes new options rebuild everything])

dnl <judder.h> gets a folder to itself, so that its neighbours cannot hide a system header.
AC_CONFIG_LINKS([include/judder.h:producers/libjudder/judder.h])
AC_CONFIG_FILES([Makefile producers/libjudder/judder.pc])
AC_OUTPUT
