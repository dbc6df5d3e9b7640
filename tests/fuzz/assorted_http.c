/* What the uplink parses of HTTP itself: a scraper's Accept header, and a server's refusal. */
#include "daemon/uplink/http_errors.h"
#include "tests/fuzz/assorted.h"

/* NOLINTNEXTLINE(bugprone-suspicious-include): weight_of() is static */
#include "daemon/uplink/metrics_server.c"

#define TOKEN "s3cr3t-t0ken"

void
try_accept_header(const char *text, size_t size)
{
	double weight = weight_of(text, "text/plain");

	REQUIRE(weight == 0 || strcasestr(text, "text/plain"));
}

/* It is taken for the body, for where it redirects to, and for libcurl's words. */
void
try_http_refusal(const char *text, size_t size)
{
	static char token[] = TOKEN;
	static const struct secrets secrets = { .token = token };
	char words[512];

	describe_refusal(403, text, NULL, &secrets, words, sizeof(words));
	REQUIRE(!strstr(words, TOKEN) && !strpbrk(words, "\r\n") && strstr(words, "credentials"));
	describe_refusal(302, "", text, &secrets, words, sizeof(words));
	REQUIRE(!strstr(words, TOKEN) && !strpbrk(words, "\r\n@#"));
	describe_curl_failure(CURLE_COULDNT_RESOLVE_PROXY, text, words, sizeof(words));
	REQUIRE(words[0] && !strchr(words, '@'));
}
