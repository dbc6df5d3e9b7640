#pragma once

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define FLATTEN __attribute__((flatten)) /* inlines all that it calls in its own file */
#define EXPORT __attribute__((visibility("default")))

#include <stddef.h>
#include <sys/param.h> /* MIN, MAX */

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define STRING_OF(macro) QUOTED(macro)
#define QUOTED(text) #text

#define EXIT_USAGE 2
