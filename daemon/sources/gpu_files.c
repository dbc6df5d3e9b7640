#include "daemon/sources/gpu_files.h"

#include <glob.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"

struct gpu_files
gpu_files_from_environment(void)
{
	const char *root = secure_getenv(GPU_ROOT_VARIABLE);

	return (struct gpu_files){ .root = root ? root : "", .now_ns = monotonic_ns };
}

ssize_t
gpu_files_read(const struct gpu_files *files, const char *directory, const char *name, void *bytes,
	       size_t size)
{
	char path[PATH_MAX];
	ssize_t length;

	if (snprintf(path, sizeof(path), "%s%s/%s", files->root, directory, name) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (files->fetch)
		length = files->fetch(files->context, path + strlen(files->root), bytes, size);
	else
		length = read_file(path, bytes, size);
	if (length == (ssize_t)size)
		length = -EFBIG;
	if (files->witness)
		files->witness(files->context, path + strlen(files->root), bytes, length);
	return length;
}

ssize_t
gpu_files_read_text(const struct gpu_files *files, const char *directory, const char *name,
		    char *text, size_t size)
{
	ssize_t length = gpu_files_read(files, directory, name, text, size);

	if (length <= 0 || text[length - 1] != '\n' || memchr(text, '\0', (size_t)length)) {
		text[0] = '\0';
		return length < 0 ? length : -EBADMSG;
	}
	text[length - 1] = '\0';
	return length - 1;
}

int
gpu_files_read_number(const struct gpu_files *files, const char *directory, const char *name,
		      int64_t *number)
{
	char text[32], *end;
	ssize_t length = gpu_files_read_text(files, directory, name, text, sizeof(text));
	long long parsed;

	if (length < 0)
		return length == -EFBIG ? -EBADMSG : (int)length;
	errno = 0;
	parsed = strtoll(text, &end, 10);
	if (errno || end == text || *end != '\0')
		return -EBADMSG;
	*number = parsed;
	return 0;
}

static void
put_literally(FILE *pattern, const char *text)
{
	for (; *text; text++) {
		if (strchr("\\*?[]{},", *text))
			fputc('\\', pattern);
		fputc(*text, pattern);
	}
}

static int
compare_paths(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

int
gpu_files_find(const struct gpu_files *files, const char *directory, const char *pattern,
	       struct gpu_paths *paths)
{
	CLEANUP(globfree) glob_t matches = { 0 };
	autofree char *whole = NULL;
	size_t size;
	FILE *text = open_memstream(&whole, &size);
	int r;

	if (!text)
		return -ENOMEM;
	put_literally(text, files->root);
	put_literally(text, directory);
	fprintf(text, "/%s", pattern);
	if (fclose(text) != 0)
		return -ENOMEM;
	r = glob(whole, GLOB_BRACE | GLOB_NOSORT, NULL, &matches);
	if (r != 0)
		return r == GLOB_NOSPACE ? -ENOMEM : 0;

	qsort(matches.gl_pathv, matches.gl_pathc, sizeof(char *), compare_paths);
	if (ARRAY_RESERVE(&paths->found, paths->found.count + matches.gl_pathc) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < matches.gl_pathc; i++) {
		char *path = strdup(matches.gl_pathv[i] + strlen(files->root));

		if (!path)
			return -ENOMEM;
		paths->found.items[paths->found.count++] = path;
		if (files->listed)
			files->listed(files->context, path);
	}
	return 0;
}

void
gpu_paths_clear(struct gpu_paths *paths)
{
	ARRAY_FOR_EACH (path, &paths->found)
		free(*path);
	free(paths->found.items);
	*paths = (struct gpu_paths){ 0 };
}

const char *
gpu_files_explain(int error)
{
	if (error == -EBADMSG)
		return "it is cut short, or in an unknown form";
	if (error == -ETIMEDOUT)
		return "it gives no answer";
	return error == -EFBIG ? "it is larger than expected" : strerror(-error);
}
