#include "base/macros.h"
#include "ipc/categories.h"
#include "tests/unit/unit.h"

static void
category_lists(void **state)
{
	static const struct {
		const char *list, *category;
		bool matches;
	} cases[] = {
		{ "*", "gfx", true },
		{ "*", "debug.gfx", false },
		{ "*.gfx", "debug.gfx", false },
		{ "*, debug.*", "debug.gfx", true },
		{ "gfx,gpu.*,-noisy", "gpu.queue", true },
		{ "gfx,gpu.*,-noisy", "gfx2", false },
		{ "-gpu.mem, gpu.*", "gpu.mem", false },
		{ "-noisy", "gfx", true },
		{ "-noisy", "debug.gfx", false },
		{ "gfx", CATEGORY_FRAME, true },
		{ "gfx", CATEGORY_FRAME_GPU, true },
		{ "-frame", CATEGORY_FRAME_GPU, false },
		{ "-frame.gpu", CATEGORY_FRAME_GPU, false },
		{ "-frame.gpu", CATEGORY_FRAME, true },
		{ "-*", CATEGORY_TRIGGER, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_null(category_list_problem(cases[i].list));
		if (category_list_matches(cases[i].list, cases[i].category) != cases[i].matches)
			fail_msg("'%s' and '%s'", cases[i].list, cases[i].category);
	}
	assert_non_null(category_list_problem(" , "));
	assert_non_null(category_list_problem("gfx io"));
	assert_non_null(category_list_problem("gfx,-"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(category_lists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
