/* The vblank source's part of `judder doctor`. */
#pragma once

#include "daemon/sources/finding.h"

void vblank_examine(struct examination *examination);
