#include "daemon/store/day_tally.h"

#include <inttypes.h>
#include <stdio.h>

#include "daemon/store/age_clock.h"
#include "daemon/store/state_file.h"

void
day_tally_add(struct day_tally *tally, uint64_t age_ns, uint64_t bytes)
{
	uint64_t hour = MAX(age_ns / NS_PER_HOUR, tally->newest_hour);

	for (uint64_t i = 0; i < MIN(hour - tally->newest_hour, DAY_TALLY_HOURS); i++)
		tally->bytes[(hour - i) % DAY_TALLY_HOURS] = 0;
	tally->newest_hour = hour;
	tally->bytes[hour % DAY_TALLY_HOURS] += bytes;
}

void
day_tally_take_back(struct day_tally *tally, uint64_t added_age_ns, uint64_t bytes)
{
	uint64_t hour = added_age_ns / NS_PER_HOUR, *sum = &tally->bytes[hour % DAY_TALLY_HOURS];

	if (tally->newest_hour - hour < DAY_TALLY_HOURS)
		*sum -= MIN(*sum, bytes);
}

uint64_t
day_tally_total(struct day_tally *tally, uint64_t age_ns)
{
	uint64_t total = 0;

	day_tally_add(tally, age_ns, 0);
	for (size_t i = 0; i < DAY_TALLY_HOURS; i++)
		total += tally->bytes[i];
	return total;
}

void
day_tally_format(const struct day_tally *tally, char out[DAY_TALLY_TEXT_BYTES])
{
	int used = snprintf(out, DAY_TALLY_TEXT_BYTES, "%" PRIu64, tally->newest_hour);

	for (size_t i = 0; i < DAY_TALLY_HOURS; i++)
		used += snprintf(out + used, (size_t)(DAY_TALLY_TEXT_BYTES - used), " %" PRIu64,
				 tally->bytes[i]);
}

void
day_tally_parse(struct day_tally *tally, const char *text, uint64_t age_ns)
{
	text = state_parse_numbers(text, &tally->newest_hour, 1);
	if (!state_parse_numbers(text, tally->bytes, DAY_TALLY_HOURS) ||
	    tally->newest_hour > age_ns / NS_PER_HOUR)
		*tally = (struct day_tally){ 0 };
}
