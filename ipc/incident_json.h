/* For `judder incidents --json` and the uploaded summaries of docs/reference/uplink.md. */
#pragma once

#include "base/json_document.h"
#include "ipc/control.pb-c.h"

void json_add_incident(struct json_document *json, const char *key,
		       const Control__Incident *incident);
