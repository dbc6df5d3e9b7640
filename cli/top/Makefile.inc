judder_SOURCES += \
	cli/top/gpus.c cli/top/gpus.h \
	cli/top/json.c cli/top/json.h \
	cli/top/link.c cli/top/link.h \
	cli/top/machine_tables.c \
	cli/top/model.c cli/top/model.h \
	cli/top/page.c cli/top/page.h \
	cli/top/pen.c cli/top/pen.h \
	cli/top/saving.c cli/top/saving.h \
	cli/top/screen.h \
	cli/top/sections.h \
	cli/top/stream.c cli/top/stream.h \
	cli/top/surface_table.c \
	cli/top/table.c cli/top/table.h \
	cli/top/top.c \
	cli/top/waiting.c cli/top/waiting.h

if WITH_NCURSES
# A library, since ncurses's flags choose the C library's features and are not for other files.
noinst_LTLIBRARIES += libscreen.la
libscreen_la_SOURCES = cli/top/screen.c
libscreen_la_CPPFLAGS = $(AM_CPPFLAGS) $(NCURSES_CFLAGS)
libscreen_la_LIBADD = $(NCURSES_LIBS)
judder_LDADD += libscreen.la
endif

check_PROGRAMS += tests/integration/programs/surfaces_app
tests_integration_programs_surfaces_app_LDADD = libjudder.la
tests_integration_programs_surfaces_app_LDFLAGS = $(helper_ldflags)
