#include "base/cleanup.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/gpu_capture.h"
#include "cli/gpu_formats.h"
#include "cli/options.h"

static const char help[] =
	"Usage: judder gpu [--json] [--capture DIR | --replay DIR]\n"
	"\n"
	"Show each GPU, its counters and the processes that use it, measured over half a\n"
	"second. This needs no daemon, and wakes no GPU.\n"
	"\n"
	"  --json         print it as JSON\n"
	"  --capture DIR  also save the kernel's files in DIR, a new or empty directory,\n"
	"                 for a bug report\n"
	"  --replay DIR   read such a directory instead of this machine\n";

struct arguments {
	bool json;
	const char *capture, *replay;
};

static struct arguments
parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "capture", required_argument, NULL, OPTION_CAPTURE },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "replay", required_argument, NULL, OPTION_REPLAY },
		{ 0 },
	};
	struct arguments arguments = { 0 };
	int option;

	while ((option = options_next(argc, argv, "", options, help)) != -1) {
		if (option == OPTION_JSON)
			arguments.json = true;
		else if (optarg[0] == '\0')
			usage_error("the directory's name is empty");
		else if (option == OPTION_CAPTURE)
			arguments.capture = optarg;
		else
			arguments.replay = optarg;
	}
	options_end(argc, argv);
	if (arguments.capture && arguments.replay)
		usage_error("give --capture or --replay, and not both");
	return arguments;
}

static int
check_root(void)
{
	const char *root = gpu_files_from_environment().root;

	if (!root[0] || access(root, X_OK) == 0)
		return 0;
	log_error("cannot read %s: %m; correct or unset " GPU_ROOT_VARIABLE, root);
	return -EINVAL;
}

int
command_gpu(int argc, char **argv)
{
	CLEANUP(survey_clear) struct gpu_survey survey = { 0 };
	CLEANUP(gpu_journal_clear) struct gpu_journal journal = { 0 };
	struct arguments arguments = parse_arguments(argc, argv);
	int r;

	if (arguments.capture && gpu_capture_check(arguments.capture) < 0)
		return EXIT_FAILURE;
	if (arguments.replay)
		r = gpu_capture_replay(arguments.replay, &survey);
	else
		r = check_root() ?: gpu_survey_live(&survey, &journal);
	/* Before printing, which a reader that leaves would cut short. */
	if (r == 0 && arguments.capture)
		r = gpu_capture_save(arguments.capture, &survey, &journal);
	if (r < 0)
		return EXIT_FAILURE;

	r = arguments.json ? gpu_print_json(&survey) : gpu_print_text(&survey, arguments.replay);
	if (r < 0)
		log_error("out of memory");
	return r < 0 || journal.is_incomplete ? EXIT_FAILURE : EXIT_SUCCESS;
}
