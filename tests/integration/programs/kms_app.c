/*
 * Drives the first output of card0 in each way that KMS offers, and skips every fourth frame.
 * Prints "FRAME WAY", and after it the time of the flip's event if there is one, in ns.
 */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <fcntl.h>
#include <gbm.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xf86drm.h>
#include <xf86drmMode.h>

#include "base/clock.h"
#include "tests/integration/programs/require.h"

#define FRAMES_EACH_WAY 8

enum way {
	LEGACY,
	ATOMIC_EVENT,
	ATOMIC_FENCE,
	ATOMIC_BLOCKING,
	N_WAYS
};

static int card;
static uint32_t connector_id, crtc_id, plane_id;
static drmModeModeInfo mode;
static struct gbm_surface *window;
static EGLDisplay display;
static EGLSurface surface;

static void
find_output(void)
{
	drmModeRes *resources = drmModeGetResources(card);
	drmModeConnector *connector = drmModeGetConnector(card, resources->connectors[0]);

	connector_id = connector->connector_id;
	crtc_id = resources->crtcs[0];
	for (int i = 0; i < connector->count_modes; i++)
		if (strcmp(connector->modes[i].name, "640x480") == 0)
			mode = connector->modes[i];
	REQUIRE(drmSetClientCap(card, DRM_CLIENT_CAP_ATOMIC, 1) == 0);
	plane_id = drmModeGetPlaneResources(card)->planes[0];
}

static void
start_gl(void)
{
	struct gbm_device *device = gbm_create_device(card);
	EGLConfig configs[256], *config = configs;
	EGLint count, format = 0;

	display = eglGetPlatformDisplay(EGL_PLATFORM_GBM_KHR, device, NULL);
	REQUIRE(eglInitialize(display, NULL, NULL) && eglGetConfigs(display, configs, 256, &count));
	while (eglGetConfigAttrib(display, *config, EGL_NATIVE_VISUAL_ID, &format) &&
	       format != GBM_FORMAT_XRGB8888)
		REQUIRE(++config < configs + count);
	window = gbm_surface_create(device, mode.hdisplay, mode.vdisplay, GBM_FORMAT_XRGB8888,
				    GBM_BO_USE_SCANOUT | GBM_BO_USE_RENDERING);
	surface = eglCreatePlatformWindowSurface(display, *config, window, NULL);
	REQUIRE(eglMakeCurrent(
		display, surface, surface,
		eglCreateContext(display, *config, NULL,
				 (EGLint[]){ EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE })));
}

static struct gbm_bo *
draw(void)
{
	glClear(GL_COLOR_BUFFER_BIT);
	REQUIRE(eglSwapBuffers(display, surface));
	return gbm_surface_lock_front_buffer(window);
}

static uint32_t
framebuffer_of(struct gbm_bo *buffer)
{
	uint32_t id = (uint32_t)(uintptr_t)gbm_bo_get_user_data(buffer);

	REQUIRE(id ||
		drmModeAddFB(card, mode.hdisplay, mode.vdisplay, 24, 32, gbm_bo_get_stride(buffer),
			     gbm_bo_get_handle(buffer).u32, &id) == 0);
	gbm_bo_set_user_data(buffer, (void *)(uintptr_t)id, NULL);
	return id;
}

static void
set_property(drmModeAtomicReq *request, uint32_t object, const char *name, uint64_t value)
{
	drmModeObjectProperties *all = drmModeObjectGetProperties(card, object, 0);

	for (uint32_t i = 0; i < all->count_props; i++)
		if (strcmp(drmModeGetProperty(card, all->props[i])->name, name) == 0)
			drmModeAtomicAddProperty(request, object, all->props[i], value);
}

static void
on_flip(int fd, unsigned sequence, unsigned seconds, unsigned microseconds, void *data)
{
	REQUIRE(fd == card && data == &mode);
	printf(" %llu", (unsigned long long)(seconds * NS_PER_S + microseconds * NS_PER_US));
}

static void
on_flip2(int fd, unsigned sequence, unsigned seconds, unsigned microseconds, unsigned crtc,
	 void *data)
{
	REQUIRE(crtc == crtc_id);
	on_flip(fd, sequence, seconds, microseconds, data);
}

static void
commit(enum way way, uint32_t framebuffer)
{
	const uint32_t flags[N_WAYS] = {
		[ATOMIC_EVENT] = DRM_MODE_ATOMIC_NONBLOCK | DRM_MODE_PAGE_FLIP_EVENT,
		[ATOMIC_FENCE] = DRM_MODE_ATOMIC_NONBLOCK,
	};
	drmEventContext handlers = { .version = 3, .page_flip_handler2 = on_flip2 };
	drmModeAtomicReq *request = drmModeAtomicAlloc();
	struct pollfd fence = { .fd = -1, .events = POLLIN };

	set_property(request, plane_id, "FB_ID", framebuffer);
	if (way == ATOMIC_FENCE)
		set_property(request, crtc_id, "OUT_FENCE_PTR", (uintptr_t)&fence.fd);
	REQUIRE(drmModeAtomicCommit(card, request, flags[way], &mode) == 0);
	if (way == ATOMIC_EVENT)
		REQUIRE(drmHandleEvent(card, &handlers) == 0);
	if (way == ATOMIC_FENCE)
		REQUIRE(poll(&fence, 1, -1) == 1 && close(fence.fd) == 0);
	drmModeAtomicFree(request);
}

static void
flip(enum way way, uint32_t framebuffer)
{
	static const char *const names[] = { "legacy", "event", "fence", "blocking" };
	/* It has no page_flip_handler2, whatever lies there. */
	drmEventContext handlers = { 2, NULL, on_flip, (void *)&mode, NULL };

	printf("%s", names[way]);
	if (way == LEGACY)
		REQUIRE(!drmModePageFlip(card, crtc_id, framebuffer, DRM_MODE_PAGE_FLIP_EVENT,
					 &mode) &&
			!drmHandleEvent(card, &handlers));
	else
		commit(way, framebuffer);
}

int
main(void)
{
	struct gbm_bo *shown;

	card = open("/dev/dri/card0", O_RDWR);
	REQUIRE(card >= 0);
	find_output();
	start_gl();
	shown = draw();
	REQUIRE(!drmModeSetCrtc(card, crtc_id, framebuffer_of(shown), 0, 0, &connector_id, 1,
				&mode));
	puts("1 modeset");
	for (unsigned i = 0; i < N_WAYS * FRAMES_EACH_WAY; i++) {
		struct gbm_bo *buffer = draw();

		printf("%u ", i + 2);
		if (i % 4 == 1) {
			puts("skipped");
			gbm_surface_release_buffer(window, buffer);
			continue;
		}
		flip(i / FRAMES_EACH_WAY, framebuffer_of(buffer));
		putchar('\n');
		gbm_surface_release_buffer(window, shown);
		shown = buffer;
	}
	return 0;
}
