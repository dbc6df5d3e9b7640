/* The smaller parsers. An input's first byte picks one, and the rest is for it. */
#include "tests/fuzz/assorted.h"

#include <elf.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/macros.h"
#include "cli/executable.h"
#include "tests/fuzz/commands.h"
#include "tests/fuzz/rig/scratch.h"

#define CAPTURED_PATH_MAX 200
/* With PATH as below, a script can name itself: "#!/usr/bin/env 100". */
#define COMMAND_FD 100

/* Its first line is its path. One that cannot be, such as a file's in a file, is left out. */
static void
put_captured_file(struct bytes file)
{
	const uint8_t *newline = memchr(file.data, '\n', MIN(file.size, CAPTURED_PATH_MAX));
	size_t length = newline ? (size_t)(newline - file.data) : 0;
	autofree char *name = strndup((const char *)file.data, length);
	struct scratch_path path, parent;
	autoclose int fd = -1;

	REQUIRE(name);
	if (!name[0] || strstr(name, ".."))
		return;
	path = parent = scratch_path(name);
	make_directories(dirname(parent.text), 0700);
	fd = open(path.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	REQUIRE(fd < 0 || write_all(fd, newline + 1, file.size - length - 1) == 0);
}

static void
try_gpu_capture(const char *bytes, size_t size)
{
	struct bytes rest = { (const uint8_t *)bytes, size }, file;
	struct scratch_path directory;

	capture_stdout(); /* its descriptor stays, and is no leak */
	scratch_begin();
	while (take_next_file(&rest, &file))
		put_captured_file(file);
	directory = scratch_path("");
	fuzz_gpu_replay(directory.text, size);
	scratch_end();
}

/* It is only read. */
static void
try_executable(const char *bytes, size_t size)
{
	static int fd = -1;
	struct executable found;

	fuzz_file_set(&fd, bytes, size);
	REQUIRE(dup2(fd, COMMAND_FD) == COMMAND_FD && setenv("PATH", "/proc/self/fd", 1) == 0);
	/* vm.memfd_noexec may rule it out. */
	if (eaccess(fuzz_file_path(COMMAND_FD).text, X_OK) < 0)
		return;
	executable_inspect(fuzz_file_path(COMMAND_FD).text, &found);
	REQUIRE(memchr(found.path, '\0', sizeof(found.path)));
	REQUIRE(found.is_interpreter == (strncmp(bytes, "#!", 2) == 0));
	REQUIRE(found.obstacle == OBSTACLE_NONE || found.is_interpreter ||
		strncmp(bytes, ELFMAG, SELFMAG) == 0);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const parsers[UINT8_MAX + 1])(const char *bytes, size_t size) = {
		['G'] = try_gpu_capture,    ['X'] = try_executable,
#ifdef WITH_UPLINK
		['A'] = try_accept_header,  ['R'] = try_http_refusal,
#endif
#ifdef WITH_WAYLAND
		['W'] = try_wayland_events,
#endif
#ifdef WITH_BENCH
		['S'] = try_shader,
#endif
	};
	autofree char *rest = NULL;

	if (size == 0 || !parsers[data[0]])
		return 0;
	rest = calloc(size, 1);
	REQUIRE(rest);
	parsers[data[0]](memcpy(rest, data + 1, size - 1), size - 1);
	return 0;
}
