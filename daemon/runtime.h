/* The runtime directory, which one daemon holds at a time. */
#pragma once

#include "daemon/daemon.h"

/* Makes and locks it. Gives the descriptor that holds the lock, or a negative errno. */
int runtime_claim(const char *directory, struct problem *problem);

/* Removes the directory of rings if it is empty, and with `entirely` the runtime directory too. */
void runtime_tidy(const char *directory, bool entirely);
