/* Bytes over the last day of the age clock. Each counts for 24 to 25 hours. Start from zero. */
#pragma once

#include <stdint.h>

#define DAY_TALLY_HOURS 25
#define DAY_TALLY_TEXT_BYTES ((DAY_TALLY_HOURS + 1) * 21 + 1)

struct day_tally {
	uint64_t newest_hour;
	uint64_t bytes[DAY_TALLY_HOURS]; /* by the hour, modulo their number */
};

void day_tally_add(struct day_tally *tally, uint64_t age_ns, uint64_t bytes);
void day_tally_take_back(struct day_tally *tally, uint64_t added_age_ns, uint64_t bytes);
uint64_t day_tally_total(struct day_tally *tally, uint64_t age_ns);

void day_tally_format(const struct day_tally *tally, char out[DAY_TALLY_TEXT_BYTES]);

/* Text that is NULL or damaged, or from after `age_ns`, gives an empty tally. */
void day_tally_parse(struct day_tally *tally, const char *text, uint64_t age_ns);
