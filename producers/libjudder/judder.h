/*
 * libjudder: trace events and frames for the judder flight recorder. C99 or C++11, with GCC or
 * Clang; build with `pkg-config --cflags --libs judder`. -DJUDDER_DISABLE compiles everything out,
 * and then the library need not be linked.
 *
 * There is no init call. Everything here works from any thread, preserves errno and, apart from
 * judder_flush() and a wait of up to 50 ms at the first use, never waits for the daemon. With no
 * daemon the app runs as before, and joins when one appears. When a thread's buffer is full, its
 * events are dropped and counted.
 *
 * Categories, names and arg keys in the macros must be string literals. Every other string is
 * copied, and may be NULL for "". Nothing in a macro is evaluated while its category is off.
 * Categories that start with "debug." are off unless a session names them.
 *
 * Names that end in an underscore serve the macros and are not for direct use.
 */
#ifndef JUDDER_H
#define JUDDER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Spans of one thread. They must nest. Each takes (category, name, args...). */

/** A span to the end of the enclosing block. */
#define JUDDER_SCOPE(category, ...) \
	JUDDER_SCOPE_(__COUNTER__, JUDDER_BEGIN_, category, __VA_ARGS__, judder_no_arg_())

/** The same with the thread's CPU time, which costs a system call at each end. */
#define JUDDER_SCOPE_CPU(category, ...) \
	JUDDER_SCOPE_(__COUNTER__, JUDDER_BEGIN_CPU_, category, __VA_ARGS__, judder_no_arg_())

/** A span until the JUDDER_END of the same category. */
#define JUDDER_BEGIN(category, ...) \
	JUDDER_EVENT_(JUDDER_BEGIN_, category, __VA_ARGS__, judder_no_arg_())
#define JUDDER_END(category) JUDDER_EVENT_(JUDDER_END_, category, "", judder_no_arg_())

/** A moment. */
#define JUDDER_INSTANT(category, ...) \
	JUDDER_EVENT_(JUDDER_INSTANT_, category, __VA_ARGS__, judder_no_arg_())

/* As above, but the name is any string, and is copied with each event. */

#define JUDDER_SCOPE_DYNAMIC(category, ...) \
	JUDDER_SCOPE_DYNAMIC_(__COUNTER__, category, __VA_ARGS__, judder_no_arg_())
#define JUDDER_BEGIN_DYNAMIC(category, ...) \
	JUDDER_EVENT_DYNAMIC_(JUDDER_BEGIN_, category, __VA_ARGS__, judder_no_arg_())
#define JUDDER_INSTANT_DYNAMIC(category, ...) \
	JUDDER_EVENT_DYNAMIC_(JUDDER_INSTANT_, category, __VA_ARGS__, judder_no_arg_())

/**
 * A span that may end on another thread and overlap others: (category, name, id, args...).
 * The end repeats the category, the name and the id, a uint64_t that no other open span of that
 * name has in this process.
 */
#define JUDDER_ASYNC_BEGIN(category, name, ...) \
	JUDDER_ASYNC_(JUDDER_ASYNC_BEGIN_, category, name, __VA_ARGS__, judder_no_arg_())
#define JUDDER_ASYNC_END(category, name, ...) \
	JUDDER_ASYNC_(JUDDER_ASYNC_END_, category, name, __VA_ARGS__, judder_no_arg_())

/** A level, such as memory in use: `value` holds from now on. Any number; kept as a double. */
#define JUDDER_COUNTER(category, name, value) JUDDER_SAMPLE_(judder_counter_, category, name, value)

/** The amount since this process's previous sample of that name; it is drawn over that time. */
#define JUDDER_DELTA(category, name, value) JUDDER_SAMPLE_(judder_delta_, category, name, value)

/** True while some session records the category: for work that only tracing needs. */
#define JUDDER_ENABLED(category)            \
	__extension__({                     \
		JUDDER_SITE_(category, ""); \
		JUDDER_IS_ON_();            \
	})

/* Args: up to JUDDER_MAX_ARGS for an event. */

#define JUDDER_MAX_ARGS 8

#define JUDDER_INT(key, value) \
	judder_bits_arg_(JUDDER_KEY_(key), JUDDER_ARG_INT_, (uint64_t)(int64_t)(value))
#define JUDDER_UINT(key, value) \
	judder_bits_arg_(JUDDER_KEY_(key), JUDDER_ARG_UINT_, (uint64_t)(value))
#define JUDDER_BOOL(key, value) \
	judder_bits_arg_(JUDDER_KEY_(key), JUDDER_ARG_BOOL_, (value) ? 1U : 0U)
#define JUDDER_DOUBLE(key, value) judder_double_arg_(JUDDER_KEY_(key), (double)(value))
#define JUDDER_STR(key, value) judder_string_arg_(JUDDER_KEY_(key), (value))

/**
 * Args that draw an arrow through the spans and instants of this process that carry the same id,
 * in time order. After JUDDER_FLOW_END the id is free for another flow.
 */
#define JUDDER_FLOW(id) judder_bits_arg_(NULL, JUDDER_ARG_FLOW_, (uint64_t)(id))
#define JUDDER_FLOW_END(id) judder_bits_arg_(NULL, JUDDER_ARG_FLOW_END_, (uint64_t)(id))

/* Flags for judder_frame_presented(). */
#define JUDDER_PRESENTED_VARIABLE_REFRESH 1U /* the display has no fixed period */
#define JUDDER_PRESENTED_ESTIMATED 2U /* the time is worked out, not reported by the display */

/** Something that shows frames: a window, a swapchain, a layer. */
struct judder_surface;

#ifndef JUDDER_DISABLE

/**
 * Fires the trigger of this name, so that the daemon saves the time around this moment, and marks
 * it in every session. It does not wait, and may be called as often as you like.
 */
void judder_trigger(const char *name);

/** Labels what the app is doing from now on, such as "menu" or "level 3". NULL or "" clears it. */
void judder_set_state(const char *label);

/**
 * Waits, for at most 500 ms, until the daemon has every event that this process has written. No
 * program needs it to keep its last events: the daemon drains a process that exits or crashes.
 * @return 0, -ENOTCONN with no daemon, or -ETIMEDOUT; then at once until the daemon answers again
 */
int judder_flush(void);

/*
 * Frames. They are in the category "frame", which sessions record unless they exclude it. Times
 * are CLOCK_MONOTONIC ns. Every call accepts a NULL surface, and frame 0, and then does nothing.
 */

/** @return a surface for judder_surface_free(), or NULL if memory is short */
struct judder_surface *judder_surface_new(const char *name);

/** No other call on the surface may be running, or follow. */
void judder_surface_free(struct judder_surface *surface);

/** Names the output that shows it, as its connector: "DSI-1". Not during judder_frame_begin(). */
void judder_surface_set_output(struct judder_surface *surface, const char *output);

/**
 * Starts a frame, on the thread that draws it.
 * @param target_ns when it should be on screen, or 0 for no target
 * @return the frame's number, counted from 1 for each surface, recorded or not
 */
uint64_t judder_frame_begin(struct judder_surface *surface, uint64_t target_ns);

/** The app has handed the frame over, as by a swap or a present. */
void judder_frame_submit(struct judder_surface *surface, uint64_t frame);

/** Instead of a submit: the app chose not to draw it after all. It is no miss. */
void judder_frame_cancel(struct judder_surface *surface, uint64_t frame);

/* The next four may come up to 255 frames later, from any thread. An `at_ns` of 0 means now. */

/** The compositor took the frame. */
void judder_frame_latched(struct judder_surface *surface, uint64_t frame, uint64_t at_ns);

/** A piece of the frame's GPU work, such as a pass, on the named queue. */
void judder_frame_gpu(struct judder_surface *surface, uint64_t frame, const char *queue,
		      const char *name, uint64_t start_ns, uint64_t end_ns);

/**
 * The frame reached the screen.
 * @param refresh_ns the display's period, or 0 if unknown
 * @param flags JUDDER_PRESENTED_ flags, or 0
 */
void judder_frame_presented(struct judder_surface *surface, uint64_t frame, uint64_t at_ns,
			    uint64_t refresh_ns, uint32_t flags);

/** The frame was submitted, but will never be shown. */
void judder_frame_dropped(struct judder_surface *surface, uint64_t frame);

#else /* JUDDER_DISABLE */

/* clang-format off */
#define JUDDER_STUB_ static inline __attribute__((unused))
#define JUDDER_ANY_ __attribute__((unused))
#define JUDDER_FRAME_ struct judder_surface *surface JUDDER_ANY_, uint64_t frame JUDDER_ANY_
JUDDER_STUB_ void judder_trigger(const char *name JUDDER_ANY_) {}
JUDDER_STUB_ void judder_set_state(const char *label JUDDER_ANY_) {}
JUDDER_STUB_ int judder_flush(void) { return 0; }
/* Not NULL, which would read as a failure. */
JUDDER_STUB_ struct judder_surface *judder_surface_new(const char *name JUDDER_ANY_)
	{ static uint64_t none; return (struct judder_surface *)(void *)&none; }
JUDDER_STUB_ void judder_surface_free(struct judder_surface *surface JUDDER_ANY_) {}
JUDDER_STUB_ void judder_surface_set_output(struct judder_surface *surface JUDDER_ANY_,
	const char *output JUDDER_ANY_) {}
JUDDER_STUB_ uint64_t judder_frame_begin(struct judder_surface *surface JUDDER_ANY_,
	uint64_t target_ns JUDDER_ANY_) { return 0; }
JUDDER_STUB_ void judder_frame_submit(JUDDER_FRAME_) {}
JUDDER_STUB_ void judder_frame_cancel(JUDDER_FRAME_) {}
JUDDER_STUB_ void judder_frame_latched(JUDDER_FRAME_, uint64_t at_ns JUDDER_ANY_) {}
JUDDER_STUB_ void judder_frame_gpu(JUDDER_FRAME_, const char *queue JUDDER_ANY_,
	const char *name JUDDER_ANY_, uint64_t start_ns JUDDER_ANY_, uint64_t end_ns JUDDER_ANY_) {}
JUDDER_STUB_ void judder_frame_presented(JUDDER_FRAME_, uint64_t at_ns JUDDER_ANY_,
	uint64_t refresh_ns JUDDER_ANY_, uint32_t flags JUDDER_ANY_) {}
JUDDER_STUB_ void judder_frame_dropped(JUDDER_FRAME_) {}
/* clang-format on */

#endif /* JUDDER_DISABLE */

/* The rest serves the macros. Its layouts and numbers are compiled into apps, and so are fixed. */

enum judder_event_type_ {
	JUDDER_BEGIN_ = 1,
	JUDDER_END_ = 2,
	JUDDER_INSTANT_ = 3,
	JUDDER_BEGIN_CPU_ = 4,
	JUDDER_END_CPU_ = 5,
	JUDDER_ASYNC_BEGIN_ = 6,
	JUDDER_ASYNC_END_ = 7
};

enum judder_arg_type_ {
	JUDDER_ARG_INT_ = 1,
	JUDDER_ARG_UINT_ = 2,
	JUDDER_ARG_BOOL_ = 3,
	JUDDER_ARG_DOUBLE_ = 4,
	JUDDER_ARG_STRING_ = 5,
	JUDDER_ARG_FLOW_ = 6,
	JUDDER_ARG_FLOW_END_ = 7
};

enum judder_switch_ {
	JUDDER_OFF_ = 0,
	JUDDER_ON_ = 1,
	JUDDER_ASK_ = 2
};

struct judder_key_ {
	const char *text;
	uint16_t id; /* 0 until the library has seen it */
};

#define JUDDER_KEY_(text)                                                    \
	__extension__({                                                      \
		static struct judder_key_ judder_this_key_ = { "" text, 0 }; \
		&judder_this_key_;                                           \
	})

struct judder_arg_ {
	struct judder_key_ *key;
	uint32_t type;
	union {
		uint64_t bits;
		double real;
		const char *string;
	} value;
};

/*
 * One use of a macro. `state` leads to its category's switch inside the library, and to `ask`
 * until the library has seen the site. The library keeps no pointer to a site, so code may be
 * unloaded at any time.
 */
struct judder_site_ {
	const uint8_t *state;
	const char *category;
	const char *name;
	uint16_t name_id;
	uint8_t ask;
};

#define JUDDER_INLINE_ static inline __attribute__((always_inline, unused))

JUDDER_INLINE_ struct judder_arg_
judder_bits_arg_(struct judder_key_ *key, uint32_t type, uint64_t bits)
{
	struct judder_arg_ arg = { key, type, { bits } };

	return arg;
}

JUDDER_INLINE_ struct judder_arg_
judder_double_arg_(struct judder_key_ *key, double real)
{
	struct judder_arg_ arg = { key, JUDDER_ARG_DOUBLE_, { 0 } };

	arg.value.real = real;
	return arg;
}

JUDDER_INLINE_ struct judder_arg_
judder_string_arg_(struct judder_key_ *key, const char *string)
{
	struct judder_arg_ arg = { key, JUDDER_ARG_STRING_, { 0 } };

	arg.value.string = string;
	return arg;
}

/* Ends every list of args, so that none is empty, which ISO C forbids. */
JUDDER_INLINE_ struct judder_arg_
judder_no_arg_(void)
{
	return judder_bits_arg_(NULL, 0, 0);
}

#ifndef JUDDER_DISABLE

/* Calling through the GOT saves the PLT's jump. */
#ifdef __clang__
#define JUDDER_HOT_ __attribute__((nothrow))
#else
#define JUDDER_HOT_ __attribute__((nothrow, noplt))
#endif

int judder_ask_(struct judder_site_ *site) JUDDER_HOT_;
void judder_plain_(struct judder_site_ *site, uint32_t type) JUDDER_HOT_;
void judder_event_(struct judder_site_ *site, uint32_t type, const char *dynamic_name, uint64_t id,
		   const struct judder_arg_ *args, size_t n_args) JUDDER_HOT_;
void judder_counter_(struct judder_site_ *site, double value) JUDDER_HOT_;
void judder_delta_(struct judder_site_ *site, double value) JUDDER_HOT_;

JUDDER_INLINE_ int
judder_is_on_(struct judder_site_ *site)
{
	uint8_t state =
		__atomic_load_n(__atomic_load_n(&site->state, __ATOMIC_ACQUIRE), __ATOMIC_RELAXED);

	if (__builtin_expect(state == JUDDER_OFF_, 1))
		return 0;
	return __builtin_expect(state == JUDDER_ON_, 1) || judder_ask_(site);
}

#define JUDDER_SITE_(category, name)                                                            \
	static struct judder_site_ judder_here_ = { &judder_here_.ask, "" category, "" name, 0, \
						    JUDDER_ASK_ }
#define JUDDER_IS_ON_() judder_is_on_(&judder_here_)
#define JUDDER_HERE_ (&judder_here_)

#else /* JUDDER_DISABLE: the macros' operands are still compiled, and so count as used. */

/* clang-format off */
JUDDER_INLINE_ void judder_plain_(struct judder_site_ *site JUDDER_ANY_, uint32_t type JUDDER_ANY_) {}
JUDDER_INLINE_ void judder_event_(struct judder_site_ *site JUDDER_ANY_, uint32_t type JUDDER_ANY_,
	const char *dynamic_name JUDDER_ANY_, uint64_t id JUDDER_ANY_,
	const struct judder_arg_ *args JUDDER_ANY_, size_t n_args JUDDER_ANY_) {}
JUDDER_INLINE_ void judder_counter_(struct judder_site_ *site JUDDER_ANY_, double value JUDDER_ANY_) {}
JUDDER_INLINE_ void judder_delta_(struct judder_site_ *site JUDDER_ANY_, double value JUDDER_ANY_) {}
/* clang-format on */

#define JUDDER_SITE_(category, name) (void)sizeof("" category "" name)
#define JUDDER_IS_ON_() 0
#define JUDDER_HERE_ ((struct judder_site_ *)NULL)

#endif /* JUDDER_DISABLE */

/* A scope ends exactly when its begin was written, whatever has been switched since. */
struct judder_scope_ {
	struct judder_site_ *site;
	uint32_t begin_type;
};

JUDDER_INLINE_ void
judder_scope_end_(const struct judder_scope_ *scope)
{
	if (__builtin_expect(!scope->site, 1))
		return;
	if (scope->begin_type == JUDDER_BEGIN_CPU_)
		judder_event_(scope->site, JUDDER_END_CPU_, NULL, 0, NULL, 0);
	else
		judder_plain_(scope->site, JUDDER_END_);
}

JUDDER_INLINE_ const char *
judder_dynamic_name_(const char *name)
{
	return name ? name : "";
}

JUDDER_INLINE_ void
judder_write_(struct judder_site_ *site, uint32_t type, const char *dynamic_name, uint64_t id,
	      const struct judder_arg_ *args, size_t n_args)
{
	if (n_args == 0 && !dynamic_name && type <= JUDDER_INSTANT_)
		judder_plain_(site, type);
	else
		judder_event_(site, type, dynamic_name, id, args, n_args);
}

/*
 * The array of args is built inside the call, so that a temporary, as in
 * JUDDER_STR("id", make_string().c_str()), lives until it has been copied.
 */
#ifdef __cplusplus
extern "C++" {
template <size_t N>
JUDDER_INLINE_ void
judder_write_array_(struct judder_site_ *site, uint32_t type, const char *dynamic_name, uint64_t id,
		    const struct judder_arg_ (&args)[N])
{
	static_assert(N - 1 <= JUDDER_MAX_ARGS, "a judder event takes at most 8 args");
	judder_write_(site, type, dynamic_name, id, args, N - 1);
}
}
#define JUDDER_WRITE_(type, dynamic_name, id, ...) \
	judder_write_array_(JUDDER_HERE_, type, dynamic_name, id, { __VA_ARGS__ })
#else
#define JUDDER_ARRAY_(...) ((const struct judder_arg_[]){ __VA_ARGS__ })
#define JUDDER_COUNT_(...) (sizeof(JUDDER_ARRAY_(__VA_ARGS__)) / sizeof(struct judder_arg_) - 1)
#define JUDDER_WRITE_(type, dynamic_name, id, ...)                                              \
	__extension__({                                                                         \
		_Static_assert(JUDDER_COUNT_(__VA_ARGS__) <= JUDDER_MAX_ARGS,                   \
			       "a judder event takes at most 8 args");                          \
		judder_write_(JUDDER_HERE_, type, dynamic_name, id, JUDDER_ARRAY_(__VA_ARGS__), \
			      JUDDER_COUNT_(__VA_ARGS__));                                      \
	})
#endif

/* Runs the rest if the category is on, and gives the site if it did. */
#define JUDDER_IF_ON_(category, name, ...)                                                   \
	__extension__({                                                                      \
		JUDDER_SITE_(category, name);                                                \
		JUDDER_IS_ON_() ? (__VA_ARGS__, JUDDER_HERE_) : (struct judder_site_ *)NULL; \
	})

#define JUDDER_LITERAL_(type, category, name, ...) \
	JUDDER_IF_ON_(category, name, JUDDER_WRITE_(type, NULL, 0, __VA_ARGS__))
#define JUDDER_DYNAMIC_(type, category, name, ...) \
	JUDDER_IF_ON_(category, "", JUDDER_WRITE_(type, judder_dynamic_name_(name), 0, __VA_ARGS__))

#define JUDDER_EVENT_(...) ((void)JUDDER_LITERAL_(__VA_ARGS__))
#define JUDDER_EVENT_DYNAMIC_(...) ((void)JUDDER_DYNAMIC_(__VA_ARGS__))
#define JUDDER_ASYNC_(type, category, name, id, ...) \
	((void)JUDDER_IF_ON_(category, name,         \
			     JUDDER_WRITE_(type, NULL, (uint64_t)(id), __VA_ARGS__)))
#define JUDDER_SAMPLE_(function, category, name, value) \
	((void)JUDDER_IF_ON_(category, name, function(JUDDER_HERE_, (double)(value))))

/*
 * A goto or a case label that jumps past a scope would end a span that never began. Only GCC's C
 * lets that compile, and it does refuse a jump past a variably modified type.
 */
#if defined(__cplusplus) || defined(__clang__)
#define JUDDER_NO_JUMP_PAST_(counter)
#else
/* clang-format off */
#define JUDDER_NO_JUMP_PAST_(counter) \
	_Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wvla\"") \
	typedef char (*judder_scope_##counter##_cannot_be_jumped_past_)[judder_no_arg_().type + 1] \
		__attribute__((unused)); \
	_Pragma("GCC diagnostic pop")
/* clang-format on */
#endif

#define JUDDER_SCOPE_VARIABLE_(counter)                      \
	JUDDER_NO_JUMP_PAST_(counter)                        \
	const struct judder_scope_ judder_scope_##counter##_ \
		__attribute__((cleanup(judder_scope_end_), unused))
#define JUDDER_SCOPE_(counter, type, ...) \
	JUDDER_SCOPE_VARIABLE_(counter) = { JUDDER_LITERAL_(type, __VA_ARGS__), type }
#define JUDDER_SCOPE_DYNAMIC_(counter, ...)                                              \
	JUDDER_SCOPE_VARIABLE_(counter) = { JUDDER_DYNAMIC_(JUDDER_BEGIN_, __VA_ARGS__), \
					    JUDDER_BEGIN_ }

#ifdef __cplusplus
}
#endif

#endif /* JUDDER_H */
