/* `judder telemetry --json` */
#pragma once

#include "ipc/telemetry.h"

int telemetry_write_json(FILE *out, const Control__Telemetry *telemetry);
