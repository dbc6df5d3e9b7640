/* Tells formats apart by their first bytes. */
#pragma once

#include "cli/input.h"

#define INPUT_HEAD_SIZE 1024

/* Whether `size` bytes settle the format, so that a live stream need not be waited for. */
bool input_head_is_enough(const char *head, size_t size);

/*
 * `head` is enough, INPUT_HEAD_SIZE bytes, or the whole input. Returns NULL and sets *out, or says
 * what the input is instead, such as "a PNG image".
 */
const char *input_recognise(const char *head, size_t size, enum input_format *out);
