/* The connection to the daemon. Calls need the library's lock, and only link_flush() waits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Changes when writers must look again at link_connection() and link_uses_cpu_counter().
 * Every event reads it, without the lock.
 */
extern __attribute__((visibility("hidden"))) uint32_t link_epoch;
#define LINK_EPOCH_FIRST 2

/* A number for the present connection, or 0 if there is none. */
uint32_t link_connection(void);
bool link_uses_cpu_counter(void);

/* How many args the daemon takes for one event. It needs no lock. */
unsigned link_max_args(void);

/* Reads the environment, which only an app's own thread may do, and sets the switches. */
void link_prepare(void);

/* Connects if need be, and acts on what the daemon has sent. Gives the socket to watch, or -1. */
int link_service(void);

/* With no socket: how long to wait before the next link_service(). */
int link_retry_ms(void);

/* The socket's path once nobody has listened there for about a second; otherwise NULL. */
const char *link_missing_socket(void);

/* For a caller that sleeps until the socket may be there, which can be often in a busy folder. */
void link_retry_soon(void);

/* After the first link_service(): lets the daemon say what it records, for up to 50 ms. */
void link_await_settings(void);

bool link_can_add_thread(void);
int link_add_thread(uint32_t id, int memfd);
void link_ask_for_drain(uint32_t id);
int link_flush(void);

/* Sees to it that the daemon has a message of ours to read. */
void link_ask_for_attention(void);

/* Keeps the label for the next connection. */
void link_set_state(const char *label);

/* In the child of a fork: leaves the parent's connection to the parent. */
void link_forget(bool is_torn);
