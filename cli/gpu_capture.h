/* The raw files of a survey, in a directory. judder(1) has the layout. These log their errors. */
#pragma once

#include "cli/gpu_live.h"

/* Fails unless the directory is empty, or could be made. */
int gpu_capture_check(const char *directory);

/* Saves all or nothing, and says what it holds. */
int gpu_capture_save(const char *directory, const struct gpu_survey *survey,
		     const struct gpu_journal *journal);

/* Surveys a capture, and nothing outside it. */
int gpu_capture_replay(const char *directory, struct gpu_survey *survey);
