#pragma once

#include <stdio.h>

#include "cli/top/model.h"

/* One line, as docs/reference/top.md describes it. 0 or -ENOMEM. */
int top_print_json(const struct top_model *model, FILE *out);
