/* Words for a request that failed, without any secret. */
#pragma once

#include <curl/curl.h>

#include "daemon/uplink/secrets.h"

/* No reply came. `detail` is from libcurl's error buffer. */
void describe_curl_failure(CURLcode code, const char *detail, char *out, size_t size);

/* `body` is the reply's start, and `location` where it redirects to, or NULL. */
void describe_refusal(unsigned status, const char *body, const char *location,
		      const struct secrets *secrets, char *out, size_t size);
