/* A target's main() in a build without libFuzzer: runs the files named, or else its corpus. */
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "tests/fuzz/fuzz.h"

#pragma weak LLVMFuzzerInitialize

static void
replay(const char *path)
{
	autofree uint8_t *data = NULL;
	struct stat status;
	size_t size;

	fprintf(stderr, "%s\n", path);
	REQUIRE(stat(path, &status) == 0);
	size = (size_t)status.st_size;
	/* No spare byte, so that ASan sees a read past the end. */
	data = malloc(size ? size : 1);
	REQUIRE(data && read_file(path, data, size) == (ssize_t)size);
	LLVMFuzzerTestOneInput(data, size);
}

static int
replay_corpus(const char *target)
{
	const char *top = getenv("srcdir"); /* from automake */
	char pattern[PATH_MAX];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/tests/fuzz/corpus/%s/*", top ? top : ".", target);
	if (glob(pattern, 0, NULL, &found) != 0) {
		fprintf(stderr, "there is nothing to replay in %s\n", pattern);
		return EXIT_FAILURE;
	}
	for (size_t i = 0; i < found.gl_pathc; i++)
		replay(found.gl_pathv[i]);
	globfree(&found);
	return EXIT_SUCCESS;
}

int
main(int argc, char **argv)
{
	if (LLVMFuzzerInitialize)
		LLVMFuzzerInitialize(&argc, &argv);
	if (argc == 1)
		return replay_corpus(basename(argv[0]));
	for (int i = 1; i < argc; i++)
		replay(argv[i]);
	return EXIT_SUCCESS;
}
