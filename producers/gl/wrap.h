/*
 * Puts a wrapper in front of a function of any library. In any file of the shim:
 *
 *     WRAP(void, glHint, (GLenum target, GLenum mode), (target, mode))
 *     {
 *             real(target, mode);
 *     }
 *
 *     WRAP(GLenum, glGetError, (void), ())
 *     {
 *             return real();
 *     }
 *
 * The app gets the wrapper by linking, from dlsym, and from every GetProcAddress. `real` is the
 * function that it would have got, and is never NULL: where there is none, the body does not run
 * and a linked call returns zero. The body must keep errno.
 *
 * While a body runs, all wrapped calls on its thread go straight to their real functions. So a
 * body sees only the app's own calls, and each once, whatever drivers, other shims or the body
 * itself may call. A function that calls the app back, which may then draw, needs WRAP_REENTRANT:
 * that body always runs, and hides nothing.
 *
 * A process may have several functions of one name. So beside its exported symbol a wrapper has a
 * few slots, entry points that are each bound for good to one real address. When they run out, the
 * app gets the real address.
 */
#pragma once

#include <stdatomic.h>

#include "producers/gl/real.h"

#define WRAP(type, name, parameters, arguments) WRAP_(true, type, name, parameters, arguments)
#define WRAP_REENTRANT(type, name, parameters, arguments) \
	WRAP_(false, type, name, parameters, arguments)

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#define WRAPPER_SLOTS 4

struct wrapper {
	const char *name;
	any_function exported, slots[WRAPPER_SLOTS];
	_Atomic(any_function) next; /* behind the exported symbol, if all callers have the same */
	_Atomic(struct binding *) bindings; /* otherwise, one for each calling object */
	_Atomic(any_function) behind_slots[WRAPPER_SLOTS];
};

/* Set while a body runs. */
extern THREAD_LOCAL bool is_in_wrapper;

/* NULL if there is none of that name. */
struct wrapper *wrapper_named(const char *name);

/* What to give an app that asked for this real address. May change errno and dlerror(). */
any_function wrapper_in_front_of(struct wrapper *wrapper, any_function real);

/* What to return for a real GetProcAddress that has found `address`, which may be NULL. */
any_function wrapper_for_proc_address(any_function get_proc_address, const char *name,
				      any_function address);

/* The rest serves the macros. */

any_function wrapper_real_for_caller(struct wrapper *wrapper, const void *caller);

static ALWAYS_INLINE void
wrapper_leave(const bool *was_in_wrapper)
{
	is_in_wrapper = *was_in_wrapper;
}

/* Nothing refers to the list's entries, and some linkers would drop them. */
#if __has_attribute(retain)
#define WRAP_LISTED_ __attribute__((section("judder_wrappers"), used, retain))
#else
#define WRAP_LISTED_ __attribute__((section("judder_wrappers"), used))
#endif

/* clang-format off */
#define WRAP_LIST_(...) __VA_ARGS__
#define WRAP_IF_ANY_(list, ...) __VA_OPT__(WRAP_LIST_ list,)
#define WRAP_APPEND_(list, arguments, last) WRAP_APPEND_TO_(list, last, WRAP_LIST_ arguments)
#define WRAP_APPEND_TO_(list, last, ...) (WRAP_IF_ANY_(list, __VA_ARGS__) last)

#define WRAP_UNLESS_VOID_(type, if_void, otherwise) \
	__builtin_choose_expr(__builtin_types_compatible_p(type, void), if_void, otherwise)
#define WRAP_ZERO_(type) \
	WRAP_UNLESS_VOID_(type, (void)0, (__typeof__(WRAP_UNLESS_VOID_(type, 0, ((type (*)(void))0)()))){ 0 })

/* NOLINTBEGIN(bugprone-macro-parentheses): they are types and lists. */
#define WRAP_SLOT_(slot, type, name, parameters, arguments)                                        \
	static type name##_slot_##slot parameters                                                  \
	{                                                                                          \
		return name##_enter WRAP_APPEND_(arguments, arguments,                             \
			(name##_function)name##_wrapper.behind_slots[slot]);                       \
	}

#define WRAP_(hides_calls, type, name, parameters, arguments)                                      \
	typedef type (*name##_function) parameters;                                                \
	static struct wrapper name##_wrapper;                                                      \
	static type name##_body WRAP_APPEND_(parameters, arguments, name##_function real);         \
	static NOINLINE type name##_enter WRAP_APPEND_(parameters, arguments, name##_function real)\
	{                                                                                          \
		if (hides_calls && UNLIKELY(is_in_wrapper))                                        \
			return real arguments;                                                     \
		const bool was_in_wrapper __attribute__((cleanup(wrapper_leave), unused)) =        \
			is_in_wrapper;                                                             \
		is_in_wrapper |= hides_calls;                                                      \
		return name##_body WRAP_APPEND_(arguments, arguments, real);                       \
	}                                                                                          \
	WRAP_SLOT_(0, type, name, parameters, arguments)                                           \
	WRAP_SLOT_(1, type, name, parameters, arguments)                                           \
	WRAP_SLOT_(2, type, name, parameters, arguments)                                           \
	WRAP_SLOT_(3, type, name, parameters, arguments)                                           \
	EXPORT type name parameters; /* NOLINT(readability-redundant-declaration) */               \
	type name parameters                                                                       \
	{                                                                                          \
		any_function real = name##_wrapper.next;                                           \
		if (UNLIKELY(!real))                                                               \
			real = wrapper_real_for_caller(&name##_wrapper,                            \
						       __builtin_return_address(0));               \
		if (UNLIKELY(!real))                                                               \
			return WRAP_ZERO_(type);                                                   \
		return name##_enter WRAP_APPEND_(arguments, arguments, (name##_function)real);     \
	}                                                                                          \
	static struct wrapper name##_wrapper = {                                                   \
		#name, .exported = (any_function)name,                                             \
		.slots = { (any_function)name##_slot_0, (any_function)name##_slot_1,               \
			   (any_function)name##_slot_2, (any_function)name##_slot_3 },             \
	};                                                                                         \
	static struct wrapper *const name##_listed WRAP_LISTED_ = &name##_wrapper;                 \
	static type name##_body WRAP_APPEND_(parameters, arguments, name##_function real)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */
