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

	/* With a region, requests are signed for S3. */
	char *s3_region, *s3_access_key_file, *s3_secret_key_file, *s3_session_token_file;
};

/* The keys of endpoint_set(). */
/* clang-format off */
#define FOR_EACH_ENDPOINT_KEY(X) \
	X(url) X(ca_file) X(certificate_file) X(key_file) X(token_file) X(username) \
	X(password_file) X(header) X(timeout)
#define FOR_EACH_S3_KEY(X) \
	X(s3_region) X(s3_access_key_file) X(s3_secret_key_file) X(s3_session_token_file)
/* clang-format on */

/*
 * Returns NULL, or the rule that the value breaks. An empty value takes the key back. Never show
 * the value with the error: a misplaced secret is among the things that are refused.
 */
const char *endpoint_set(struct endpoint *endpoint, const char *key, const char *value);

/* On stdout, as lines of the config. A URL's query is left out. */
void endpoint_print(const struct endpoint *endpoint);

/* Once all keys are set: NULL, or what is wrong with them together. */
const char *endpoint_problem(const struct endpoint *endpoint);

void endpoint_deinit(struct endpoint *endpoint);

bool endpoint_uses_tls(const struct endpoint *endpoint);

/* Whether a token or a password would leave this machine without TLS. */
bool endpoint_exposes_secret(const struct endpoint *endpoint);

/* Returned by value, for printf. */
struct shown_url {
	char text[160];
};

/* Without its query, where some servers take a token. */
struct shown_url url_shown(const char *url);
