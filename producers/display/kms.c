/*
 * Page flips. A feed keeps its frames from their swap until their fate is known. A frame that was
 * never flipped is dropped once a newer one is shown, or has taken its buffer.
 *
 * One lock covers all feeds and the cards' tables. It is not held during the app's ioctl, so a flip
 * is noted before it is made: another thread may get its event at once.
 */
#include "producers/display/kms.h"

#include <drm.h>
#include <fcntl.h>
#include <linux/sync_file.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/macros.h"
#include "base/time_namespace.h"
#include "producers/display/feed_private.h"
#include "producers/display/kms_request.h"

#define MAX_FRAMES 16
/* A flip that tears, or that just makes its vblank, is stamped before it was asked for. */
#define MAX_EARLY_NS (100 * NS_PER_MS)

struct kms_frame {
	uint64_t number, swapped_ns;
	uint32_t handle; /* 0 until its buffer is locked */

	const void *request; /* while the ioctl that flips it runs */
	uint64_t flipped_ns; /* 0 until then */
	int fd, fence_fd;
	struct fd_identity fence_identity;
	struct kms_flip flip;
};

struct kms_feed {
	struct display_feed base;
	struct kms_feed *prev, *next;
	uintptr_t gbm_surface;
	dev_t card;
	bool has_shown;

	uint32_t crtc_id;
	unsigned n_output_changes; /* when `output` was read */
	struct kms_output output;

	size_t n_frames;
	struct kms_frame frames[MAX_FRAMES]; /* oldest first */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kms_feed *feeds;
static atomic_uint n_output_changes;
static atomic_uint n_frames; /* of all feeds; with none, the app's calls take no lock */

/* Apps restore their CRTC from signal handlers, which may interrupt us. */
static __thread volatile bool is_locking __attribute__((tls_model("initial-exec")));

static void
take_lock(void)
{
	is_locking = true;
	pthread_mutex_lock(&lock);
}

static void
drop_lock(void)
{
	pthread_mutex_unlock(&lock);
	is_locking = false;
}

static void
start_afresh_in_child(void)
{
	feeds = NULL;
	n_frames = 0;
	kms_forget_cards();
	pthread_mutex_init(&lock, NULL);
}

static __attribute__((constructor)) void
watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh_in_child);
}

static void
forget_frame(struct kms_feed *feed, size_t index)
{
	struct kms_frame *frame = &feed->frames[index];

	if (frame->fence_fd >= 0 && fd_is_still_ours(frame->fence_fd, frame->fence_identity))
		close(frame->fence_fd);
	memmove(frame, frame + 1, (--feed->n_frames - index) * sizeof(*frame));
	n_frames--;
}

/* Until a frame has been seen on the screen, the app's buffers may go there some other way. */
static void
give_up_frame(struct kms_feed *feed, size_t index)
{
	const struct kms_frame *frame = &feed->frames[index];

	if (feed->has_shown && !frame->flipped_ns)
		feed_report_dropped(&feed->base, frame->number, frame->swapped_ns);
	forget_frame(feed, index);
}

static void
update_output(struct kms_feed *feed, const struct kms_frame *frame)
{
	if (feed->crtc_id != frame->flip.crtc_id || feed->n_output_changes != n_output_changes) {
		feed->crtc_id = frame->flip.crtc_id;
		feed->n_output_changes = n_output_changes;
		feed->output = kms_read_output(frame->fd, feed->card, feed->crtc_id);
		capture_surface_set_output(feed->base.surface, feed->output.name);
	}
	if (frame->flip.sets_variable_refresh)
		feed->output.has_variable_refresh = frame->flip.has_variable_refresh;
}

/* Forgets the frame and those before it. */
static void
report_shown(struct kms_feed *feed, size_t index, uint64_t at_ns, uint32_t flags)
{
	const struct kms_frame *frame = &feed->frames[index];

	if (at_ns < frame->flipped_ns) {
		at_ns = frame->flipped_ns;
		flags |= JUDDER_PRESENTED_ESTIMATED;
	}
	if (feed->output.has_variable_refresh)
		flags |= JUDDER_PRESENTED_VARIABLE_REFRESH;
	feed_report_presented(&feed->base, DISPLAY_SOURCE_PAGE_FLIP, frame->number, at_ns,
			      feed->output.refresh_ns, flags);
	feed->has_shown = true;
	for (size_t i = 0; i <= index; i++)
		give_up_frame(feed, 0);
}

/* 0 unless it has signalled. */
static uint64_t
fence_time_ns(int fd)
{
	struct sync_fence_info fence = { 0 };
	struct sync_file_info file = { .num_fences = 1, .sync_fence_info = (uintptr_t)&fence };

	return ioctl(fd, SYNC_IOC_FILE_INFO, &file) == 0 && fence.status == 1
		       ? monotonic_from_host(fence.timestamp_ns)
		       : 0;
}

static void
collect_fences(struct kms_feed *feed)
{
	for (size_t i = 0; i < feed->n_frames;) {
		int fd = feed->frames[i].fence_fd;
		uint64_t at_ns = fd >= 0 ? fence_time_ns(fd) : 0;

		if (at_ns)
			report_shown(feed, i, at_ns, 0);
		i = at_ns ? 0 : i + 1;
	}
}

static void
after_swap(struct display_feed *base, uint64_t number, bool succeeded)
{
	struct kms_feed *feed = (struct kms_feed *)base;

	if (!succeeded)
		return;
	take_lock();
	collect_fences(feed);
	if (feed->n_frames && !feed->frames[feed->n_frames - 1].handle)
		give_up_frame(feed, feed->n_frames - 1);
	if (feed->n_frames == MAX_FRAMES)
		give_up_frame(feed, 0);
	feed->frames[feed->n_frames++] = (struct kms_frame){ .number = number,
							     .swapped_ns = base->last_swap_ns,
							     .fence_fd = -1 };
	n_frames++;
	drop_lock();
}

static void
give_buffer(struct kms_feed *feed, uint32_t handle)
{
	for (size_t i = feed->n_frames; i-- > 0;)
		if (feed->frames[i].handle == handle)
			give_up_frame(feed, i);
	if (feed->n_frames && !feed->frames[feed->n_frames - 1].handle)
		feed->frames[feed->n_frames - 1].handle = handle;
}

void
kms_buffer_locked(struct gbm_surface *surface, struct gbm_bo *buffer)
{
	int saved_errno = errno;
	struct kms_feed *feed;

	if (!n_frames || !buffer)
		return;
	take_lock();
	DL_SEARCH_SCALAR(feeds, feed, gbm_surface, (uintptr_t)surface);
	if (feed) {
		collect_fences(feed);
		give_buffer(feed, kms_handle_of(buffer));
	}
	drop_lock();
	errno = saved_errno;
}

static void
note_flip(struct kms_feed *feed, int fd, unsigned long request, const void *argument)
{
	for (struct kms_frame *frame = feed->frames; frame < feed->frames + feed->n_frames;
	     frame++) {
		struct kms_buffer buffer = { feed->card, frame->handle };

		if (frame->handle && !frame->flipped_ns &&
		    kms_request_find(fd, request, argument, buffer, &frame->flip)) {
			frame->request = argument;
			frame->fd = fd;
			frame->flipped_ns = monotonic_ns();
		}
	}
}

static void
follow_flip(struct kms_feed *feed, size_t index)
{
	struct kms_frame *frame = &feed->frames[index];

	update_output(feed, frame);
	if (frame->flip.completion == COMPLETION_FENCE) {
		frame->fence_fd = fcntl(*frame->flip.fence_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		frame->fence_identity = fd_identity_of(frame->fence_fd);
	} else if (frame->flip.completion == COMPLETION_ON_RETURN) {
		/* The thread may have come back a refresh late. */
		uint64_t at_ns = kms_last_vblank_ns(frame->fd, frame->flip.crtc_id);

		report_shown(feed, index, at_ns > frame->flipped_ns ? at_ns : monotonic_ns(),
			     JUDDER_PRESENTED_ESTIMATED);
	}
}

static void
finish_flip(struct kms_feed *feed, const void *argument, bool succeeded)
{
	for (size_t i = 0; i < feed->n_frames; i++) {
		if (feed->frames[i].request != argument)
			continue;
		feed->frames[i].request = NULL;
		if (succeeded) {
			follow_flip(feed, i);
			return;
		}
		feed->frames[i].flipped_ns = 0;
	}
}

static void
note_framebuffer(int fd, uint32_t id, uint32_t handle)
{
	take_lock();
	kms_add_framebuffer(fd, id, handle);
	drop_lock();
}

int
kms_ioctl(int (*real)(int, unsigned long, ...), int fd, unsigned long request, void *argument)
{
	const struct drm_mode_fb_cmd *added = argument;
	const struct drm_mode_fb_cmd2 *added2 = argument;
	int saved_errno = errno, r;
	struct kms_feed *feed;
	bool is_followed;

	if (is_locking)
		return real(fd, request, argument);
	is_followed = n_frames && kms_request_is_flip(request, argument);
	if (is_followed) {
		take_lock();
		DL_FOREACH (feeds, feed)
			note_flip(feed, fd, request, argument);
		drop_lock();
		errno = saved_errno;
	}
	r = real(fd, request, argument);
	saved_errno = errno;
	/* These are needed even while nothing is recorded, as they will not come again. */
	if (r == 0 && request == DRM_IOCTL_MODE_ADDFB)
		note_framebuffer(fd, added->fb_id, added->handle);
	else if (r == 0 && request == DRM_IOCTL_MODE_ADDFB2)
		note_framebuffer(fd, added2->fb_id, added2->handles[0]);
	else if (r == 0 && kms_request_changes_outputs(request, argument))
		n_output_changes++;
	if (is_followed) {
		take_lock();
		DL_FOREACH (feeds, feed)
			finish_flip(feed, argument, r == 0);
		drop_lock();
	}
	errno = saved_errno;
	return r;
}

/* The newest flip before the event, so that an event which we did not see shifts nothing. */
static void
complete_flip(struct kms_feed *feed, int fd, uint32_t crtc_id, uint64_t at_ns)
{
	size_t found = MAX_FRAMES;

	for (size_t i = 0; i < feed->n_frames; i++) {
		const struct kms_frame *frame = &feed->frames[i];

		if (frame->flipped_ns && frame->flip.completion == COMPLETION_EVENT &&
		    frame->fd == fd && frame->flip.crtc_id == crtc_id &&
		    frame->flipped_ns <= at_ns + (found == MAX_FRAMES ? MAX_EARLY_NS : 0))
			found = i;
	}
	if (found == MAX_FRAMES)
		return;
	if (feed->frames[found].request)
		update_output(feed, &feed->frames[found]);
	report_shown(feed, found, at_ns, 0);
}

void
kms_flip_completed(int fd, uint32_t crtc_id, uint64_t at_ns)
{
	int saved_errno = errno;
	struct kms_feed *feed;

	if (!n_frames || is_locking)
		return;
	take_lock();
	DL_FOREACH (feeds, feed)
		complete_flip(feed, fd, crtc_id, monotonic_from_host(at_ns));
	drop_lock();
	errno = saved_errno;
}

/* An event is the app's to read, and nothing else tells when that flip is done. */
static bool
expects_fates(struct display_feed *base)
{
	struct kms_feed *feed = (struct kms_feed *)base;
	bool has_fence = false;

	take_lock();
	collect_fences(feed);
	for (size_t i = 0; i < feed->n_frames; i++)
		has_fence |= feed->frames[i].fence_fd >= 0;
	drop_lock();
	return has_fence;
}

static void
close_feed(struct display_feed *base, bool is_abandoned)
{
	struct kms_feed *feed = (struct kms_feed *)base;

	/* Exit from a signal handler. */
	if (is_locking)
		return;
	take_lock();
	collect_fences(feed);
	while (feed->n_frames)
		forget_frame(feed, 0);
	DL_DELETE(feeds, feed);
	drop_lock();
	capture_surface_unref(base->surface);
	free(feed);
}

struct display_feed *
kms_feed_new(struct capture_surface *surface, const struct native_window *window)
{
	static const struct feed_type type = { .after_swap = after_swap,
					       .close = close_feed,
					       .expects_fates = expects_fates };
	struct kms_feed *feed;

	if (!window->display || !kms_find_libraries())
		return NULL;
	feed = calloc(1, sizeof(*feed));
	if (!feed)
		return NULL;
	feed_init(&feed->base, &type, surface);
	feed->gbm_surface = window->window;
	feed->card = kms_card_of_device(window->display);
	take_lock();
	DL_APPEND(feeds, feed);
	drop_lock();
	return &feed->base;
}
