/*
 * An input is read as judder.conf and as uplink.conf. Its first line is also taken alone for each
 * kind of value that the command line has.
 */
#include "daemon/config.h"

#include <math.h>
#include <setjmp.h>
#include <string.h>

#include "base/text.h"
#include "cli/compare_rule.h"
#include "daemon/uplink/config.h"
#include "tests/fuzz/rig.h"

static jmp_buf after_usage_error;

/* Linked with --wrap, since the real one exits. */
_Noreturn void __wrap_usage_error(const char *format, ...);

void
__wrap_usage_error(const char *format, ...)
{
	longjmp(after_usage_error, 1);
}

static bool
print_judder_conf(const char *path)
{
	CLEANUP(config_freep) struct config *config = NULL;

	if (config_load(path, &config) < 0)
		return false;
	REQUIRE(config->n_sessions > 0 && config->n_sessions <= SESSIONS_MAX);
	REQUIRE(config->n_triggers <= TRIGGERS_MAX);
	for (size_t i = 0; i < config->n_triggers; i++)
		REQUIRE(isfinite(config->triggers[i].when.limit));
	config_print(config);
	return true;
}

#ifdef WITH_UPLINK
static bool
print_uplink_conf(const char *path)
{
	struct uplink_config config;
	bool is_good = uplink_config_load(path, &config) == 0;

	if (is_good)
		uplink_config_print(&config);
	uplink_config_deinit(&config);
	return is_good;
}
#endif

/* The config as --check-config prints it, or NULL if it is refused, which must be with a reason. */
static char *
printed(bool (*print)(const char *path), const void *text, size_t size)
{
	static int fd = -1;
	bool is_good;

	fuzz_file_set(&fd, text, size);
	capture_stdout();
	fuzz_take_errors();
	is_good = print(fuzz_file_path(fd).text);
	REQUIRE(is_good == (fuzz_take_errors() == 0));
	return is_good ? captured_stdout(&size) : NULL;
}

static void
try_config(bool (*print)(const char *path), const uint8_t *data, size_t size)
{
	autofree char *first = printed(print, data, size);
	autofree char *second = first ? printed(print, first, strlen(first)) : NULL;

	/* A URL's query is left out, with a comment. */
	if (first && !strstr(first, "\n# "))
		REQUIRE(second && strcmp(first, second) == 0);
}

static void
try_rule(const char *text)
{
	struct rule rule;

	if (setjmp(after_usage_error))
		return;
	rule = rule_parse(text);
	REQUIRE(rule.length > 0 && rule.name + rule.subject_length < text + strlen(text));
	REQUIRE(rule.size >= 0 && isfinite(rule.size));
}

static void
try_value(const char *text)
{
	char problem[256] = "";
	struct condition condition;
	uint64_t number;

	if (parse_size(text, &number) == 0)
		REQUIRE(format_size(number).text[0]);
	if (parse_duration(text, &number) == 0)
		REQUIRE(number <= INT64_MAX && format_duration(number).text[0]);
	REQUIRE((condition_parse(text, &condition, problem, sizeof(problem)) < 0) == !!problem[0]);
	if (!category_list_problem(text) && category_list_matches(text, "debug.gfx"))
		REQUIRE(strstr(text, "debug."));
	try_rule(text);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autofree char *line = strndup((const char *)data, size);

	REQUIRE(line);
	line[strcspn(line, "\n")] = '\0';
	try_value(line);
	try_config(print_judder_conf, data, size);
#ifdef WITH_UPLINK
	try_config(print_uplink_conf, data, size);
#endif
	return 0;
}
