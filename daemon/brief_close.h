/*
 * A client can send us the last reference to a socket that lingers, and closing that waits for as
 * long as the client has chosen. So does closing a socket that holds one unread, and so does a read
 * that has no room for one. Any signal ends the wait, so a timer ticks during such calls.
 *
 * For the event loop's thread only.
 */
#pragma once

void brief_closes_begin(void);
void brief_closes_end(void);

/* For CLEANUP(). */
void brief_closep(int *fd);
