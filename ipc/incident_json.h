/* For `judder incidents --json` and the summaries that leave the device: see docs/uploads.md. */
#pragma once

#include "base/json_document.h"
#include "ipc/control.pb-c.h"

void json_add_incident(struct json_document *json, const char *key,
		       const Control__Incident *incident);
