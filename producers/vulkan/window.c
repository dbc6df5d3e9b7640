#include "producers/vulkan/window.h"

#include <utlist.h>

#include "base/cleanup.h"

static struct window *
find(const struct instance *instance, VkSurfaceKHR handle)
{
	struct window *window;

	DL_SEARCH_SCALAR(instance->windows, window, handle, handle);
	return window;
}

static struct window *
add(struct instance *instance, VkSurfaceKHR handle, struct native_window native)
{
	KEEP_ERRNO;
	struct window *window = calloc(1, sizeof(*window));

	if (!window)
		return NULL;
	window->handle = handle;
	window->native = native;
	window->n_references = 1;
	pthread_mutex_init(&window->lock, NULL);
	DL_APPEND(instance->windows, window);
	return window;
}

struct window *
window_get(struct instance *instance, VkSurfaceKHR handle)
{
	struct window *window;

	pthread_mutex_lock(&instance->lock);
	window = find(instance, handle) ?: add(instance, handle, (struct native_window){ 0 });
	if (window)
		window->n_references++;
	pthread_mutex_unlock(&instance->lock);
	return window;
}

void
window_unref(struct window *window)
{
	if (--window->n_references > 0)
		return;
	if (window->surface)
		capture_surface_close(window->surface);
	free(window);
}

struct capture_surface *
window_surface(struct window *window, const struct instance *instance)
{
	struct capture_surface *surface;

	pthread_mutex_lock(&window->lock);
	if (!window->surface)
		window->surface =
			capture_surface_new(API_VULKAN, instance->is_gl_engine ? "Vulkan" : NULL);
	surface = window->surface;
	pthread_mutex_unlock(&window->lock);
	return surface;
}

static void
forget(struct instance *instance, struct window *window)
{
	DL_DELETE(instance->windows, window);
	window_unref(window);
}

void
windows_free(struct instance *instance)
{
	while (instance->windows)
		forget(instance, instance->windows);
}

static VkResult
note_created(struct instance *instance, VkResult result, const VkSurfaceKHR *handle,
	     enum window_kind kind, void *display, uintptr_t window)
{
	if (result != VK_SUCCESS)
		return result;
	pthread_mutex_lock(&instance->lock);
	add(instance, *handle,
	    (struct native_window){ .kind = kind, .display = display, .window = window });
	pthread_mutex_unlock(&instance->lock);
	return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_wayland_surface(VkInstance handle, const VkWaylandSurfaceCreateInfoKHR *info,
		       const VkAllocationCallbacks *allocator, VkSurfaceKHR *out)
{
	struct instance *instance = instance_of(handle);
	VkResult result = instance->vk.CreateWaylandSurfaceKHR(handle, info, allocator, out);

	return note_created(instance, result, out, WINDOW_WAYLAND, info->display,
			    (uintptr_t)info->surface);
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_xcb_surface(VkInstance handle, const VkXcbSurfaceCreateInfoKHR *info,
		   const VkAllocationCallbacks *allocator, VkSurfaceKHR *out)
{
	struct instance *instance = instance_of(handle);
	VkResult result = instance->vk.CreateXcbSurfaceKHR(handle, info, allocator, out);

	return note_created(instance, result, out, WINDOW_XCB, info->connection, info->window);
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_xlib_surface(VkInstance handle, const VkXlibSurfaceCreateInfoKHR *info,
		    const VkAllocationCallbacks *allocator, VkSurfaceKHR *out)
{
	struct instance *instance = instance_of(handle);
	VkResult result = instance->vk.CreateXlibSurfaceKHR(handle, info, allocator, out);

	return note_created(instance, result, out, WINDOW_XLIB, info->dpy, info->window);
}

static VKAPI_ATTR void VKAPI_CALL
destroy_surface(VkInstance handle, VkSurfaceKHR doomed, const VkAllocationCallbacks *allocator)
{
	struct instance *instance = instance_of(handle);
	struct window *window;

	pthread_mutex_lock(&instance->lock);
	window = find(instance, doomed);
	if (window)
		forget(instance, window);
	pthread_mutex_unlock(&instance->lock);
	instance->vk.DestroySurfaceKHR(handle, doomed, allocator);
}

const struct hook window_hooks[] = {
	HOOK(vkCreateWaylandSurfaceKHR, create_wayland_surface),
	HOOK(vkCreateXcbSurfaceKHR, create_xcb_surface),
	HOOK(vkCreateXlibSurfaceKHR, create_xlib_surface),
	HOOK(vkDestroySurfaceKHR, destroy_surface),
	{ 0 },
};
