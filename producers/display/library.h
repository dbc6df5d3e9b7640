/* The window system's libraries, as the app has loaded them. Nothing here loads one. */
#pragma once

#include <stdbool.h>

/* For a list of names L(X): `struct { L(LIBRARY_MEMBER) } lib;`, and `L(LIBRARY_FIND)`. */
#define LIBRARY_MEMBER(name) __typeof__(name) *(name);
#define LIBRARY_FIND(name) &&(lib.name = library_symbol(SONAME, #name))

/* NULL if it is not loaded. It is found even if opened RTLD_LOCAL, and then stays loaded. */
void *library_symbol(const char *soname, const char *name);

/* dlclose() will not unmap the object that holds this address. */
void library_keep_loaded(const void *address);
