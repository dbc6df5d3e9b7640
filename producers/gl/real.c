/*
 * A plugin that was opened RTLD_LOCAL binds to our wrappers, yet RTLD_NEXT does not see the GL
 * library that came with it. So we then ask each loaded object in turn, whatever its name. Objects
 * before us are left out: a shim that was preloaded first calls us, and must not be called back.
 */
#include "producers/gl/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct object_search {
	const char *own_path;
	bool is_past_us;
	unsigned to_skip;
	char path[PATH_MAX];
};

static int
take_path(struct dl_phdr_info *object, size_t size, void *data)
{
	struct object_search *search = data;

	if (!search->is_past_us) {
		search->is_past_us = strcmp(object->dlpi_name, search->own_path) == 0;
		return 0;
	}
	if (search->to_skip-- > 0)
		return 0;
	snprintf(search->path, sizeof(search->path), "%s", object->dlpi_name);
	return 1;
}

static void *
find_in_local_objects(const struct real_function *real)
{
	Dl_info own;

	if (!dladdr((void *)real_function_find, &own))
		return NULL;
	/* One walk for each object, because dlopen inside the walk can deadlock. */
	for (unsigned i = 0;; i++) {
		struct object_search search = { .own_path = own.dli_fname, .to_skip = i };
		void *object, *address;

		if (!dl_iterate_phdr(take_path, &search))
			return NULL;
		object = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
		if (!object)
			continue;
		address = dlsym(object, real->name);
		dlclose(object);
		if (address && address != (void *)real->wrapper)
			return address;
	}
}

/* We keep the address, so the app's dlclose must not unmap it. */
static void
pin_object_of(const void *address)
{
	Dl_info info;

	if (dladdr(address, &info))
		dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

any_function
real_function_find(struct real_function *real)
{
	int saved_errno = errno;
	void *address = dlsym(RTLD_NEXT, real->name) ?: find_in_local_objects(real);

	if (address) {
		pin_object_of(address);
		atomic_store_explicit(&real->address, (any_function)address, memory_order_release);
	}
	dlerror(); /* our failed look-ups are not the app's */
	errno = saved_errno;
	return (any_function)address;
}

any_function
wrapper_or(any_function address, const char *name, struct real_function *const *wrapped)
{
	for (; address && name && *wrapped; wrapped++)
		if (strcmp((*wrapped)->name, name) == 0 && real_function_get(*wrapped))
			return (*wrapped)->wrapper;
	return address;
}
