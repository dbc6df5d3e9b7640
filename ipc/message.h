#pragma once

#include <protobuf-c/protobuf-c.h>

/* A deep copy, to be freed as an unpacked message is. NULL without memory. */
void *message_copy(const ProtobufCMessage *message);
