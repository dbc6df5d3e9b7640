if WITH_GL
pkglib_LTLIBRARIES += libjudder-gl.la
libjudder_gl_la_SOURCES = \
	producers/gl/contexts.c producers/gl/contexts.h \
	producers/gl/dlsym.c \
	producers/gl/drawables.c producers/gl/drawables.h \
	producers/gl/draws.c \
	producers/gl/egl.c \
	producers/gl/frames.c producers/gl/frames.h \
	producers/gl/glx.c \
	producers/gl/gpu_timer.c producers/gl/gpu_timer.h \
	producers/gl/platforms.c producers/gl/platforms.h \
	producers/gl/query_timer.c producers/gl/query_timer.h \
	producers/gl/real.c producers/gl/real.h \
	producers/gl/stamps.c producers/gl/stamps.h \
	producers/gl/timed_calls.c \
	producers/gl/timer_calls.c producers/gl/timer_calls.h \
	producers/gl/windows.c \
	producers/gl/wrap.c producers/gl/wrap.h
if WITH_KMS
libjudder_gl_la_SOURCES += producers/gl/kms.c
endif
libjudder_gl_la_CPPFLAGS = $(AM_CPPFLAGS) $(GL_HEADERS_CFLAGS)
libjudder_gl_la_LIBADD = libfence.la $(capture_libs) libjudder.la
# -Bsymbolic-functions: a wrapper's address is ours, not that of a shim preloaded before us.
# $ORIGIN/..: libjudder is found in any prefix, wherever that has been moved.
libjudder_gl_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-Bsymbolic-functions \
	-Wl,-rpath,'$$ORIGIN/..'

check_PROGRAMS += tests/gl_gpu_app
tests_gl_gpu_app_SOURCES = tests/integration/programs/gl_gpu_app.c
tests_gl_gpu_app_CPPFLAGS = $(libjudder_gl_la_CPPFLAGS)
tests_gl_gpu_app_LDADD = $(GL_HEADERS_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_query_timer
TESTS += tests/unit/test_query_timer
tests_unit_test_query_timer_SOURCES = tests/unit/test_query_timer.c producers/gl/query_timer.c \
	producers/gl/stamps.c
tests_unit_test_query_timer_CPPFLAGS = $(libjudder_gl_la_CPPFLAGS)
tests_unit_test_query_timer_LDADD = $(unit_ldadd)
endif

check_PROGRAMS += tests/gl_app tests/no_gl tests/run_plugin
tests_gl_app_SOURCES = tests/integration/programs/gl_app.c \
	tests/integration/programs/gl_window.c tests/integration/programs/gl_window.h
tests_gl_app_CPPFLAGS = $(libjudder_gl_la_CPPFLAGS)
tests_gl_app_LDADD = $(GL_HEADERS_LIBS)
tests_no_gl_SOURCES = tests/integration/programs/no_gl.c tests/integration/programs/require.h
tests_no_gl_CPPFLAGS = $(libjudder_gl_la_CPPFLAGS)
tests_run_plugin_SOURCES = tests/integration/programs/run_plugin.c

check_PROGRAMS += tests/egl_users
tests_egl_users_SOURCES = tests/integration/programs/egl_users.c
tests_egl_users_CPPFLAGS = $(libjudder_gl_la_CPPFLAGS)

if HAVE_SDL
check_PROGRAMS += tests/gl_sdl
tests_gl_sdl_SOURCES = tests/integration/programs/gl_sdl.c
tests_gl_sdl_CPPFLAGS = $(libjudder_gl_la_CPPFLAGS) $(SDL_CFLAGS)
tests_gl_sdl_LDADD = $(SDL_LIBS)
endif

if HAVE_EPOXY
check_PROGRAMS += tests/gl_wayland
tests_gl_wayland_SOURCES = tests/integration/programs/gl_wayland.c
tests_gl_wayland_CPPFLAGS = $(libjudder_gl_la_CPPFLAGS) $(EPOXY_CFLAGS)
tests_gl_wayland_LDADD = $(EPOXY_LIBS)
endif

# Without -rpath, libtool would make archives of them.
check_LTLIBRARIES += tests/gl_plugin.la tests/gl_layer.la
tests_gl_plugin_la_SOURCES = $(tests_gl_app_SOURCES)
tests_gl_plugin_la_CPPFLAGS = $(libjudder_gl_la_CPPFLAGS)
tests_gl_plugin_la_LIBADD = $(GL_HEADERS_LIBS)
tests_gl_plugin_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -rpath /nowhere
tests_gl_layer_la_SOURCES = tests/integration/programs/gl_layer.c
tests_gl_layer_la_CPPFLAGS = $(libjudder_gl_la_CPPFLAGS)
tests_gl_layer_la_LDFLAGS = $(tests_gl_plugin_la_LDFLAGS)
endif
