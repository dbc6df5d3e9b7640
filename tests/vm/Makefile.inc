EXTRA_DIST += tests/vm/vm-run tests/vm/conftest.py tests/vm/guest.py tests/vm/test_presented.py \
	tests/vm/test_vblank.py
EXTRA_DIST += tests/vm/guest_display.py tests/vm/test_display_life.py \
	tests/vm/modules/test_display/test_display.c tests/vm/modules/test_sleep/test_sleep.c
EXTRA_DIST += tests/vm/guest_kernel.py tests/vm/test_kernel_events.py \
	tests/vm/modules/test_jobs tests/vm/modules/test_jobs_6_17
EXTRA_DIST += tests/vm/guest_service.py tests/vm/test_packaged_service.py

if WITH_VBLANK
check_PROGRAMS += tests/display_app
tests_display_app_SOURCES = tests/integration/programs/display_app.c
tests_display_app_LDADD = libjudder.la $(LIBDRM_LIBS)
tests_display_app_LDFLAGS = $(helper_ldflags)
endif
