#pragma once

#include <err.h>

#define REQUIRE(condition) ((condition) ? (void)0 : errx(1, "failed: %s", #condition))
