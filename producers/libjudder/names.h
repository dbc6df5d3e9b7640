/*
 * The process's names, and a switch for each category. The table only grows, and its ids hold for
 * the life of the process; each connection gets a shared copy. Calls need the library's lock
 * unless they say otherwise.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ipc/shm.h"
#include "judder.h"

/* The id of an arg key or a category. A full table gives that of a stand-in. */
uint16_t names_add_word(const char *text);

/* Gives the site its id, and points it at its category's switch. True if that is on. */
bool names_add_site(struct judder_site_ *site);

/* Sets every switch by `is_on`, which is also asked about categories that are added later. */
void names_set_switches(bool (*is_on)(const char *category));

/* Sends the next use of every site to judder_ask_(). */
void names_ask_again(void);

/* Copies the table to a new memfd, which is kept up to date. That, or a negative errno. */
int names_share(void);
void names_unshare(void);

/* In the child of a fork, which may have caught another thread adding a name. */
void names_recover(void);

/* NULL before the first connection, and from then on always mapped. No lock. */
struct shm_names *names_shared(void);

/* The process is exiting in good order. No lock. */
void names_say_goodbye(void);

/* Counts an event that no buffer could take. No lock; safe in a signal handler. */
void names_count_dropped(void);

/* Records a sample of a delta, and gives the start of its interval. No lock. */
uint64_t names_swap_sample_time(const struct judder_site_ *site, uint64_t now_ns);
