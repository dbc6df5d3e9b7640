#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "daemon/sources/source.h"
#include "tests/unit/unit.h"

static uint32_t
parse(const char *list)
{
	uint32_t set = UINT32_MAX;
	char error[128];

	assert_int_equal(source_set_parse(list, &set, error, sizeof(error)), 0);
	return set;
}

static void
test_each_name_is_its_bit(void **state)
{
	char list[128] = "";
	uint32_t all = 0;

	for (unsigned i = 0; source_types[i]; i++) {
		size_t used = strlen(list);

		all |= 1U << i;
		snprintf(list + used, sizeof(list) - used, " %s ,", source_types[i]->name);
		assert_int_equal(parse(source_types[i]->name), 1U << i);
		assert_int_equal(parse(list), all);
	}
	assert_int_equal(parse("ALL"), all);
	assert_int_equal(parse("*"), all);
	assert_int_equal(parse(" None "), 0);
}

static void
test_a_bad_list_names_the_choices(void **state)
{
	static const char *const cases[][2] = {
		{ "all, vsync", "there is no source 'vsync'" },
		{ "al", "there is no source 'al'" },
		{ "none, all", "'none' cannot be" },
		{ " , ", "no source is named" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char error[128], short_error[8];
		uint32_t set = 42;

		assert_int_equal(source_set_parse(cases[i][0], &set, error, sizeof(error)),
				 -EINVAL);
		assert_int_equal(set, 42);
		assert_non_null(strstr(error, cases[i][1]));
		for (size_t j = 0; source_types[j]; j++)
			assert_non_null(strstr(error, source_types[j]->name));
		source_set_parse(cases[i][0], &set, short_error, sizeof(short_error));
		assert_int_equal(strlen(short_error), sizeof(short_error) - 1);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_name_is_its_bit),
		cmocka_unit_test(test_a_bad_list_names_the_choices),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
