/* What the nvml source tells `judder status` and `judder doctor`. */
#pragma once

#include "daemon/sources/finding.h"
#include "daemon/sources/nvml_reader.h"

void nvml_report_status(const struct nvml_reader *reader, struct source_status *status);
void nvml_examine(struct examination *examination);
