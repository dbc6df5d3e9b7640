#include "metrics/miss_groups.h"

#include <string.h>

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
	uint64_t worst = missed_frame_cost(group->worst);

	group->n_frames++;
	group->refreshes += single->refreshes;
	if (single->refreshes > worst ||
	    (single->refreshes == worst && single->worst < group->worst))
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
