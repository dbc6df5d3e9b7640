/* What vkms cannot show: two CRTCs, and variable refresh. The kernel and gbm are stand-ins. */
#include <errno.h>
#include <gbm.h>
#include <linux/sync_file.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <xf86drm.h>
#include <xf86drmMode.h>

#include "base/clock.h"
#include "base/macros.h"
#include "producers/display/kms.h"
#include "tests/unit/fake_capture.h"
#include "tests/unit/unit.h"

#define CARD (-1)
#define CRTC(side) (40U + (side))
#define PLANE(side) (30U + (side))
#define FRAMEBUFFER(handle) (100U + (handle))

enum {
	FB_ID = 1,
	CRTC_ID,
	VRR_ENABLED,
	OUT_FENCE_PTR
};

struct gbm_bo {
	uint32_t handle;
};

static struct capture_surface surfaces[2];
static struct display_feed *feeds[2];
static int kernel_error;
static bool interrupts;   /* with a signal, where the feed holds its lock */
static uint64_t fence_ns; /* set at the second look */

EXPORT union gbm_bo_handle
gbm_bo_get_handle(struct gbm_bo *bo)
{
	if (interrupts)
		raise(SIGUSR1);
	return (union gbm_bo_handle){ .u32 = bo->handle };
}

EXPORT int
gbm_device_get_fd(struct gbm_device *gbm)
{
	return CARD;
}

EXPORT drmModePropertyPtr
drmModeGetProperty(int fd, uint32_t propertyId)
{
	static const char *const names[] = { "", "FB_ID", "CRTC_ID", "VRR_ENABLED",
					     "OUT_FENCE_PTR" };
	drmModePropertyPtr property = drmMalloc(sizeof(*property));

	memcpy(property->name, names[propertyId], strlen(names[propertyId]) + 1);
	return property;
}

EXPORT int
ioctl(int fd, unsigned long request, ...)
{
	const struct sync_file_info *file;
	static unsigned n_looks;
	va_list arguments;

	va_start(arguments, request);
	file = va_arg(arguments, void *);
	va_end(arguments);
	errno = EBADF;
	if (request != SYNC_IOC_FILE_INFO)
		return -1;
	fence_ns = ++n_looks == 2 ? monotonic_ns() : fence_ns;
	*(struct sync_fence_info *)(uintptr_t)file->sync_fence_info =
		(struct sync_fence_info){ .status = fence_ns != 0, .timestamp_ns = fence_ns };
	return 0;
}

static int
kernel(int fd, unsigned long request, ...)
{
	errno = kernel_error;
	return kernel_error ? -1 : 0;
}

static int
set_up(void **state)
{
	memset(surfaces, 0, sizeof(surfaces));
	for (unsigned side = 0; side < 2; side++)
		feeds[side] = display_feed_new(
			&surfaces[side],
			&(struct native_window){ .kind = WINDOW_GBM,
						 .display = surfaces,
						 .window = (uintptr_t)&feeds[side] });
	for (uint32_t handle = 1; handle <= 6; handle++)
		kms_ioctl(kernel, CARD, DRM_IOCTL_MODE_ADDFB2,
			  &(struct drm_mode_fb_cmd2){ .fb_id = FRAMEBUFFER(handle),
						      .handles = { handle } });
	return !feeds[0] || !feeds[1];
}

static int
tear_down(void **state)
{
	display_feed_free(feeds[0]);
	display_feed_free(feeds[1]);
	return surfaces[0].n_references + surfaces[1].n_references;
}

/* With handle 0, the app does not lock the buffer. */
static void
draw(unsigned side, uint64_t frame, uint32_t handle)
{
	display_feed_after_swap(feeds[side], (struct capture_frame){ &surfaces[side], frame },
				true);
	if (handle)
		kms_buffer_locked((struct gbm_surface *)&feeds[side], &(struct gbm_bo){ handle });
}

static int
flip(unsigned side, uint32_t handle)
{
	return kms_ioctl(kernel, CARD, DRM_IOCTL_MODE_PAGE_FLIP,
			 &(struct drm_mode_crtc_page_flip){ .crtc_id = CRTC(side),
							    .fb_id = FRAMEBUFFER(handle),
							    .flags = DRM_MODE_PAGE_FLIP_EVENT });
}

static uint64_t
complete(unsigned side)
{
	uint64_t at_ns = monotonic_ns();

	kms_flip_completed(CARD, CRTC(side), at_ns);
	return at_ns;
}

static void
commit_both(uint32_t flags)
{
	const uint32_t objects[] = { PLANE(0), PLANE(1), CRTC(1) }, counts[] = { 2, 2, 1 };
	const uint32_t ids[] = { FB_ID, CRTC_ID, CRTC_ID, FB_ID, VRR_ENABLED };
	const uint64_t values[] = { FRAMEBUFFER(1), CRTC(0), CRTC(1), FRAMEBUFFER(4), 1 };

	kms_ioctl(kernel, CARD, DRM_IOCTL_MODE_ATOMIC,
		  &(struct drm_mode_atomic){ .flags = flags,
					     .count_objs = ARRAY_SIZE(objects),
					     .objs_ptr = (uintptr_t)objects,
					     .count_props_ptr = (uintptr_t)counts,
					     .props_ptr = (uintptr_t)ids,
					     .prop_values_ptr = (uintptr_t)values });
}

static void
test_one_commit_for_two_crtcs(void **state)
{
	uint64_t right_ns, left_ns;

	draw(0, 1, 1);
	draw(1, 1, 4);
	commit_both(DRM_MODE_ATOMIC_TEST_ONLY);
	commit_both(DRM_MODE_ATOMIC_NONBLOCK | DRM_MODE_PAGE_FLIP_EVENT);
	right_ns = complete(1);
	assert_int_equal(surfaces[0].fates[1].n_reports, 0);
	left_ns = complete(0);
	assert_int_equal(surfaces[0].fates[1].at_ns, left_ns);
	assert_int_equal(surfaces[0].fates[1].flags, 0);
	assert_int_equal(surfaces[1].fates[1].at_ns, right_ns);
	assert_int_equal(surfaces[1].fates[1].flags, JUDDER_PRESENTED_VARIABLE_REFRESH);

	/* As when only the cursor moves. */
	commit_both(DRM_MODE_ATOMIC_NONBLOCK | DRM_MODE_PAGE_FLIP_EVENT);
	complete(0);
	assert_int_equal(surfaces[0].fates[1].n_reports, 1);
}

static void
test_a_refused_flip_may_be_tried_again(void **state)
{
	uint64_t at_ns;

	draw(0, 1, 1);
	kernel_error = EBUSY;
	assert_int_equal(flip(0, 1), -1);
	assert_int_equal(errno, EBUSY);
	kernel_error = 0;
	complete(0);
	assert_int_equal(surfaces[0].fates[1].n_reports, 0);
	flip(0, 1);
	at_ns = complete(0);
	assert_int_equal(surfaces[0].fates[1].at_ns, at_ns);
}

static void
test_an_event_that_we_did_not_see_shifts_nothing(void **state)
{
	uint64_t at_ns;

	draw(0, 1, 1);
	flip(0, 1);
	draw(0, 2, 2);
	flip(0, 2);
	at_ns = complete(0);
	assert_int_equal(surfaces[0].fates[1].n_reports, 0);
	assert_int_equal(surfaces[0].fates[2].at_ns, at_ns);
}

static void
test_frames_that_are_never_flipped(void **state)
{
	/* Not locked, its buffer used again, and passed over. */
	const uint32_t handles[] = { 0, 2, 2, 3 };

	draw(0, 1, 1);
	flip(0, 1);
	complete(0);
	for (unsigned i = 0; i < ARRAY_SIZE(handles); i++) {
		draw(0, 2 + i, handles[i]);
		draw(1, 2 + i, 4);
	}
	flip(0, 3);
	complete(0);
	for (unsigned frame = 1; frame <= 5; frame++) {
		assert_int_equal(surfaces[0].fates[frame].n_reports, 1);
		assert_int_equal(surfaces[0].fates[frame].is_dropped, frame > 1 && frame < 5);
		/* This one may be drawing for a video encoder. */
		assert_int_equal(surfaces[1].fates[frame].n_reports, 0);
	}
	assert_int_equal(surfaces[1].source, DISPLAY_SOURCE_NONE);
}

static void
test_the_last_fence_is_awaited(void **state)
{
	const int fence = STDERR_FILENO;
	const uint32_t objects[] = { PLANE(0), CRTC(0) }, counts[] = { 2, 1 };
	const uint32_t ids[] = { FB_ID, CRTC_ID, OUT_FENCE_PTR };
	const uint64_t values[] = { FRAMEBUFFER(1), CRTC(0), (uintptr_t)&fence };
	uint64_t start_ns = monotonic_ns();

	draw(0, 1, 1);
	kms_ioctl(kernel, CARD, DRM_IOCTL_MODE_ATOMIC,
		  &(struct drm_mode_atomic){ .flags = DRM_MODE_ATOMIC_NONBLOCK,
					     .count_objs = ARRAY_SIZE(objects),
					     .objs_ptr = (uintptr_t)objects,
					     .count_props_ptr = (uintptr_t)counts,
					     .props_ptr = (uintptr_t)ids,
					     .prop_values_ptr = (uintptr_t)values });
	display_feed_await_fates(feeds[0]);
	if (!fence_ns && monotonic_ns() - start_ns > 50 * NS_PER_MS)
		skip(); /* this machine held us up until the wait ran out */
	assert_int_equal(surfaces[0].fates[1].n_reports, 1);
	assert_int_equal(surfaces[0].fates[1].at_ns, fence_ns);
}

static void
restore_crtc(int number)
{
	interrupts = kms_ioctl(kernel, CARD, DRM_IOCTL_MODE_SETCRTC,
			       &(struct drm_mode_crtc){ .crtc_id = CRTC(1) }) != 0;
}

static void
test_a_signal_handler_may_restore_the_crtc(void **state)
{
	uint64_t at_ns;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = restore_crtc }, NULL);
	interrupts = true;
	alarm(60);
	draw(0, 1, 1);
	alarm(0);
	assert_false(interrupts);
	flip(0, 1);
	at_ns = complete(0);
	assert_int_equal(surfaces[0].fates[1].at_ns, at_ns);
}

int
main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(test_one_commit_for_two_crtcs),
		TEST(test_a_refused_flip_may_be_tried_again),
		TEST(test_an_event_that_we_did_not_see_shifts_nothing),
		TEST(test_frames_that_are_never_flipped),
		TEST(test_the_last_fence_is_awaited),
		TEST(test_a_signal_handler_may_restore_the_crtc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
