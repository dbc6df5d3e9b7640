/* What the tracer's commands share. */
#pragma once

#include <stdint.h>

struct command {
	const char *name;
	int64_t (*run)(const char *text, long number);
	struct command *next;
};

/* A command gets the rest of its line as text and as a number, and answers with a number. */
#define COMMAND(name)                                               \
	static int64_t name(const char *text, long number);         \
	static __attribute__((constructor)) void add_##name(void)   \
	{                                                           \
		static struct command command = { #name, name, 0 }; \
		add_command(&command);                              \
	}                                                           \
	static int64_t name(const char *text, long number)

extern char **arguments;

void add_command(struct command *command);
int64_t run_command(const char *name, const char *text);

/* Four events each. Gives 0. */
int64_t write_spans(long number);

void in_thread(void *(*function)(void *), void *data);
void burn_cpu(uint64_t ns);
