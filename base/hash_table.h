/* uthash, made to leave an item out when memory runs short. By itself it would exit. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
