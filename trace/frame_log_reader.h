/* Reads a PresentMon or MangoHud log, also one that a spreadsheet has saved again. */
#pragma once

#include "trace/frame_log.h"
#include "trace/input.h"
#include "trace/notes.h"

struct frame_log_problem {
	enum {
		FRAME_LOG_NO_PROBLEM, /* with the text, that is */
		FRAME_LOG_NOT_A_LOG,  /* `text` is what it is instead */
		FRAME_LOG_BAD_LINE,   /* `text` has the line's number, the cause and the fix */
	} kind;
	char text[400];
};

/* -EBADMSG with a problem, -ENOMEM, or the input's error. */
int frame_log_read(struct trace_input input, struct trace_notes notes, struct frame_log **out,
		   struct frame_log_problem *problem);
