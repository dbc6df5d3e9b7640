/* judder-uplink's part of `judder status` and `judder doctor`. `uplink` is NULL if none reported.
 */
#pragma once

#include "base/json_document.h"
#include "cli/doctor_report.h"
#include "ipc/control.pb-c.h"

void uplink_print(Control__Uplink *uplink);
void uplink_put_json(struct json_document *json, const Control__Uplink *uplink);
void uplink_diagnose(struct doctor_report *report, const Control__Uplink *uplink);
