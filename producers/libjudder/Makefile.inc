lib_LTLIBRARIES += libjudder.la
include_HEADERS = producers/libjudder/judder.h
pkgconfig_DATA = producers/libjudder/judder.pc

libjudder_la_SOURCES = \
	producers/libjudder/descriptors.c producers/libjudder/descriptors.h \
	producers/libjudder/driver_wait.c producers/libjudder/driver_wait.h \
	producers/libjudder/events.c producers/libjudder/events.h \
	producers/libjudder/frames.c \
	producers/libjudder/lead.c producers/libjudder/lead.h \
	producers/libjudder/lifecycle.c producers/libjudder/lifecycle.h \
	producers/libjudder/link.c producers/libjudder/link.h \
	producers/libjudder/lock.c producers/libjudder/lock.h \
	producers/libjudder/names.c producers/libjudder/names.h \
	producers/libjudder/payload.h \
	producers/libjudder/private.h \
	producers/libjudder/rendering.c producers/libjudder/rendering.h \
	producers/libjudder/run_queue.c producers/libjudder/run_queue.h \
	producers/libjudder/thread_clocks.c producers/libjudder/thread_clocks.h \
	producers/libjudder/socket_watch.c producers/libjudder/socket_watch.h \
	producers/libjudder/watcher.c producers/libjudder/watcher.h \
	producers/libjudder/writer.c producers/libjudder/writer.h
libjudder_la_LIBADD = libipc.la libbase.la
libjudder_la_CFLAGS = $(AM_CFLAGS) -fno-semantic-interposition
# nodelete: its thread, fork handlers and thread destructors must outlive a dlclose.
libjudder_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1:0:0 -Wl,-z,nodelete -Wl,--no-undefined \
	-Wl,--version-script=$(top_srcdir)/producers/libjudder/libjudder.sym
EXTRA_libjudder_la_DEPENDENCIES = producers/libjudder/libjudder.sym
EXTRA_DIST += producers/libjudder/libjudder.sym

check_PROGRAMS += tests/integration/programs/tracer tests/integration/programs/plugin_host
tests_integration_programs_tracer_SOURCES = \
	tests/integration/programs/tracer.c tests/integration/programs/tracer.h \
	tests/integration/programs/tracer_async.c \
	tests/integration/programs/tracer_events.c \
	tests/integration/programs/tracer_frames.c \
	tests/integration/programs/tracer_process.c \
	tests/integration/programs/tracer_threads.c
tests_integration_programs_tracer_LDADD = libjudder.la
tests_integration_programs_tracer_LDFLAGS = $(helper_ldflags)

check_PROGRAMS += tests/integration/programs/released_app
tests_integration_programs_released_app_LDADD = libjudder.la
tests_integration_programs_released_app_LDFLAGS = $(helper_ldflags)

check_LTLIBRARIES += tests/integration/programs/plugin.la
tests_integration_programs_plugin_la_LIBADD = libjudder.la
# Without an -rpath, libtool makes no shared object.
tests_integration_programs_plugin_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -rpath /nowhere
