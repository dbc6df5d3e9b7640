/* A finished survey on standard output: each round but the first, which only starts an interval. */
#pragma once

#include "cli/gpu_survey.h"

/* Both return 0 or -ENOMEM. */
int gpu_print_json(const struct gpu_survey *survey);
int gpu_print_text(const struct gpu_survey *survey, bool is_replay);
