/* Turns the labels that a queue goes through into named stretches of each batch. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

#define LABEL_BYTES 64
#define MAX_LABEL_DEPTH 16

/* A batch's timestamps are numbered: its own two, then those of the labels in it. */
#define STAMP_BEGIN 0
#define STAMP_END 1
#define FIRST_LABEL_STAMP 2
#define MAX_STAMPS 1024
#define NO_STAMP UINT32_MAX

struct pass {
	char name[LABEL_BYTES];
	uint32_t begin, end;
};

typedef ARRAY_OF(struct pass) pass_list;

/* The labels that are open. They may stay so over many batches. */
struct label_stack {
	uint32_t depth; /* deeper ones than MAX_LABEL_DEPTH are only counted */
	struct {
		char name[LABEL_BYTES];
		size_t pass; /* its place in the list of the present batch */
	} open[MAX_LABEL_DEPTH];
};

/* A pass lasts until STAMP_END unless its label ends. With no list, only the stack changes. */
void label_stack_begin(struct label_stack *stack, const char *name, uint32_t stamp,
		       pass_list *passes);
void label_stack_end(struct label_stack *stack, uint32_t stamp, pass_list *passes);

/* At the start of a batch: gives each open label a pass in it. */
void label_stack_continue(struct label_stack *stack, pass_list *passes);
