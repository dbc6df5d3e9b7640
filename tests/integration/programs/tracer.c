/*
 * An app that does as it is told: a command a line on stdin, each answered with a line on stdout.
 * Times in answers are CLOCK_BOOTTIME, as in traces.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "tests/integration/programs/tracer.h"

char **arguments;
static struct command *commands;

void
in_thread(void *(*function)(void *), void *data)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, data) != 0 || pthread_join(thread, NULL) != 0)
		abort();
}

void
burn_cpu(uint64_t ns)
{
	uint64_t until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
		;
}

void
add_command(struct command *command)
{
	command->next = commands;
	commands = command;
}

int64_t
run_command(const char *name, const char *text)
{
	for (const struct command *command = commands; command; command = command->next)
		if (strcmp(command->name, name) == 0)
			return command->run(text, strtol(text, NULL, 10));
	abort();
}

int
main(int argc, char **argv)
{
	char line[512];

	arguments = argv;
	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line;
		const char *name = strsep(&rest, " \n");

		rest[strcspn(rest, "\n")] = '\0';
		printf("%" PRId64 "\n", run_command(name, rest));
		fflush(stdout);
	}
	return 0;
}
