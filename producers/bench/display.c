#include "producers/bench/display.h"

#include <EGL/eglext.h>
#include <fcntl.h>
#include <gbm.h>
#include <glob.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"

#define MAX_DEVICES 64
#define SOFTWARE "software"
/* Of the kernel's interface, whose headers come only with libdrm. */
#define DRM_MAJOR 226
#define DROP_MASTER _IO('d', 0x1f)

struct device {
	EGLDeviceEXT egl;
	bool is_software;
	const char *nodes[2]; /* the render node first; either may be NULL */
};

struct search {
	const struct run_settings *settings;
	struct device devices[MAX_DEVICES];
	EGLint n_devices;
	char problem[PATH_MAX + 128]; /* the first */
};

#define EGL_CALL(type, name) ((type)eglGetProcAddress(name))

static bool
has_client_extension(const char *name)
{
	return text_has_word(eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS), name);
}

static void
list_devices(struct search *search)
{
	PFNEGLQUERYDEVICESTRINGEXTPROC query =
		EGL_CALL(PFNEGLQUERYDEVICESTRINGEXTPROC, "eglQueryDeviceStringEXT");
	EGLDeviceEXT found[MAX_DEVICES];

	if (!has_client_extension("EGL_EXT_platform_device") ||
	    !EGL_CALL(PFNEGLQUERYDEVICESEXTPROC, "eglQueryDevicesEXT")(MAX_DEVICES, found,
								       &search->n_devices))
		search->n_devices = 0;
	for (EGLint i = 0; i < search->n_devices; i++) {
		const char *extensions = query(found[i], EGL_EXTENSIONS);
		struct device *device = &search->devices[i];

		*device = (struct device){ .egl = found[i] };
		device->is_software = text_has_word(extensions, "EGL_MESA_device_software");
		if (text_has_word(extensions, "EGL_EXT_device_drm_render_node"))
			device->nodes[0] = query(found[i], EGL_DRM_RENDER_NODE_FILE_EXT);
		if (text_has_word(extensions, "EGL_EXT_device_drm"))
			device->nodes[1] = query(found[i], EGL_DRM_DEVICE_FILE_EXT);
	}
}

static const char *
device_name(const struct device *device)
{
	return device->is_software ? SOFTWARE : device->nodes[0] ?: device->nodes[1] ?: "a GPU";
}

static bool
is_same_node(const char *a, const char *b)
{
	struct stat first, second;

	return a && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISCHR(first.st_mode) &&
	       S_ISCHR(second.st_mode) && first.st_rdev == second.st_rdev;
}

static bool
is_wanted(const struct search *search, EGLint index)
{
	const struct device *device = &search->devices[index];
	const char *wanted = search->settings->device;
	char number[16];

	snprintf(number, sizeof(number), "%d", index);
	return strcmp(wanted, number) == 0 ||
	       (device->is_software && strcmp(wanted, SOFTWARE) == 0) ||
	       is_same_node(device->nodes[0], wanted) || is_same_node(device->nodes[1], wanted);
}

static void
note_problem(struct search *search, const char *subject, const char *problem)
{
	if (!search->problem[0])
		snprintf(search->problem, sizeof(search->problem), "%s: %s", subject, problem);
}

static bool
try_platform(struct search *search, struct display *display, enum platform platform, void *native,
	     const char *node)
{
	static const EGLenum ids[] = { [PLATFORM_DEVICE] = EGL_PLATFORM_DEVICE_EXT,
				       [PLATFORM_SURFACELESS] = EGL_PLATFORM_SURFACELESS_MESA,
				       [PLATFORM_GBM] = EGL_PLATFORM_GBM_KHR };
	enum platform wanted = search->settings->platform;

	if ((wanted != PLATFORM_ANY && wanted != platform) ||
	    !has_client_extension("EGL_EXT_platform_base"))
		return false;
	display->egl = EGL_CALL(PFNEGLGETPLATFORMDISPLAYEXTPROC,
				"eglGetPlatformDisplayEXT")(ids[platform], native, NULL);
	if (display->egl == EGL_NO_DISPLAY || !eglInitialize(display->egl, NULL, NULL)) {
		if (node)
			note_problem(search, node,
				     access(node, R_OK | W_OK) < 0 ? strerror(errno)
								   : "no EGL driver takes it");
		display->egl = EGL_NO_DISPLAY;
		return false;
	}
	display->platform = platform;
	text_copy(display->node, sizeof(display->node), node ?: "");
	return true;
}

static bool
try_device(struct search *search, struct display *display, const struct device *device)
{
	return try_platform(search, display, PLATFORM_DEVICE, device->egl,
			    device->nodes[0] ?: device->nodes[1]);
}

/* GBM would take any file, and draw in software. */
static int
open_node(struct search *search, const char *node)
{
	struct stat file;
	int fd;

	if (stat(node, &file) == 0 &&
	    (!S_ISCHR(file.st_mode) || major(file.st_rdev) != DRM_MAJOR)) {
		note_problem(search, node, "it is no GPU's node");
		return -1;
	}
	fd = open(node, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		note_problem(search, node, strerror(errno));
	else /* A card's first client becomes its master, which would keep a compositor out. */
		ioctl(fd, DROP_MASTER, 0);
	return fd;
}

static bool
try_gbm(struct search *search, struct display *display, const char *node)
{
	enum platform wanted = search->settings->platform;

	if (!node || (wanted != PLATFORM_ANY && wanted != PLATFORM_GBM))
		return false;
	display->fd = open_node(search, node);
	if (display->fd < 0)
		return false;
	if (!(display->gbm = gbm_create_device(display->fd)))
		note_problem(search, node, "it is no GPU that GBM knows");
	else if (try_platform(search, display, PLATFORM_GBM, display->gbm, node))
		return true;
	display_close(display);
	return false;
}

static bool
try_render_nodes(struct search *search, struct display *display)
{
	CLEANUP(globfree) glob_t nodes = { 0 };

	glob("/dev/dri/renderD*", 0, NULL, &nodes);
	for (size_t i = 0; i < nodes.gl_pathc; i++)
		if (try_gbm(search, display, nodes.gl_pathv[i]))
			return true;
	return false;
}

/* Surfaceless falls back on software by itself, so it comes after all that name a GPU. */
static bool
open_any(struct search *search, struct display *display)
{
	for (int is_software = 0; is_software <= 1; is_software++) {
		for (EGLint i = 0; i < search->n_devices; i++)
			if (search->devices[i].is_software == is_software &&
			    try_device(search, display, &search->devices[i]))
				return true;
		if (!is_software &&
		    (try_render_nodes(search, display) ||
		     try_platform(search, display, PLATFORM_SURFACELESS, NULL, NULL)))
			return true;
	}
	if (search->settings->platform == PLATFORM_ANY)
		log_error(
			"no EGL driver works here%s%s; install one, such as Debian's libegl-mesa0 "
			"and libgl1-mesa-dri",
			search->problem[0] ? ": " : "", search->problem);
	else
		log_error("EGL's %s platform has no GPU here%s%s; try without --platform",
			  platform_name(search->settings->platform), search->problem[0] ? ": " : "",
			  search->problem);
	return false;
}

static bool
open_wanted(struct search *search, struct display *display)
{
	const char *wanted = search->settings->device;
	char choices[512] = "";

	for (EGLint i = 0; i < search->n_devices; i++) {
		const struct device *device = &search->devices[i];
		size_t length = strlen(choices);

		if (is_wanted(search, i) && (try_device(search, display, device) ||
					     try_gbm(search, display, device->nodes[0])))
			return true;
		snprintf(choices + length, sizeof(choices) - length, "%s%d (%s)", i ? ", " : "", i,
			 device_name(device));
	}
	if (strchr(wanted, '/') && try_gbm(search, display, wanted))
		return true;
	log_error("cannot use --device %s; EGL's devices are: %s",
		  search->problem[0] ? search->problem : wanted, choices[0] ? choices : "none");
	return false;
}

static bool
create_context(struct display *display, bool wants_desktop)
{
	bool needs_surface = !text_has_word(eglQueryString(display->egl, EGL_EXTENSIONS),
					    "EGL_KHR_surfaceless_context");
	const EGLint wishes[] = { EGL_RENDERABLE_TYPE,
				  wants_desktop ? EGL_OPENGL_BIT : EGL_OPENGL_ES2_BIT,
				  EGL_SURFACE_TYPE, needs_surface ? EGL_PBUFFER_BIT : 0, EGL_NONE };
	static const EGLint one_pixel[] = { EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE };
	EGLConfig config;
	EGLint count = 0;

	if (!eglBindAPI(wants_desktop ? EGL_OPENGL_API : EGL_OPENGL_ES_API) ||
	    !eglChooseConfig(display->egl, wishes, &config, 1, &count) || count == 0)
		return false;
	for (EGLint version = 3; version >= 2 && !display->context; version--) {
		display->context = eglCreateContext(
			display->egl, config, EGL_NO_CONTEXT,
			(const EGLint[]){ EGL_CONTEXT_CLIENT_VERSION, version, EGL_NONE });
		display->has_version_3 = version == 3;
	}
	if (display->context && needs_surface)
		display->surface = eglCreatePbufferSurface(display->egl, config, one_pixel);
	return display->context &&
	       eglMakeCurrent(display->egl, display->surface, display->surface, display->context);
}

int
display_open(struct display *display, const struct run_settings *settings, bool wants_desktop)
{
	struct search search = { .settings = settings };

	*display = (struct display){ .fd = -1 };
	list_devices(&search);
	if (!(settings->device[0] ? open_wanted : open_any)(&search, display))
		return -ENODEV;
	if (search.problem[0] && !display->node[0])
		text_copy(display->passed_over, sizeof(display->passed_over), search.problem);
	if (create_context(display, wants_desktop))
		return 0;
	log_error("the driver makes no %s context without a window (EGL error 0x%x)",
		  wants_desktop ? "desktop OpenGL" : "OpenGL ES 2", eglGetError());
	display_close(display);
	return -ENOTSUP;
}

void
display_close(struct display *display)
{
	if (display->egl) {
		eglMakeCurrent(display->egl, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
		eglTerminate(display->egl);
		eglReleaseThread();
	}
	if (display->gbm)
		gbm_device_destroy(display->gbm);
	closep(&display->fd);
	*display = (struct display){ .fd = -1 };
}
