/* Text for a terminal of 80 columns. */
#pragma once

#define PARAGRAPH_COLUMNS 80

/*
 * Prints `text`, which may be anyone's, from column `indent`, where the cursor is. It is broken at
 * spaces, and goes on in that column.
 */
void paragraph_print(int indent, const char *text);
