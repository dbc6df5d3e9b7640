/* The producer socket: who is connected, what they are told, and when they are drained. */
#pragma once

#include "daemon/session.h"

int producers_start(struct daemon *daemon, struct problem *problem);
void producers_stop(struct daemon *daemon);

/* Takes in all that has been written, even by a program that is yet to be accepted. */
void producers_collect(struct daemon *daemon);

/* That, and then notes in the session what is true now: open spans and thread names. */
void producers_prepare_snapshot(struct daemon *daemon, struct session *session);

/* Has the buffers drained at the pace of busy ones, at least twice more. */
void producers_expect_more(struct daemon *daemon);

/* After judderd's beat has changed. */
void producers_follow_beat(struct daemon *daemon);

/* Calls rendering_look() for each. */
void producers_look_for_rendering(struct daemon *daemon);

void producers_add_session(struct daemon *daemon, struct session *session);
void producers_remove_session(struct daemon *daemon, struct session *session);
void producers_change_categories(struct daemon *daemon, struct session *session);

/* True once every producer has switched its categories for the sessions as they are. */
bool producers_have_switched(const struct daemon *daemon);

size_t producers_count(const struct daemon *daemon);
uint64_t producers_count_rejected(const struct daemon *daemon);
