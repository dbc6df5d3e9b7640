/* Numbers for the names of a surface's GPU passes. */
#include "base/text.h"
#include "daemon/live/live_private.h"

#define NAMES_MAX 64

uint32_t
pass_names_number(struct pass_names *names, const char *text)
{
	size_t count = names->texts.count;
	char *copy;

	/* Each frame has its passes in the same order, so the search starts after the last. */
	for (size_t i = 0; i < count; i++) {
		names->last = names->last + 1 < count ? names->last + 1 : 0;
		if (strcmp(names->texts.items[names->last], text) == 0)
			return (uint32_t)names->last + 1;
	}
	copy = count < NAMES_MAX ? strdup(text) : NULL;
	if (!copy || ARRAY_APPEND(&names->texts, copy) < 0) {
		free(copy);
		return 0;
	}
	names->last = count;
	return (uint32_t)count + 1;
}

const char *
pass_names_text(const struct pass_names *names, uint32_t number)
{
	return number ? names->texts.items[number - 1] : NULL;
}

void
pass_names_deinit(struct pass_names *names)
{
	ARRAY_FOR_EACH (text, &names->texts)
		free(*text);
	free(names->texts.items);
}
