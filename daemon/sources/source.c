#include "daemon/sources/source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "daemon/sources/source_types.h"

const struct source_type *const source_types[] = {
#ifdef WITH_VBLANK
	&vblank_source,
#endif
#ifdef WITH_FDINFO
	&fdinfo_source,
#endif
#ifdef WITH_SYSFS
	&sysfs_source,
#endif
#ifdef WITH_NVML
	&nvml_source,
#endif
#ifdef WITH_TRACEFS
	&tracefs_source,
#endif
	NULL,
};

static bool
item_is(const char *item, size_t length, const char *name)
{
	return strlen(name) == length && strncasecmp(item, name, length) == 0;
}

/* Adds what one item of a list stands for. False if it stands for nothing. */
static bool
add_item(const char *item, size_t length, uint32_t *set)
{
	bool all = item_is(item, length, "all") || item_is(item, length, "*"), known = all;

	for (unsigned i = 0; source_types[i]; i++) {
		if (all || item_is(item, length, source_types[i]->name)) {
			*set |= UINT32_C(1) << i;
			known = true;
		}
	}
	return known;
}

static int
append_choices(char *error, size_t size)
{
	size_t used = strlen(error);

	snprintf(error + used, size - used, ": choose from ");
	for (unsigned i = 0; source_types[i]; i++) {
		used = strlen(error);
		snprintf(error + used, size - used, "%s, ", source_types[i]->name);
	}
	used = strlen(error);
	snprintf(error + used, size - used, "all or none");
	return -EINVAL;
}

int
source_set_parse(const char *list, uint32_t *set, char *error, size_t error_size)
{
	size_t length, count = 0;
	uint32_t named = 0;
	bool none = false;

	for (const char *item; (item = text_list_next(&list, &length)); count++) {
		if (item_is(item, length, "none")) {
			none = true;
		} else if (!add_item(item, length, &named)) {
			snprintf(error, error_size, "there is no source '%.*s'",
				 (int)text_cut_length(item, length < 32 ? length : 32), item);
			return append_choices(error, error_size);
		}
	}
	if (count == 0 || (none && count > 1)) {
		snprintf(error, error_size, "%s",
			 none ? "'none' cannot be one of several sources" : "no source is named");
		return append_choices(error, error_size);
	}
	*set = named;
	return 0;
}
