/* One HTML file: the parts that are fixed at build time, and data for its script. */
#pragma once

#include "base/json_document.h"

/* A stream into memory. Start from zero. */
struct page_part {
	FILE *stream;
	char *bytes;
	size_t size;
};

/* The script reads `data` and `columns`. A reader with no script gets `text`. */
struct page {
	struct page_part text, data, columns;
	struct json_document *json; /* writes to `data`, within its outermost object */
};

/* 0 or -ENOMEM. */
int page_init(struct page *page);
void page_deinit(struct page *page);

/* `frame` is what cli/html/assemble made. 0 or -ENOMEM; write errors stay in `out`. */
int page_write(struct page *page, const char *frame, FILE *out);
