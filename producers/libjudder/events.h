/* What the library's own sites share with the macros'. */
#pragma once

#include "judder.h"
#include "producers/libjudder/payload.h"

/*
 * Adds an app's args, or the library's, whose type may be any shm_field that is an arg. The last
 * are left out if there are more than the daemon takes.
 */
void events_add_args(struct payload *payload, const struct judder_arg_ *args, size_t n_args);
