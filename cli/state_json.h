/* What --json prints on stdout. Scripts depend on these names. Both log their errors. */
#pragma once

#include "ipc/control.pb-c.h"

int status_print_json(const Control__Status *status);
int incidents_print_json(const Control__Incidents *list);
int summary_print_json(const Control__Summary *summary, const char *path);
int firing_print_json(const char *name, const Control__Firing *firing);
