#include "daemon/uplink/http_errors.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"

#define QUOTE_BYTES 200

void
describe_curl_failure(CURLcode code, const char *detail, char *out, size_t size)
{
	const char *fix = "";

	switch (code) {
	case CURLE_PEER_FAILED_VERIFICATION:
		fix = "; check the server's certificate, ca_file and this device's clock";
		break;
	case CURLE_SSL_CACERT_BADFILE:
		fix = "; ca_file, or else the package ca-certificates, must give them as PEM";
		break;
	case CURLE_SSL_CERTPROBLEM:
		fix = "; certificate_file and key_file must be PEM, without a passphrase";
		break;
	default:
		break;
	}
	/* libcurl quotes a proxy's URL whole, with its password. */
	if (!*detail || strchr(detail, '@'))
		detail = curl_easy_strerror(code);
	snprintf(out, size, "%s%s", detail, fix);
}

/* Adds the text of the first such element, if there is one. */
static void
append_element(char quote[QUOTE_BYTES], const char *body, const char *tag)
{
	const char *text = strstr(body, tag);
	size_t used = strlen(quote);

	if (!text)
		return;
	text += strlen(tag);
	snprintf(quote + used, QUOTE_BYTES - used, "%s%.*s", used ? ": " : "",
		 (int)strcspn(text, "<"), text);
}

/* S3's errors and web servers' pages are markup, of which only a little says anything. */
static void
quote_reply(const char *body, char quote[QUOTE_BYTES])
{
	size_t used = 0;

	*quote = '\0';
	body += strspn(body, " \t\r\n");
	if (*body == '<') {
		append_element(quote, body, "<Code>");
		append_element(quote, body, "<Message>");
		append_element(quote, body, "<title>");
	} else {
		text_copy(quote, QUOTE_BYTES, body);
	}
	for (const char *at = quote; *at; at++)
		if (!isspace((unsigned char)*at))
			quote[used++] = *at;
		else if (at[1] && !isspace((unsigned char)at[1]))
			quote[used++] = ' ';
	quote[used] = '\0';
}

void
describe_refusal(unsigned status, const char *body, const char *location,
		 const struct secrets *secrets, char *out, size_t size)
{
	char quote[QUOTE_BYTES];
	const char *fix = "";

	if (location && !strchr(location, '@'))
		snprintf(quote, sizeof(quote), "moved to %s", url_shown(location).text);
	else
		quote_reply(body, quote);
	if (secrets_appear_in(secrets, quote))
		text_copy(quote, sizeof(quote), "(left out, since it may repeat a secret)");

	if (status / 100 == 3)
		fix = "; redirects are not followed, so correct url";
	else if (status == 401 || status == 403)
		fix = "; check the credentials, and what they allow";
	else if (status == 404 || status == 405)
		fix = "; check url, and that the server takes writes there";
	snprintf(out, size, "HTTP %u%s%s%s", status, *quote ? ": " : "", quote, fix);
}
