/* What an endpoint's files hold at the time of one request. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "daemon/uplink/endpoint.h"

#define SECRET_MAX_BYTES 16384

/* NULL or "" is absent. */
struct secrets {
	char *token, *password, *s3_access_key, *s3_secret_key, *s3_session_token;
	char *basic; /* the name and the password, in base64 */
	const char *query;
	char ca_path[PATH_MAX], certificate_path[PATH_MAX], key_path[PATH_MAX];
};

/* On failure, `error` says why. Deinit it either way. It points into the endpoint. */
bool secrets_read(struct secrets *secrets, const struct endpoint *endpoint, char *error,
		  size_t error_size);
void secrets_deinit(struct secrets *secrets);

/* Whether `text` has even a few characters of one, as when a server repeats it cut or escaped. */
bool secrets_appear_in(const struct secrets *secrets, const char *text);
