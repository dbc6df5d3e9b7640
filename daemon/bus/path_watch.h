/* Waits, without polling, for a file to appear or to be touched, along with its directories. */
#pragma once

struct event_base;
struct path_watch;

struct path_watch *path_watch_new(struct event_base *events, void (*on_change)(void *data),
				  void *data);
void path_watch_free(struct path_watch *watch);

/* For one call of `on_change`, which may be for a directory on the way: look, and arm it again. */
int path_watch_arm(struct path_watch *watch, const char *path);
void path_watch_disarm(struct path_watch *watch);
