/* A shader for `judder bench`, up to where GL would compile it. */
#include <string.h>

#include "base/cleanup.h"
#include "producers/bench/program.h"
#include "producers/bench/user_shader.h"
#include "tests/fuzz/assorted.h"

static const char *given;

/* Stands in for the compiler, which must get the text with at most one stretch put into it. */
GLuint
program_new(struct shader_text vertex, struct shader_text fragment)
{
	size_t n_same = 0, length = strlen(given), whole_length = strlen(fragment.text);

	while (n_same < length && fragment.text[n_same] == given[n_same])
		n_same++;
	REQUIRE(whole_length >= length);
	REQUIRE(strcmp(fragment.text + n_same + (whole_length - length), given + n_same) == 0);
	REQUIRE(vertex.text[strlen(vertex.text) - 1] == '}');
	return 0;
}

void
program_set_cover(void)
{
	REQUIRE(!"nothing is drawn without a program");
}

void
try_shader(const char *bytes, size_t size)
{
	static int fd = -1;
	autofree char *text = NULL;

	fuzz_file_set(&fd, bytes, size);
	fuzz_take_errors();
	given = text = user_shader_read(fuzz_file_path(fd).text);
	REQUIRE(!text == (fuzz_take_errors() > 0));
	if (!text)
		return;
	REQUIRE(!user_shader_wants_desktop(text) || strstr(text, "version"));
	REQUIRE(user_shader_set_up(text, "fuzz", &(struct judder_bench_target){ 0 }) == -EINVAL);
}
