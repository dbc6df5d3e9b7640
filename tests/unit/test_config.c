/* The values that a config gives. Its messages are tested through judderd, in test_config.py. */
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/macros.h"
#include "daemon/config.h"
#include "daemon/sources/source.h"
#include "tests/unit/unit.h"

#define AUTO_CONFIG CLEANUP(config_freep) struct config *

static char directory[] = "/tmp/judder-config-XXXXXX";

static int
enter_new_directory(void **state)
{
	memset(strrchr(directory, '-') + 1, 'X', 6);
	return mkdtemp(directory) ? chdir(directory) : -1;
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	return remove(path);
}

static int
remove_directory(void **state)
{
	return chdir("/") ?: nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void
write_file(const char *path, const char *text)
{
	autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_int_equal(write_all(fd, text, strlen(text)), 0);
}

static struct config *
load(const char *text, size_t n_sessions)
{
	struct config *config = NULL;

	write_file("test.conf", text);
	assert_int_equal(config_load("test.conf", &config), 0);
	assert_int_equal(config->n_sessions, n_sessions);
	return config;
}

static void
assert_session(const struct session_config *session, const char *name, uint64_t buffer_bytes,
	       const char *categories, const char *sources)
{
	char error[256];
	uint32_t set;

	assert_int_equal(source_set_parse(sources, &set, error, sizeof(error)), 0);
	assert_string_equal(session->name, name);
	assert_int_equal(session->buffer_bytes, buffer_bytes);
	assert_string_equal(session->categories, categories);
	assert_int_equal(session->sources, set);
}

static void
no_session_gives_the_default(void **state)
{
	AUTO_CONFIG config = load("", 1);

	assert_session(&config->sessions[0], "default", 8 * MIB, "*", "all");
}

static void
a_section_without_keys_is_a_session(void **state)
{
	AUTO_CONFIG config = load("[session a]\n[session b]", 2);

	assert_session(&config->sessions[0], "a", 8 * MIB, "*", "all");
	assert_session(&config->sessions[1], "b", 8 * MIB, "*", "all");
}

static void
spelling_does_not_matter(void **state)
{
	static const char *const spellings[] = {
		"[session a]\nbuffer=1M\ncategories=gfx,-Ui\nsources=none",
		"\xef\xbb\xbf[session a]\r\nbuffer = 1M\r\ncategories = gfx,-Ui\r\nsources = "
		"none\r\n",
		"# Mac\r[session a]\rbuffer = 1M\rcategories = gfx,-Ui\rsources = none\r",
		"[session\u00a0a]\nbuffer\u00a0=\u00a01M\ncategories = gfx,-Ui\u00a0\nsources = "
		"none",
		"[SESSION a]\nBuffer = 1m\nCATEGORIES = gfx,-Ui\nSources = NONE\n",
		" [ session \t a ] \n buffer\t= 1 M \n\t\tcategories = gfx,-Ui \n\n   sources = "
		"none\n",
		"[session a] # x\nbuffer = 1M ; y\n  # buffer = 2M\ncategories = gfx,-Ui\t# "
		"z\nsources = none",
		"[session a]\nbuffer = 2M\nsources = none\n[session A]\ncategories = "
		"gfx,-Ui\nbuffer = 1M",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		AUTO_CONFIG config = load(spellings[i], 1);

		assert_session(&config->sessions[0], "a", MIB, "gfx,-Ui", "none");
	}
}

static void
the_longest_name_and_list_are_kept_whole(void **state)
{
	char name[SESSION_NAME_MAX + 1] = "", list[CATEGORY_LIST_MAX + 1] = "", text[2048];
	AUTO_CONFIG config = NULL;

	memset(name, 'n', SESSION_NAME_MAX);
	memset(list, 'c', CATEGORY_LIST_MAX);
	snprintf(text, sizeof(text), "[session %s]\ncategories = %s\n", name, list);
	config = load(text, 1);
	assert_session(&config->sessions[0], name, 8 * MIB, list, "all");
}

static void
drop_ins_override_in_name_order(void **state)
{
	AUTO_CONFIG config = NULL;

	assert_int_equal(mkdir("test.conf.d", 0700), 0);
	write_file("test.conf.d/20-late.conf", "[session a]\nbuffer = 3M\n");
	write_file("test.conf.d/10-early.conf", "[session a]\nbuffer = 2M\n[session b]\n");
	write_file("test.conf.d/30-old.conf.bak", "not read");
	write_file("test.conf.d/.40-hidden.conf", "not read");
	config = load("[session a]\nbuffer = 1M\ncategories = gfx\n[trigger t]\nsession = B\n", 2);
	assert_session(&config->sessions[0], "a", 3 * MIB, "gfx", "all");
	assert_session(&config->sessions[1], "b", 8 * MIB, "*", "all");
}

static void
a_failure_gives_no_config(void **state)
{
	struct config *config = NULL;

	write_file("test.conf", "[session a]\nbuffer = lots\n");
	assert_true(config_load("test.conf", &config) < 0);
	assert_true(config_load("absent.conf", &config) < 0);
	assert_null(config);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_new_directory, remove_directory)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(no_session_gives_the_default),
		TEST(a_section_without_keys_is_a_session),
		TEST(spelling_does_not_matter),
		TEST(the_longest_name_and_list_are_kept_whole),
		TEST(drop_ins_override_in_name_order),
		TEST(a_failure_gives_no_config),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
