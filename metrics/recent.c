#include "metrics/recent.h"

#include "metrics/frame.h"

void
recent_add(struct recent *recent, int64_t ns)
{
	int64_t *sorted = recent->sorted;
	unsigned hole = 0;

	if (!is_known(ns))
		return;
	if (recent->count < RECENT_COUNT)
		hole = recent->count++;
	else
		for (unsigned i = 0; i < RECENT_COUNT; i++)
			hole += sorted[i] < recent->by_age[recent->next];
	for (; hole > 0 && sorted[hole - 1] > ns; hole--)
		sorted[hole] = sorted[hole - 1];
	for (; hole + 1 < recent->count && sorted[hole + 1] < ns; hole++)
		sorted[hole] = sorted[hole + 1];
	sorted[hole] = ns;
	recent->by_age[recent->next] = ns;
	recent->next = (recent->next + 1) % RECENT_COUNT;
}

int64_t
recent_median(const struct recent *recent)
{
	return recent->count ? recent->sorted[recent->count / 2] : UNKNOWN_NS;
}
