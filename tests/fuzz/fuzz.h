/*
 * A target is NAME.c, which defines LLVMFuzzerTestOneInput(), and the inputs in corpus/NAME/.
 * NAME.dict, if there is one, has the words of its format.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns 0. It must not change the input, nor keep anything of it for the next call. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Optional, and called once before the first input. Returns 0. */
__attribute__((visibility("default"))) int LLVMFuzzerInitialize(int *argc, char ***argv);

/* Something that must hold whatever the input is. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

/* Says what did not hold, and aborts. */
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Keeps the log off stderr from now on. Returns how many errors it has had since the last call. */
unsigned fuzz_take_errors(void);

/* Replaces the contents of a file in memory, which is made if *fd is negative. */
void fuzz_file_set(int *fd, const void *data, size_t size);

struct fuzz_path {
	char text[32];
};

/* A path that opens such a file anew. */
struct fuzz_path fuzz_file_path(int fd);
