/* `judder bench --list`. */
#pragma once

#include <stdio.h>

#include "producers/bench/catalog.h"

/* 0 or -ENOMEM. */
int listing_write(const workload_list *list, bool as_json, FILE *out);
