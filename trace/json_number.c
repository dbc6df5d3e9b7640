#include "trace/json_number.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

/* More than a number can have digits, so that a larger exponent changes nothing. */
#define MAX_EXPONENT INT64_C(10000000000)

static bool
is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

/* Appends the digits at *at to `value`, which may wrap around. */
static ALWAYS_INLINE uint64_t
take_digits(const char **at, const char *end, uint64_t value)
{
	const char *next = *at;

	for (; next < end && is_digit(*next); next++)
		value = value * 10 + (uint64_t)(*next - '0');
	*at = next;
	return value;
}

/* The same, but eight at a time while there are as many, as in a timestamp. */
static ALWAYS_INLINE uint64_t
take_many_digits(const char **at, const char *end)
{
	uint64_t value = 0, word, ones = UINT64_MAX / 0xff;

	for (; end - *at >= 8; *at += 8) {
		memcpy(&word, *at, sizeof(word));
		word = le64toh(word) ^ '0' * ones;
		if (word & 0xf0 * ones) /* of a number's characters, only digits are 0x3N */
			break;
		word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
		word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
		value = value * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
	}
	return take_digits(at, end, value);
}

static int64_t
read_exponent(const char *at, const char *end)
{
	int64_t exponent = 0;
	bool is_negative = false;

	for (; at < end; at++) {
		is_negative |= *at == '-';
		if (is_digit(*at))
			exponent = MIN(exponent * 10 + (*at - '0'), MAX_EXPONENT);
	}
	return is_negative ? -exponent : exponent;
}

static NOINLINE int64_t
any_microseconds_to_ns(const char *at, const char *end)
{
	const char *point = at, *exponent = at;
	int64_t ns = 0, n_whole; /* how many digits lie before the nanoseconds' point */

	take_digits(&point, end, 0);
	while (exponent < end && *exponent != 'e' && *exponent != 'E')
		exponent++;
	n_whole = (point - at) + 3 + read_exponent(exponent, end);
	for (; n_whole >= 0 && (at < exponent || ns != 0); n_whole--) {
		int digit;

		at += at < exponent && *at == '.';
		digit = at < exponent ? *at++ - '0' : 0;
		if (n_whole == 0)
			return ns + (digit >= 5);
		if (ns >= INT64_MAX / 10)
			return INT64_MAX;
		ns = ns * 10 + digit;
	}
	return ns;
}

/* Quick for what nearly every writer writes: up to 15 whole digits, and no exponent. */
static ALWAYS_INLINE int64_t
unsigned_microseconds_to_ns(const char *start, const char *end)
{
	static const unsigned scales[] = { 1000, 100, 10, 1 };
	const char *at = start, *fraction;
	uint64_t ns = take_many_digits(&at, end);

	if (UNLIKELY(at - start > 15 || (at < end && *at != '.')))
		return any_microseconds_to_ns(start, end);
	if (at == end)
		return (int64_t)ns * 1000;
	fraction = ++at;
	ns = take_digits(&at, end - at > 3 ? at + 3 : end, ns);
	ns = ns * scales[at - fraction] + (at < end && *at >= '5');
	take_many_digits(&at, end);
	return LIKELY(at == end) ? (int64_t)ns : any_microseconds_to_ns(start, end);
}

int64_t
json_microseconds_to_ns(const char *text, size_t length)
{
	bool is_negative = text[0] == '-';
	int64_t ns = unsigned_microseconds_to_ns(text + is_negative, text + length);

	return is_negative ? -ns : ns;
}

bool
json_plain_int32(const char *text, size_t length, int32_t *out)
{
	const char *end = text + length, *digits = text + (length > 0 && text[0] == '-'),
		   *at = digits;
	uint64_t value = take_digits(&at, end, 0);

	if (at < end || at == digits || length > 11 || value > INT32_MAX ||
	    (*digits == '0' && length > 1))
		return false;
	*out = digits > text ? -(int32_t)value : (int32_t)value;
	return true;
}

double
json_double(const char *text, size_t length)
{
	static const double powers[] = { 1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
					 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15 };
	const char *end = text + length, *at = text + (text[0] == '-'), *fraction;
	uint64_t digits = take_digits(&at, end, 0);
	double value;

	fraction = at += at < end && *at == '.';
	digits = take_digits(&at, end, digits);
	if (at < end || length >= ARRAY_SIZE(powers))
		return strtod(text, NULL);
	/* Both are exact, so the quotient is rounded as strtod() would round it. */
	value = (double)digits / powers[at - fraction];
	return text[0] == '-' ? -value : value;
}

void
json_number_to_arg(const char *text, size_t length, struct trace_arg *arg)
{
	static const char largest[] = "18446744073709551615";
	bool is_negative = text[0] == '-';
	const char *end = text + length, *digits = text + is_negative, *at = digits;
	uint64_t value = take_many_digits(&at, end);
	size_t n_digits = (size_t)(at - digits);

	if (at < end || n_digits > strlen(largest) ||
	    (n_digits == strlen(largest) && memcmp(digits, largest, n_digits) > 0) ||
	    (is_negative && value > (uint64_t)INT64_MAX + 1)) {
		arg->type = TRACE_ARG_DOUBLE;
		arg->double_value = json_double(text, length);
		return;
	}
	arg->type = is_negative || value <= INT64_MAX ? TRACE_ARG_INT : TRACE_ARG_UINT;
	arg->uint_value = is_negative ? 0 - value : value;
}
