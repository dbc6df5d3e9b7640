/*
 * Category lists, such as "gfx,gpu.*,-noisy": shell patterns, of which those with a '-' exclude.
 * An exclusion always wins, and a list with nothing else starts from "*". A category that starts
 * with "debug." matches only patterns that start so too. Frames are in unless excluded.
 */
#pragma once

#include <stdbool.h>

#include "base/frame_events.h"

#define CATEGORY_LIST_MAX 1023
#define CATEGORY_TRIGGER "judder.trigger"

/* NULL if the list is allowed, and otherwise the rule that it breaks. */
const char *category_list_problem(const char *list);

/* Triggers and app states have such a category, and are in every session. */
bool category_is_always_on(const char *category);

bool category_list_matches(const char *list, const char *category);
