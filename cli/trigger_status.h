/* The triggers' part of `judder status`. `triggers` is NULL from a daemon that has none. */
#pragma once

#include "base/json_document.h"
#include "ipc/control.pb-c.h"

void triggers_print(Control__Triggers *triggers);
void triggers_put_json(struct json_document *json, const Control__Triggers *triggers);

const char *firing_result_name(const Control__Firing *firing);
