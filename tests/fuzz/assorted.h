/* The parsers of assorted.c that are in optional parts. */
#pragma once

#include "tests/fuzz/rig.h"

/* These get the input with a NUL after it. */
void try_accept_header(const char *text, size_t size);
void try_http_refusal(const char *text, size_t size);
void try_wayland_events(const char *bytes, size_t size);
void try_shader(const char *bytes, size_t size);
