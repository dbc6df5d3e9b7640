/* The telemetry's part of `judder status` and `judder doctor`. `state` may be NULL. */
#pragma once

#include "base/json_document.h"
#include "cli/doctor_report.h"
#include "ipc/control.pb-c.h"

void telemetry_state_print(Control__TelemetryState *state);
void telemetry_state_put_json(struct json_document *json, const Control__TelemetryState *state);
void telemetry_state_diagnose(struct doctor_report *report, const Control__TelemetryState *state);
