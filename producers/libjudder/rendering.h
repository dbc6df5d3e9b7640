/* Lets the daemon know that the app renders, whatever is being recorded. Any thread. */
#pragma once

#include <stdbool.h>

/* Something has just happened to a frame. */
void rendering_note(void);

/* The same, for its begin or its end. */
void rendering_note_frame(bool is_in_progress);
