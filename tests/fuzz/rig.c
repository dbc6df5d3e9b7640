#include "tests/fuzz/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/fuzz/mutate.h"

#define SEPARATOR "\n--\n"

#pragma weak LLVMFuzzerMutate

static int stdout_file = -1;

bool
is_turn_of(size_t way, size_t n_ways, size_t size)
{
	return !LLVMFuzzerMutate || size % n_ways == way;
}

bool
take_next_file(struct bytes *rest, struct bytes *file)
{
	const uint8_t *end;

	if (!rest->data)
		return false;
	end = memmem(rest->data, rest->size, SEPARATOR, strlen(SEPARATOR));
	*file = *rest;
	rest->data = end ? end + strlen(SEPARATOR) : NULL;
	if (end) {
		file->size = (size_t)(end + 1 - file->data);
		rest->size -= (size_t)(rest->data - file->data);
	}
	return true;
}

void
capture_stdout(void)
{
	fflush(stdout);
	fuzz_file_set(&stdout_file, "", 0);
	REQUIRE(dup2(stdout_file, STDOUT_FILENO) == STDOUT_FILENO);
}

char *
captured_stdout(size_t *size)
{
	char *text;

	REQUIRE(fflush(stdout) == 0);
	*size = (size_t)lseek(stdout_file, 0, SEEK_END);
	text = malloc(*size + 1);
	REQUIRE(text && pread(stdout_file, text, *size, 0) == (ssize_t)*size);
	text[*size] = '\0';
	return text;
}
