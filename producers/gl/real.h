/* The functions that the shim's wrappers stand in front of. */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"

typedef void (*any_function)(void);

struct real_function {
	const char *name;
	any_function wrapper;
	_Atomic(any_function) address;
};

/* NULL if no loaded library has it. Loads nothing, never gives the wrapper, and keeps errno. */
any_function real_function_find(struct real_function *real);

static inline any_function
real_function_get(struct real_function *real)
{
	any_function address = atomic_load_explicit(&real->address, memory_order_acquire);

	return LIKELY(address) ? address : real_function_find(real);
}

#define DEFINE_REAL(function)                                              \
	static struct real_function real_##function = { .name = #function, \
							.wrapper = (any_function)(function) }
#define REAL(function) ((__typeof__(&(function)))real_function_get(&real_##function))

/*
 * What a GetProcAddress that found `address` should return: our wrapper, if `name` is among
 * `wrapped` (ended by NULL) and the wrapper has something to call.
 */
any_function wrapper_or(any_function address, const char *name,
			struct real_function *const *wrapped);
