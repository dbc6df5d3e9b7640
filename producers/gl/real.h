/*
 * Finds the functions that the shim's wrappers stand in front of. Nothing here loads a library or
 * gives one of the shim's own functions. Any of it may change errno and dlerror().
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

/* For what runs while a sanitizer starts, which calls dlsym. It may not call strcmp either. */
#define BEFORE_SANITIZERS __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void (*any_function)(void);

/* The program, or a shared library. */
struct object {
	unsigned position; /* in the order of loading; the program's is 0 */
	uintptr_t start, end;
	uintptr_t code_start, code_end;
	char path[PATH_MAX];
};

/* The C library's, without any hook. RTLD_NEXT means after the shim. */
void *real_dlsym(void *handle, const char *name);

bool object_at(const void *address, struct object *object);
bool object_holds(const struct object *object, const void *address);
bool is_in_shim(const void *address);

/* The app's dlclose must not unmap an address that we keep. */
void object_pin(const struct object *object);

/* What a look-up by that object finds among libraries that were opened RTLD_LOCAL. */
void *real_in_scope_of(const void *address, const char *name);

/* What code at that address would be linked to without the shim, or else any such function. */
void *real_for_caller(const void *address, const char *name);

/* Of the implementation that the other function belongs to, if that can be told. */
any_function real_beside(any_function other, const char *name);

/* Whether RTLD_NEXT from that address leads to the shim's function of this name. */
bool is_shim_next_after(const void *address, const char *name);
