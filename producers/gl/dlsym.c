/*
 * Gives wrappers to apps that look GL up at run time, and hides those with nothing behind them.
 *
 * The C library takes the meaning of RTLD_NEXT and RTLD_DEFAULT from its return address. So
 * whatever we leave alone is passed on by a jump, which keeps the app's return address.
 */
#include <dlfcn.h>
#include <string.h>

#include "base/cleanup.h"
#include "producers/gl/wrap.h"

/* There a call into another library must come back, to restore the TOC pointer. */
#ifndef __powerpc64__

#if __has_attribute(musttail)
#define TAIL_CALL __attribute__((musttail))
#define MAKES_TAIL_CALLS
#else
#define TAIL_CALL
#define MAKES_TAIL_CALLS __attribute__((optimize("O2", "optimize-sibling-calls")))
#endif

typedef __typeof__(&dlsym) dlsym_function;

struct answer {
	bool is_given; /* otherwise the next dlsym answers */
	void *address;
};

/* Another preloaded library's, or the C library's. */
static BEFORE_SANITIZERS dlsym_function
next_dlsym(void)
{
	static _Atomic dlsym_function next;

	if (!next)
		next = (dlsym_function)real_dlsym(RTLD_NEXT, "dlsym");
	return next;
}

/* What these look up are the insides of the calls that the app makes. */
static bool
is_gl_library(const struct object *object)
{
	static const char *const prefixes[] = { "libEGL",    "libGL.so",      "libGLES",
						"libGLX",    "libGLdispatch", "libOpenGL.",
						"libnvidia-" };
	const char *name = basename(object->path);

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

static bool
deserves_wrapper(const void *address, const void *caller)
{
	struct object object;

	if (is_in_wrapper || is_in_shim(caller) || is_in_shim(address))
		return false;
	if (object_at(caller, &object) && is_gl_library(&object))
		return false;
	if (!object_at(address, &object))
		return true;
	/* Another shim may be checking that it has not found itself. */
	if (object_holds(&object, caller))
		return false;
	/* Some loaders keep their pointers in variables with the functions' names. */
	return (uintptr_t)address >= object.code_start && (uintptr_t)address < object.code_end;
}

/* Fails, and so sets dlerror(). */
static struct answer
not_found(const char *name)
{
	return (struct answer){ true, real_dlsym(RTLD_NEXT, name) };
}

static struct answer
look_up_next(const char *name, const void *caller)
{
	if (real_dlsym(RTLD_NEXT, name) || !is_shim_next_after(caller, name))
		return (struct answer){ false, NULL };
	return not_found(name);
}

static struct answer
look_up(struct wrapper *wrapper, void *handle, const void *caller)
{
	void *address = next_dlsym()(handle, wrapper->name);

	if (!address)
		return (struct answer){ true, NULL };
	if (address == (void *)wrapper->exported)
		address = real_dlsym(RTLD_NEXT, wrapper->name);
	if (!address && handle == RTLD_DEFAULT)
		address = real_in_scope_of(caller, wrapper->name);
	if (!address)
		return not_found(wrapper->name);
	if (deserves_wrapper(address, caller))
		address = (void *)wrapper_in_front_of(wrapper, (any_function)address);
	dlerror();
	return (struct answer){ true, address };
}

/* Not a variable of dlsym: a function that has passed on the address of one cannot jump. */
static THREAD_LOCAL void *given_address;

static NOINLINE bool
give_answer(struct wrapper *wrapper, void *handle, const void *caller)
{
	KEEP_ERRNO;
	struct answer answer = handle == RTLD_NEXT ? look_up_next(wrapper->name, caller)
						   : look_up(wrapper, handle, caller);

	given_address = answer.address;
	return answer.is_given;
}

EXPORT BEFORE_SANITIZERS MAKES_TAIL_CALLS void *
dlsym(void *restrict handle, const char *restrict name)
{
	struct wrapper *wrapper = wrapper_named(name);

	if (wrapper && give_answer(wrapper, handle, __builtin_return_address(0)))
		return given_address;
	TAIL_CALL return next_dlsym()(handle, name);
}

#endif
