/*
 * Work that a driver may block for ever. It runs in child processes, because a thread that is stuck
 * in the kernel would keep this one from exiting.
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#define WORKER_LIMIT_S 10

struct worker {
	void (*run)(const void *job, FILE *out);
	const void *job;

	int error;    /* -ETIMEDOUT if it hung, -ECHILD if it crashed, or why it could not start */
	char *output; /* all that it wrote, to free; NULL after an error */
	size_t size;

	pid_t pid;
	int fd;
};

/* Runs them side by side. */
void workers_run(struct worker *workers, size_t count);

/* A worker's error, as the end of a sentence about it. */
const char *worker_explain(int error);

/* In a worker: read_file() of ROOT and PATH, but -ETIMEDOUT for a file that hangs, or has before.
 */
ssize_t worker_read_file(const char *root, const char *path, void *bytes, size_t size);
