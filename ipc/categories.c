#include "ipc/categories.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

static bool
is_debug(const char *text)
{
	return strncmp(text, "debug.", strlen("debug.")) == 0;
}

const char *
category_list_problem(const char *list)
{
	const char *cursor = list, *item;
	size_t length, count = 0;

	if (strlen(list) > CATEGORY_LIST_MAX)
		return "a category list is at most 1023 bytes";
	for (; (item = text_list_next(&cursor, &length)); count++) {
		if (item[0] == '-' && length == 1)
			return "a '-' in a category list needs a pattern after it";
		/* Such a list would match nothing, without a word. */
		if (strcspn(item, " \t;\"'") < length)
			return "categories are separated by commas, and have no spaces or quotes";
	}
	return count ? NULL : "a category list needs at least one pattern, such as '*'";
}

bool
category_is_always_on(const char *category)
{
	return strcmp(category, CATEGORY_TRIGGER) == 0 || strcmp(category, CATEGORY_STATE) == 0;
}

static bool
matches(const char *list, const char *category, bool included)
{
	bool has_inclusion = false;
	char pattern[CATEGORY_LIST_MAX + 1];
	const char *item;
	size_t length;

	while ((item = text_list_next(&list, &length)) && length < sizeof(pattern)) {
		memcpy(pattern, item, length);
		pattern[length] = '\0';
		if (pattern[0] == '-') {
			if (fnmatch(pattern + 1, category, 0) == 0)
				return false;
			continue;
		}
		has_inclusion = true;
		/* The usual list then maps none of fnmatch() into an app. */
		if ((strcmp(pattern, "*") == 0 || fnmatch(pattern, category, 0) == 0) &&
		    (is_debug(pattern) || !is_debug(category)))
			included = true;
	}
	return included || (!has_inclusion && !is_debug(category));
}

bool
category_list_matches(const char *list, const char *category)
{
	if (category_is_always_on(category))
		return true;
	/* These mean nothing without their frames. */
	if (strcmp(category, CATEGORY_FRAME_GPU) == 0 || strcmp(category, CATEGORY_FRAME_SWAP) == 0)
		return matches(list, CATEGORY_FRAME, true) && matches(list, category, true);
	return matches(list, category, strcmp(category, CATEGORY_FRAME) == 0);
}
