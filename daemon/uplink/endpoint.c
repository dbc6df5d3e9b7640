#include "daemon/uplink/endpoint.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/config_sections.h"

#define TIMEOUT_MIN_NS (100 * NS_PER_MS)
#define REGION_MAX 63
#define NAME_CHARACTERS "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)

static const struct {
	const char *key;
	size_t offset;
} files[] = {
	{ "ca_file", offsetof(struct endpoint, ca_file) },
	{ "certificate_file", offsetof(struct endpoint, certificate_file) },
	{ "key_file", offsetof(struct endpoint, key_file) },
	{ "token_file", offsetof(struct endpoint, token_file) },
	{ "password_file", offsetof(struct endpoint, password_file) },
	{ "s3_access_key_file", offsetof(struct endpoint, s3_access_key_file) },
	{ "s3_secret_key_file", offsetof(struct endpoint, s3_secret_key_file) },
	{ "s3_session_token_file", offsetof(struct endpoint, s3_session_token_file) },
};

static char **
file_of(const struct endpoint *endpoint, size_t index)
{
	return (char **)((char *)endpoint + files[index].offset);
}

static const char *
set_text(char **field, const char *value)
{
	char *copy = NULL;

	if (*value && !(copy = strdup(value)))
		return "out of memory";
	free(*field);
	*field = copy;
	return NULL;
}

static const char *
set_file(char **field, const char *value)
{
	if (*value == '"' || *value == '\'')
		return "expected a name without quotes";
	if (*value != '/' && strchr(value, '/'))
		return "expected an absolute path, or the name of one of the service's credentials";
	return set_text(field, value);
}

static bool
has_part(CURLU *url, CURLUPart part)
{
	CLEANUP(curl_freep) char *text = NULL;

	return curl_url_get(url, part, &text, 0) == CURLUE_OK;
}

static bool
is_plain_http(const char *url)
{
	return strncasecmp(url, "http://", strlen("http://")) == 0;
}

static const char *
url_problem(const char *text)
{
	CLEANUP(curl_url_cleanupp) CURLU *url = curl_url();

	if (!is_plain_http(text) && strncasecmp(text, "https://", strlen("https://")) != 0)
		return "expected a URL that starts with https:// or http://";
	if (!url)
		return "out of memory";
	/* Anywhere, since a slash in a password would make the rest of it look like a path. */
	if (strchr(text, '@'))
		return "a URL may hold no user or password: set username and password_file "
		       "instead, and write any other @ as %40";
	if (curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK)
		return "expected a URL such as https://host:port/path, without spaces";
	return has_part(url, CURLUPART_FRAGMENT) ? "a # in a URL is written %23" : NULL;
}

static bool
has_control_character(const char *text)
{
	for (; *text; text++)
		if ((unsigned char)*text < ' ' || *text == 0x7f)
			return true;
	return false;
}

static void
clear_headers(struct endpoint *endpoint)
{
	for (char **header = endpoint->headers; *header; header++)
		free(STEAL(*header));
}

static const char *
add_header(struct endpoint *endpoint, const char *value)
{
	static const char *const reserved[] = {
		"Connection:",
		"Content-",
		"Expect:",
		"Host:",
		"Transfer-Encoding:",
		"User-Agent:",
		"X-Prometheus-Remote-Write-Version:",
	};
	const char *colon = value + strspn(value, NAME_CHARACTERS);
	size_t count = 0;

	if (!*value) {
		clear_headers(endpoint);
		return NULL;
	}
	if (colon == value || *colon != ':' || !colon[1 + strspn(colon + 1, " ")] ||
	    has_control_character(value))
		return "expected Name: value, such as X-Scope-OrgID: cars";
	if (strcasestr(value, "Authorization:"))
		return "a secret does not belong in the config: set token_file, or username and "
		       "password_file";
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		if (strncasecmp(value, reserved[i], strlen(reserved[i])) == 0)
			return "judder-uplink sets that header itself";
	while (endpoint->headers[count])
		count++;
	if (count == ENDPOINT_HEADERS_MAX)
		return "there are at most " STRING_OF(ENDPOINT_HEADERS_MAX) " headers";
	return set_text(&endpoint->headers[count], value);
}

static const char *
set_timeout(struct endpoint *endpoint, const char *value)
{
	uint64_t ns = 0;

	if (*value && (parse_duration(value, &ns) < 0 || ns < TIMEOUT_MIN_NS || ns > NS_PER_HOUR))
		return "expected a duration from 100ms to 1h, such as 30s";
	endpoint->timeout_ns = ns;
	return NULL;
}

const char *
endpoint_set(struct endpoint *endpoint, const char *key, const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (strcasecmp(key, files[i].key) == 0)
			return set_file(file_of(endpoint, i), value);
	if (strcasecmp(key, "url") == 0) {
		if (!*value || strcasecmp(value, "off") == 0)
			return set_text(&endpoint->url, "");
		return url_problem(value) ?: set_text(&endpoint->url, value);
	}
	if (strcasecmp(key, "s3_region") == 0) {
		if (strlen(value) > REGION_MAX || value[strspn(value, NAME_CHARACTERS)])
			return "expected a region's name, such as us-east-1";
		return set_text(&endpoint->s3_region, value);
	}
	if (strcasecmp(key, "username") == 0) {
		if (strchr(value, ':') || has_control_character(value))
			return "a user's name has no colon: the password goes in password_file";
		return set_text(&endpoint->username, value);
	}
	if (strcasecmp(key, "header") == 0)
		return add_header(endpoint, value);
	if (strcasecmp(key, "timeout") == 0)
		return set_timeout(endpoint, value);
	return "there is no such key";
}

void
endpoint_print(const struct endpoint *endpoint)
{
	const char *url = endpoint->url ?: "off";

	printf("url = %.*s\n", (int)strcspn(url, "?"), url);
	if (strchr(url, '?'))
		puts("# The url also has a query, which may be a secret.");
	config_print_unless_empty("username", endpoint->username ?: "");
	config_print_unless_empty("s3_region", endpoint->s3_region ?: "");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		config_print_unless_empty(files[i].key, *file_of(endpoint, i) ?: "");
	for (char *const *header = endpoint->headers; *header; header++)
		config_print_unless_empty("header", *header);
	if (endpoint->timeout_ns)
		config_print_duration("timeout", endpoint->timeout_ns);
}

const char *
endpoint_problem(const struct endpoint *endpoint)
{
	bool has_s3 = endpoint->s3_region || endpoint->s3_access_key_file ||
		      endpoint->s3_secret_key_file || endpoint->s3_session_token_file;

	if (!endpoint->url)
		return "url is missing";
	if (!endpoint->username != !endpoint->password_file)
		return "username and password_file go together";
	if (endpoint->key_file && !endpoint->certificate_file)
		return "key_file needs certificate_file";
	if (is_plain_http(endpoint->url) && (endpoint->ca_file || endpoint->certificate_file))
		return "ca_file and certificate_file need a url that starts with https://";
	if (!!endpoint->token_file + !!endpoint->username + has_s3 > 1)
		return "choose one of a token, a password and S3's keys";
	if (has_s3 &&
	    !(endpoint->s3_region && endpoint->s3_access_key_file && endpoint->s3_secret_key_file))
		return "S3 needs all of s3_region, s3_access_key_file and s3_secret_key_file";
	if (has_s3 && strchr(endpoint->url, '?'))
		return "the url of an S3 bucket has no query";
	return NULL;
}

void
endpoint_deinit(struct endpoint *endpoint)
{
	free(endpoint->url);
	free(endpoint->username);
	free(endpoint->s3_region);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		free(*file_of(endpoint, i));
	clear_headers(endpoint);
	*endpoint = (struct endpoint){ 0 };
}

static bool
is_loopback(const char *text)
{
	CLEANUP(curl_url_cleanupp) CURLU *url = curl_url();
	CLEANUP(curl_freep) char *host = NULL;
	struct in_addr address;

	if (!url || curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK ||
	    curl_url_get(url, CURLUPART_HOST, &host, 0) != CURLUE_OK)
		return false;
	if (inet_pton(AF_INET, host, &address) == 1)
		return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

bool
endpoint_uses_tls(const struct endpoint *endpoint)
{
	return !is_plain_http(endpoint->url);
}

bool
endpoint_exposes_secret(const struct endpoint *endpoint)
{
	return (endpoint->token_file || endpoint->password_file ||
		endpoint->s3_session_token_file) &&
	       is_plain_http(endpoint->url) && !is_loopback(endpoint->url);
}

struct shown_url
url_shown(const char *url)
{
	struct shown_url shown;

	text_copy(shown.text, MIN(sizeof(shown.text), strcspn(url, "?#") + 1), url);
	text_make_printable(shown.text);
	return shown;
}
