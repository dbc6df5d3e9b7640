#include "metrics/miss_groups.h"

#include <math.h>
#include <string.h>

bool
missed_frame_is_worse(const struct missed_frame *a, const struct missed_frame *b)
{
	double a_ms = fmax(a->evidence.frame_time.value, 0);
	double b_ms = fmax(b->evidence.frame_time.value, 0);

	return (COMPARE(missed_frame_cost(a), missed_frame_cost(b))
			?: COMPARE(a_ms, b_ms) ?: COMPARE(b, a)) > 0;
}

int
miss_group_compare(const void *a, const void *b)
{
	const struct miss_group *first = a, *second = b;

	return COMPARE(first->cause, second->cause)
		       ?: strcmp(first->state ?: "", second->state ?: "");
}

static int
worst_first(const void *a, const void *b)
{
	const struct miss_group *first = a, *second = b;

	return COMPARE(second->refreshes, first->refreshes)
		       ?: COMPARE(second->n_frames, first->n_frames) ?: miss_group_compare(a, b);
}

static void
merge(struct miss_group *group, const struct miss_group *single)
{
	group->n_frames++;
	group->refreshes += single->refreshes;
	if (missed_frame_is_worse(single->worst, group->worst))
		group->worst = single->worst;
}

int
miss_groups_find(const struct report *report, miss_groups *groups)
{
	size_t n_groups = 0;

	*groups = (miss_groups){ 0 };
	ARRAY_FOR_EACH (missed, &report->missed)
		if (ARRAY_APPEND(groups,
				 (struct miss_group){ missed->evidence.cause, missed->state, 1,
						      missed_frame_cost(missed), missed }) < 0)
			return -ENOMEM;
	ARRAY_SORT(groups, miss_group_compare);
	ARRAY_FOR_EACH (single, groups) {
		if (n_groups > 0 && miss_group_compare(&groups->items[n_groups - 1], single) == 0)
			merge(&groups->items[n_groups - 1], single);
		else
			groups->items[n_groups++] = *single;
	}
	groups->count = n_groups;
	ARRAY_SORT(groups, worst_first);
	return 0;
}
