#include "producers/examples/stutter/options.h"

#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define EXIT_USAGE 2
#define LONGEST_MS 10000

static const char usage[] =
	"usage: stutter [OPTION...] [CAUSE...]\n"
	"Draws with OpenGL, misses frames on purpose, and prints each stall that it plants.\n"
	"\n"
	"  app_cpu          it spins\n"
	"  app_blocked      it sleeps in mid-frame\n"
	"  cpu_contention   rival processes take its core\n"
	"  gpu              a shader gets heavy\n"
	"  compositor       it stops the process that --compositor names\n"
	"  gpu_contention   the GPU is slow for a frame, for a test that fakes its counters\n"
	"  gpu_throttled    the same, and it stays slow for a moment\n"
	"\n"
	"The default is the first four.\n"
	"\n"
	"  --rounds N         plant each cause N times (3)\n"
	"  --seed N           the same seed gives the same stalls (1)\n"
	"  --shortest MS      of a stall (17)\n"
	"  --longest MS       (200)\n"
	"  --fps N            draw no faster, for a display without vsync, such as Xvfb\n"
	"  --compositor PID   a compositor that was started for this\n";

static unsigned
number_up_to(long highest, const char *option)
{
	char *end;
	long number = strtol(optarg, &end, 10);

	if (*end || number < 1 || number > highest)
		errx(EXIT_USAGE, "--%s needs a number from 1 to %ld", option, highest);
	return (unsigned)number;
}

static void
apply_option(struct options *options, int letter, const char *name)
{
	if (letter == 'r')
		options->plan.n_rounds = number_up_to(INT_MAX / N_FAULTS, name);
	else if (letter == 's')
		plan_seed(&options->plan, number_up_to(INT_MAX, name));
	else if (letter == '<')
		options->plan.shortest_ns = number_up_to(LONGEST_MS, name) * NS_PER_MS;
	else if (letter == '>')
		options->plan.longest_ns = number_up_to(LONGEST_MS, name) * NS_PER_MS;
	else if (letter == 'f')
		options->period_ns = NS_PER_S / number_up_to(1000, name);
	else if (letter == 'c')
		options->compositor = (pid_t)number_up_to(INT_MAX, name);
	else if (letter == 'h')
		exit(fputs(usage, stdout) < 0);
	else
		errx(EXIT_USAGE, "see --help");
}

static void
add_fault(struct options *options, const char *name)
{
	struct plan *plan = &options->plan;
	enum fault fault = FAULT_APP_CPU;

	while (fault < N_FAULTS && strcmp(fault_names[fault], name) != 0)
		fault++;
	if (fault == N_FAULTS)
		errx(EXIT_USAGE, "there is no cause '%s': see --help", name);
	if (fault == FAULT_COMPOSITOR && !options->compositor)
		errx(EXIT_USAGE, "the cause 'compositor' needs --compositor PID");
	for (unsigned i = 0; i < plan->n_faults; i++)
		if (plan->faults[i] == fault)
			return;
	plan->faults[plan->n_faults++] = fault;
}

struct options
parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "rounds", required_argument, NULL, 'r' },
		{ "seed", required_argument, NULL, 's' },
		{ "shortest", required_argument, NULL, '<' },
		{ "longest", required_argument, NULL, '>' },
		{ "fps", required_argument, NULL, 'f' },
		{ "compositor", required_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = {
		.plan = { .n_rounds = 3,
			  .shortest_ns = 17 * NS_PER_MS,
			  .longest_ns = 200 * NS_PER_MS },
	};
	int letter, index = 0;

	plan_seed(&options.plan, 1);
	while ((letter = getopt_long(argc, argv, "", known, &index)) != -1)
		apply_option(&options, letter, known[index].name);
	if (options.plan.shortest_ns > options.plan.longest_ns)
		errx(EXIT_USAGE, "--shortest is more than --longest");
	for (int i = optind; i < argc; i++)
		add_fault(&options, argv[i]);
	for (enum fault fault = FAULT_APP_CPU; optind == argc && fault <= FAULT_GPU; fault++)
		add_fault(&options, fault_names[fault]);
	return options;
}
