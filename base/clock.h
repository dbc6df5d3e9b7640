#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define NS_PER_MINUTE (60 * NS_PER_S)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

static inline uint64_t
clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t
monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t
boottime_ns(void)
{
	return clock_ns(CLOCK_BOOTTIME);
}

/* Never before 0. */
static inline uint64_t
time_plus(uint64_t ns, int64_t shift_ns)
{
	return shift_ns < 0 && ns < -(uint64_t)shift_ns ? 0 : ns + (uint64_t)shift_ns;
}

/* A 32-bit time_t ends after 68 years, and what wrapped around would be due at once. */
static inline time_t
seconds_from_ns(uint64_t ns, int32_t most_in_32_bits)
{
	uint64_t seconds = ns / NS_PER_S;

	return sizeof(time_t) == 4 && seconds > (uint64_t)most_in_32_bits ? most_in_32_bits
									  : (time_t)seconds;
}

static inline struct timespec
timespec_from_ns(uint64_t ns)
{
	return (struct timespec){ seconds_from_ns(ns, INT32_MAX), (long)(ns % NS_PER_S) };
}

/* For a delay. It leaves room for libevent to add the time since boot. */
static inline struct timeval
timeval_from_ns(uint64_t ns)
{
	return (struct timeval){ seconds_from_ns(ns, INT32_MAX / 2),
				 (suseconds_t)(ns % NS_PER_S / NS_PER_US) };
}

/* A timeout for poll() that does not end before the monotonic deadline. */
static inline int
ms_until(uint64_t deadline_ns)
{
	uint64_t now = monotonic_ns();
	uint64_t ms = deadline_ns > now ? (deadline_ns - now - 1) / NS_PER_MS + 1 : 0;

	return ms > INT32_MAX ? INT32_MAX : (int)ms;
}

#if defined(__x86_64__) || defined(__i386__)
/* The kernel's name for the clocksource that cpu_counter() reads. */
#define CPU_COUNTER_CLOCKSOURCE "tsc"

static inline uint64_t
cpu_counter(void)
{
	return __builtin_ia32_rdtsc();
}
#else
/* Elsewhere a direct read needs a barrier and may trap, so it gains nothing over the vDSO. */
static inline uint64_t
cpu_counter(void)
{
	return monotonic_ns();
}
#endif
