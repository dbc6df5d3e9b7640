#include "producers/display/feed.h"

struct display_feed *
display_feed_new(struct capture_surface *surface, const struct native_window *window)
{
	return NULL;
}

void
display_feed_before_swap(struct display_feed *feed, struct capture_frame frame)
{
}

void
display_feed_after_swap(struct display_feed *feed, struct capture_frame frame, bool succeeded)
{
}

void
display_feed_free(struct display_feed *feed)
{
}

void
display_feed_abandon(struct display_feed *feed)
{
}
