// SPDX-License-Identifier: GPL-2.0
/*
 * Virtual cards with what vkms lacks: two CRTCs, three DisplayPort connectors that can be cloned,
 * variable refresh on the first connector, unbinding and system sleep. Nothing is displayed.
 *
 * As in hardware, a CRTC that is on keeps scanning and counting while its interrupt is off, and the
 * interrupt goes off at the first vblank that nobody wants.
 */
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/platform_device.h>

#include <drm/drm_atomic.h>
#include <drm/drm_atomic_helper.h>
#include <drm/drm_drv.h>
#include <drm/drm_edid.h>
#include <drm/drm_fourcc.h>
#include <drm/drm_gem_framebuffer_helper.h>
#include <drm/drm_gem_shmem_helper.h>
#include <drm/drm_ioctl.h>
#include <drm/drm_managed.h>
#include <drm/drm_probe_helper.h>
#include <drm/drm_vblank.h>

#define N_CARDS 2
#define N_CRTCS 2
#define N_OUTPUTS 3

struct scanner {
	struct drm_crtc crtc;
	struct drm_plane plane;
	struct hrtimer timer;
	u64 period_ns;
	bool is_variable, interrupts;
	seqlock_t lock; /* for the two below */
	u32 count;
	ktime_t last_vblank;
};

struct card {
	struct drm_device drm;
	struct scanner scanners[N_CRTCS];
	struct drm_encoder encoders[N_OUTPUTS];
	struct drm_connector connectors[N_OUTPUTS];
};

#define scanner_of(pointer) container_of(pointer, struct scanner, crtc)

/* A variable refresh takes 1, 1.75 and 2.5 periods in turn. */
static u64
next_interval_ns(const struct scanner *scanner)
{
	u64 quarters = 4 + (READ_ONCE(scanner->is_variable) ? scanner->count % 3 * 3 : 0);

	return scanner->period_ns * quarters / 4;
}

/* An emulated machine can be so late that several vblanks share an interrupt. */
static enum hrtimer_restart
on_vblank(struct hrtimer *timer)
{
	struct scanner *scanner = container_of(timer, struct scanner, timer);

	write_seqlock(&scanner->lock);
	do {
		scanner->count++;
		scanner->last_vblank = hrtimer_get_expires(timer);
		hrtimer_add_expires_ns(timer, next_interval_ns(scanner));
	} while (ktime_before(hrtimer_get_expires(timer), ktime_get()));
	write_sequnlock(&scanner->lock);
	if (READ_ONCE(scanner->interrupts))
		drm_crtc_handle_vblank(&scanner->crtc);
	return HRTIMER_RESTART;
}

static int
enable_vblank(struct drm_crtc *crtc)
{
	WRITE_ONCE(scanner_of(crtc)->interrupts, true);
	return 0;
}

static void
disable_vblank(struct drm_crtc *crtc)
{
	WRITE_ONCE(scanner_of(crtc)->interrupts, false);
}

static u32
get_vblank_counter(struct drm_crtc *crtc)
{
	return READ_ONCE(scanner_of(crtc)->count);
}

static bool
get_vblank_timestamp(struct drm_crtc *crtc, int *max_error, ktime_t *time, bool in_interrupt)
{
	struct scanner *scanner = scanner_of(crtc);
	unsigned int version;

	do {
		version = read_seqbegin(&scanner->lock);
		*time = scanner->last_vblank;
	} while (read_seqretry(&scanner->lock, version));
	return true;
}

static void
crtc_enable(struct drm_crtc *crtc, struct drm_atomic_state *state)
{
	const struct drm_display_mode *mode = &crtc->state->adjusted_mode;
	struct scanner *scanner = scanner_of(crtc);

	scanner->period_ns = (u64)mode->htotal * mode->vtotal * NSEC_PER_MSEC / mode->clock;
	scanner->last_vblank = ktime_get();
	hrtimer_start(&scanner->timer, scanner->last_vblank + scanner->period_ns, HRTIMER_MODE_ABS);
	drm_crtc_vblank_on(crtc);
}

static void
crtc_disable(struct drm_crtc *crtc, struct drm_atomic_state *state)
{
	drm_crtc_vblank_off(crtc);
	hrtimer_cancel(&scanner_of(crtc)->timer);
}

static void
crtc_flush(struct drm_crtc *crtc, struct drm_atomic_state *state)
{
	struct drm_pending_vblank_event *event = crtc->state->event;

	WRITE_ONCE(scanner_of(crtc)->is_variable,
		   crtc->state->vrr_enabled && (crtc->state->connector_mask & BIT(0)));
	if (!event)
		return;
	crtc->state->event = NULL;
	guard(spinlock_irq)(&crtc->dev->event_lock);
	if (drm_crtc_vblank_get(crtc) == 0)
		drm_crtc_arm_vblank_event(crtc, event);
	else
		drm_crtc_send_vblank_event(crtc, event);
}

static const struct drm_crtc_funcs crtc_funcs = {
	.reset = drm_atomic_helper_crtc_reset,
	.destroy = drm_crtc_cleanup,
	.set_config = drm_atomic_helper_set_config,
	.page_flip = drm_atomic_helper_page_flip,
	.atomic_duplicate_state = drm_atomic_helper_crtc_duplicate_state,
	.atomic_destroy_state = drm_atomic_helper_crtc_destroy_state,
	.enable_vblank = enable_vblank,
	.disable_vblank = disable_vblank,
	.get_vblank_counter = get_vblank_counter,
	.get_vblank_timestamp = get_vblank_timestamp,
};

static const struct drm_crtc_helper_funcs crtc_helpers = {
	.atomic_enable = crtc_enable,
	.atomic_disable = crtc_disable,
	.atomic_flush = crtc_flush,
};

static void
plane_update(struct drm_plane *plane, struct drm_atomic_state *state)
{
}

static const struct drm_plane_funcs plane_funcs = {
	.reset = drm_atomic_helper_plane_reset,
	.destroy = drm_plane_cleanup,
	.update_plane = drm_atomic_helper_update_plane,
	.disable_plane = drm_atomic_helper_disable_plane,
	.atomic_duplicate_state = drm_atomic_helper_plane_duplicate_state,
	.atomic_destroy_state = drm_atomic_helper_plane_destroy_state,
};

static const struct drm_plane_helper_funcs plane_helpers = { .atomic_update = plane_update };

static int
add_scanner(struct drm_device *drm, struct scanner *scanner)
{
	static const u32 format = DRM_FORMAT_XRGB8888;

	seqlock_init(&scanner->lock);
	hrtimer_init(&scanner->timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	scanner->timer.function = on_vblank;
	drm_plane_helper_add(&scanner->plane, &plane_helpers);
	drm_crtc_helper_add(&scanner->crtc, &crtc_helpers);
	return drm_universal_plane_init(drm, &scanner->plane, 0, &plane_funcs, &format, 1, NULL,
					DRM_PLANE_TYPE_PRIMARY, NULL)
		       ?: drm_crtc_init_with_planes(drm, &scanner->crtc, &scanner->plane, NULL,
						    &crtc_funcs, NULL);
}

static int
get_modes(struct drm_connector *connector)
{
	return drm_add_modes_noedid(connector, 640, 480);
}

static const struct drm_connector_funcs connector_funcs = {
	.reset = drm_atomic_helper_connector_reset,
	.destroy = drm_connector_cleanup,
	.fill_modes = drm_helper_probe_single_connector_modes,
	.atomic_duplicate_state = drm_atomic_helper_connector_duplicate_state,
	.atomic_destroy_state = drm_atomic_helper_connector_destroy_state,
};

static const struct drm_connector_helper_funcs connector_helpers = { .get_modes = get_modes };
static const struct drm_encoder_funcs encoder_funcs = { .destroy = drm_encoder_cleanup };

static int
add_output(struct card *card, int index)
{
	struct drm_connector *connector = &card->connectors[index];
	struct drm_encoder *encoder = &card->encoders[index];
	int r = drm_encoder_init(&card->drm, encoder, &encoder_funcs, DRM_MODE_ENCODER_TMDS, NULL)
			?: drm_connector_init(&card->drm, connector, &connector_funcs,
					      DRM_MODE_CONNECTOR_DisplayPort)
			?: drm_connector_attach_encoder(connector, encoder)
			?: drm_connector_attach_vrr_capable_property(connector);

	if (r)
		return r;
	encoder->possible_crtcs = BIT(N_CRTCS) - 1;
	encoder->possible_clones = BIT(N_OUTPUTS) - 1;
	drm_connector_helper_add(connector, &connector_helpers);
	drm_connector_set_vrr_capable_property(connector, index == 0);
	return 0;
}

static const struct drm_mode_config_funcs config_funcs = {
	.fb_create = drm_gem_fb_create,
	.atomic_check = drm_atomic_helper_check,
	.atomic_commit = drm_atomic_helper_commit,
};

DEFINE_DRM_GEM_FOPS(file_operations);

static const struct drm_driver drm_driver = {
	.driver_features = DRIVER_MODESET | DRIVER_ATOMIC | DRIVER_GEM,
	.name = KBUILD_MODNAME,
	.desc = "virtual display for tests",
	.date = "0",
	.fops = &file_operations,
	DRM_GEM_SHMEM_DRIVER_OPS,
};

static int
card_probe(struct platform_device *device)
{
	struct card *card = devm_drm_dev_alloc(&device->dev, &drm_driver, struct card, drm);
	struct drm_device *drm;
	int r;

	if (IS_ERR(card))
		return PTR_ERR(card);
	drm = &card->drm;
	r = drmm_mode_config_init(drm) ?: drm_vblank_init(drm, N_CRTCS);
	drm->mode_config.funcs = &config_funcs;
	drm->mode_config.max_width = drm->mode_config.max_height = 640;
	drm->max_vblank_count = U32_MAX;
	drm->vblank_disable_immediate = true;
	for (int i = 0; !r && i < N_CRTCS; i++)
		r = add_scanner(drm, &card->scanners[i]);
	for (int i = 0; !r && i < N_OUTPUTS; i++)
		r = add_output(card, i);
	if (r)
		return r;
	drm_mode_config_reset(drm);
	platform_set_drvdata(device, drm);
	return drm_dev_register(drm, 0);
}

static void
card_remove(struct platform_device *device)
{
	drm_dev_unplug(platform_get_drvdata(device));
	drm_atomic_helper_shutdown(platform_get_drvdata(device));
}

static int
card_suspend(struct device *device)
{
	return drm_mode_config_helper_suspend(dev_get_drvdata(device));
}

static int
card_resume(struct device *device)
{
	return drm_mode_config_helper_resume(dev_get_drvdata(device));
}

static DEFINE_SIMPLE_DEV_PM_OPS(card_sleep, card_suspend, card_resume);

static struct platform_driver driver = {
	.driver = { .name = KBUILD_MODNAME, .pm = &card_sleep },
	.probe = card_probe,
	.remove_new = card_remove,
};

static struct platform_device *devices[N_CARDS];

static int __init
test_display_init(void)
{
	int r = platform_driver_register(&driver);

	for (int i = 0; !r && i < N_CARDS; i++)
		devices[i] = platform_device_register_simple(KBUILD_MODNAME, i, NULL, 0);
	return r;
}

static void __exit
test_display_exit(void)
{
	for (int i = 0; i < N_CARDS; i++)
		platform_device_unregister(devices[i]);
	platform_driver_unregister(&driver);
}

module_init(test_display_init);
module_exit(test_display_exit);
MODULE_DESCRIPTION("Virtual cards for judder's tests");
MODULE_LICENSE("GPL");
