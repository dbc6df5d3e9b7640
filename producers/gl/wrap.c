#include "producers/gl/wrap.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/cleanup.h"

/* Where an exported symbol leads for the callers in one object. Never changed or freed. */
struct binding {
	struct binding *next;
	uintptr_t start, end;
	any_function real;
};

/* The linker gathers the list. */
extern struct wrapper *const __start_judder_wrappers[] __attribute__((visibility("hidden")));
extern struct wrapper *const __stop_judder_wrappers[] __attribute__((visibility("hidden")));

THREAD_LOCAL bool is_in_wrapper;

BEFORE_SANITIZERS struct wrapper *
wrapper_named(const char *name)
{
	for (struct wrapper *const *entry = __start_judder_wrappers;
	     name && entry < __stop_judder_wrappers; entry++)
		for (size_t i = 0; (*entry)->name[i] == name[i]; i++)
			if (!name[i])
				return *entry;
	return NULL;
}

static void
pin(any_function function)
{
	struct object object;

	if (object_at((void *)function, &object))
		object_pin(&object);
}

static any_function
find_next(struct wrapper *wrapper)
{
	any_function next = wrapper->next;

	if (!next && (next = (any_function)real_dlsym(RTLD_NEXT, wrapper->name))) {
		pin(next);
		wrapper->next = next;
	}
	return next;
}

static any_function
bind_caller(struct wrapper *wrapper, const void *caller)
{
	any_function real = (any_function)real_for_caller(caller, wrapper->name);
	struct binding *binding = real ? malloc(sizeof(*binding)) : NULL;
	struct object object;

	if (!binding)
		return real;
	if (!object_at(caller, &object)) { /* generated code */
		object.start = (uintptr_t)caller;
		object.end = object.start + 1;
	}
	pin(real);
	*binding = (struct binding){ wrapper->bindings, object.start, object.end, real };
	while (!atomic_compare_exchange_weak(&wrapper->bindings, &binding->next, binding))
		continue;
	return real;
}

static NOINLINE any_function
find_for_caller(struct wrapper *wrapper, const void *caller)
{
	KEEP_ERRNO;
	any_function real = find_next(wrapper) ?: bind_caller(wrapper, caller);

	dlerror(); /* our failed look-ups are not the app's */
	return real;
}

any_function
wrapper_real_for_caller(struct wrapper *wrapper, const void *caller)
{
	for (const struct binding *binding = wrapper->bindings; binding; binding = binding->next)
		if ((uintptr_t)caller >= binding->start && (uintptr_t)caller < binding->end)
			return binding->real;
	return find_for_caller(wrapper, caller);
}

any_function
wrapper_in_front_of(struct wrapper *wrapper, any_function real)
{
	if (real == find_next(wrapper))
		return wrapper->exported;
	for (size_t i = 0; i < WRAPPER_SLOTS; i++) {
		any_function bound = NULL;

		if (atomic_compare_exchange_strong(&wrapper->behind_slots[i], &bound, real))
			pin(real);
		if (!bound || bound == real)
			return wrapper->slots[i];
	}
	return real;
}

any_function
wrapper_for_proc_address(any_function get_proc_address, const char *name, any_function address)
{
	KEEP_ERRNO;
	struct wrapper *wrapper = address ? wrapper_named(name) : NULL;

	if (!wrapper)
		return address;
	/* A library that takes the address of its own function may get ours. */
	if (address == wrapper->exported)
		address = wrapper_real_for_caller(wrapper, (void *)get_proc_address);
	if (address && !is_in_shim((void *)address))
		address = wrapper_in_front_of(wrapper, address);
	dlerror();
	return address;
}
