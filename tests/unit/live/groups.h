/* The groups of test_live, a file each. They return how many of their tests failed. */
#pragma once

int test_conditions(void);
int test_frames(void);
int test_misses(void);
int test_limits(void);
