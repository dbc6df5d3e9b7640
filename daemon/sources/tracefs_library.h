/*
 * libtracefs and libtraceevent, loaded once they are needed. Linked, they would add 0.2 MiB to a
 * judderd that leaves tracefs to the helper.
 */
#pragma once

#include <kbuffer.h>
#include <tracefs.h>

#include "daemon/sources/finding.h"

#define TRACEFS_LIBRARY_CALLS(X)       \
	X(kbuffer_alloc)               \
	X(kbuffer_event_size)          \
	X(kbuffer_free)                \
	X(kbuffer_load_subbuffer)      \
	X(kbuffer_missed_events)       \
	X(kbuffer_next_event)          \
	X(kbuffer_read_event)          \
	X(kbuffer_subbuffer_size)      \
	X(kbuffer_timestamp)           \
	X(tep_alloc)                   \
	X(tep_find_any_field)          \
	X(tep_free)                    \
	X(tep_get_header_page_size)    \
	X(tep_get_sub_buffer_size)     \
	X(tep_parse_format)            \
	X(tep_parse_header_page)       \
	X(tracefs_event_file_read)     \
	X(tracefs_event_file_write)    \
	X(tracefs_instance_alloc)      \
	X(tracefs_instance_destroy)    \
	X(tracefs_instance_file_open)  \
	X(tracefs_instance_file_read)  \
	X(tracefs_instance_file_write) \
	X(tracefs_instance_free)       \
	X(tracefs_instance_get_name)

#define TRACEFS_LIBRARY_MEMBER(name) typeof(name) *(name);

/* Only for use after a load that worked. It stays loaded. */
extern struct tracefs_library {
	TRACEFS_LIBRARY_CALLS(TRACEFS_LIBRARY_MEMBER)
} libtracefs;

struct finding tracefs_library_load(void);

static inline void
tep_freep(struct tep_handle **parser)
{
	if (*parser)
		libtracefs.tep_free(*parser);
}
