/* Numbers, sizes and durations as people write them. */
#pragma once

#include <stdint.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* For error messages. */
#define SIZE_EXAMPLES "such as 512K, 16M or 1G"
#define DURATION_EXAMPLES "such as 250ms, 5s, 10m or 1h"

/* Both return 0, -EINVAL or -ERANGE. Case and spaces do not matter; fractions are allowed. */
int parse_size(const char *text, uint64_t *bytes);  /* K, KB and KiB are all 1024 */
int parse_duration(const char *text, uint64_t *ns); /* a bare number is seconds */

/* In decimal, from `min` to `max`. It may have a sign, and spaces around it. Returns as above. */
int parse_whole_number(const char *text, uint64_t min, uint64_t max, uint64_t *number);

/* The same for one that `*text` starts with, which is then moved past the digits. */
int take_whole_number(const char **text, uint64_t min, uint64_t max, uint64_t *number);

/* Returned by value, so that `format_size(n).text` can be a printf argument. */
struct formatted {
	char text[32];
};

struct formatted format_size(uint64_t bytes);
struct formatted format_duration(uint64_t ns);
