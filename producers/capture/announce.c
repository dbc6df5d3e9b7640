#include "producers/capture/announce.h"

void
announce_surface(const char *name, struct frame_sources sources)
{
}

void
announce_unrecorded(enum graphics_api api)
{
}
