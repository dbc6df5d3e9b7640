/* A server, and how to prove who we are to it: the keys that [remote_write] and [upload] share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ENDPOINT_HEADERS_MAX 8

/*
 * Start from zero; NULL is absent. A file that is not absolute is one of systemd's credentials.
 * Files are read anew for each request, so nothing here is a secret except perhaps the URL's query.
 */
struct endpoint {
	char *url;
	char *ca_file, *certificate_file, *key_file;
	char *token_file;
	char *username, *password_file;
	char *headers[ENDPOINT_HEADERS_MAX + 1]; /* "Name: value", up to a NULL */
	uint64_t timeout_ns;                     /* without progress; 0 for the default */

	/* Not among endpoint_set()'s keys. With a region, requests are signed for S3. */
	char *s3_region, *s3_access_key_file, *s3_secret_key_file, *s3_session_token_file;
};

/* Those of endpoint_set(), up to a NULL. */
extern const char *const endpoint_keys[];

/*
 * Returns NULL, or the rule that the value breaks. An empty value takes the key back. Never show
 * the value with the error: a misplaced secret is among the things that are refused.
 */
const char *endpoint_set(struct endpoint *endpoint, const char *key, const char *value);

/* For further keys that name a file, or are plain text. */
const char *endpoint_set_file(char **field, const char *value);
const char *endpoint_set_text(char **field, const char *value);

/* Once all keys are set: NULL, or what is wrong with them together. */
const char *endpoint_problem(const struct endpoint *endpoint);

void endpoint_deinit(struct endpoint *endpoint);

/* Whether a token or a password would leave this machine without TLS. */
bool endpoint_exposes_secret(const struct endpoint *endpoint);

/* Returned by value, for printf. */
struct shown_url {
	char text[160];
};

/* Without its query, where some servers take a token. */
struct shown_url url_shown(const char *url);
