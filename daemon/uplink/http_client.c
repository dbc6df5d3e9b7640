#include "daemon/uplink/http_client.h"

#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/uplink/curl_loop.h"
#include "daemon/uplink/http_errors.h"

#define DEFAULT_TIMEOUT_NS (30 * NS_PER_S)
/* A request has so many timeouts in all, and the time that its body takes at the slowest rate. */
#define TIMEOUTS_IN_ALL 4
#define SLOWEST_BYTES_PER_S 512
#define REPLY_MAX_BYTES (64 * KIB)
/* A handshake is larger than a minute's metrics. But only a new one sees a rotated certificate. */
#define CONNECTION_IDLE_MAX_S 900L
#define CONNECTION_LIFE_MAX_NS (6 * NS_PER_HOUR)

struct transfer {
	http_done *done;
	void *data;
	const char *body;
	int fd;
	uint64_t size, offset, sent_bytes;
	curl_off_t progress;
	char *url;
	struct curl_slist *headers;
	CURLcode setup_failure;
	char reply[2048]; /* its start */
	size_t reply_bytes;
	char cause[HTTP_ERROR_BYTES - sizeof(struct shown_url) - 2]; /* if we gave up ourselves */
	char curl_error[CURL_ERROR_SIZE];
};

struct http_client {
	struct event_base *events;
	const struct endpoint *endpoint;
	struct event *watchdog;
	struct curl_loop *loop; /* NULL after a failure, so that the next request starts afresh */
	uint64_t loop_since_ns;
	CURL *easy;
	struct secrets secrets;
	struct transfer transfer;
};

/* An option that this libcurl lacks fails the request, which is never sent without it. */
#define SET(client, option, value) \
	note_setup(client, curl_easy_setopt((client)->easy, CURLOPT_##option, value))

static void
note_setup(struct http_client *client, CURLcode code)
{
	if (code != CURLE_OK)
		client->transfer.setup_failure = code;
}

static uint64_t
timeout_ns(const struct http_client *client)
{
	return client->endpoint->timeout_ns ? client->endpoint->timeout_ns : DEFAULT_TIMEOUT_NS;
}

static void
disconnect(struct http_client *client)
{
	curl_loop_free(STEAL(client->loop));
	client->easy = NULL;
}

static void
end_transfer(struct http_client *client)
{
	for (const struct curl_slist *header = client->transfer.headers; header;
	     header = header->next)
		explicit_bzero(header->data, strlen(header->data));
	curl_slist_free_all(client->transfer.headers);
	free(client->transfer.url);
	secrets_deinit(&client->secrets);
	client->transfer = (struct transfer){ 0 };
}

static void
judge(const struct http_client *client, CURLcode code, struct http_result *result)
{
	const struct transfer *transfer = &client->transfer;
	char cause[sizeof(transfer->cause)], *location = NULL;
	curl_off_t retry_after_s = 0;
	struct curl_header *date;
	long status = 0, n_connects = 0;

	if (client->easy && transfer->setup_failure == CURLE_OK) {
		curl_easy_getinfo(client->easy, CURLINFO_NUM_CONNECTS, &n_connects);
		curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &status);
		curl_easy_getinfo(client->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
		curl_easy_getinfo(client->easy, CURLINFO_REDIRECT_URL, &location);
		if (curl_easy_header(client->easy, "Date", 0, CURLH_HEADER, -1, &date) == CURLHE_OK)
			result->date_s = curl_getdate(date->value, NULL);
	}
	/* The status is the verdict, whatever becomes of the rest of the reply. */
	result->status = status >= 200 ? (unsigned)status : 0;
	result->has_connected = n_connects > 0 || transfer->sent_bytes || result->status;
	result->sent_bytes = transfer->sent_bytes;
	text_copy(result->reply, sizeof(result->reply), transfer->reply);
	result->retry_after_ns = (uint64_t)MIN(MAX(retry_after_s, 0), INT32_MAX) * NS_PER_S;
	if (result->status / 100 == 2 && transfer->offset == transfer->size) {
		result->is_success = true;
		return;
	}

	if (result->status / 100 == 2) {
		result->status = 0;
		text_copy(cause, sizeof(cause), "the server said yes before it had the whole body");
	} else if (result->status) {
		describe_refusal(result->status, transfer->reply, location, &client->secrets, cause,
				 sizeof(cause));
	} else if (*transfer->cause) {
		text_copy(cause, sizeof(cause), transfer->cause);
	} else {
		describe_curl_failure(code, transfer->curl_error, cause, sizeof(cause));
	}
	snprintf(result->error, sizeof(result->error), "%s: %s",
		 url_shown(client->endpoint->url).text, cause);
	text_make_printable(result->error);
}

static void
finish(CURLcode code, void *data)
{
	struct http_client *client = data;
	struct http_result result = { 0 };
	http_done *done = client->transfer.done;
	void *done_data = client->transfer.data;

	judge(client, code, &result);
	if (code != CURLE_OK || !result.is_success)
		disconnect(client);
	evtimer_del(client->watchdog);
	end_transfer(client);
	done(&result, done_data);
}

static void
on_watchdog(evutil_socket_t fd, short what, void *data)
{
	struct http_client *client = data;
	struct transfer *transfer = &client->transfer;

	if (transfer->setup_failure == CURLE_OK)
		snprintf(transfer->cause, sizeof(transfer->cause), "%s for %s",
			 transfer->sent_bytes ? "the server has stalled" : "no answer",
			 format_duration(timeout_ns(client)).text);
	finish(transfer->setup_failure ? transfer->setup_failure : CURLE_OPERATION_TIMEDOUT,
	       client);
}

static void
feed_watchdog(struct http_client *client)
{
	struct timeval timeout = timeval_from_ns(timeout_ns(client));

	evtimer_add(client->watchdog, &timeout);
}

static int
on_progress(void *data, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
	    curl_off_t sent)
{
	struct http_client *client = data;

	if (client->transfer.done && received + sent != client->transfer.progress) {
		client->transfer.progress = received + sent;
		feed_watchdog(client);
	}
	return 0;
}

static size_t
give_body(char *out, size_t one, size_t room, void *data)
{
	struct transfer *transfer = data;
	ssize_t size = (ssize_t)MIN(room, transfer->size - transfer->offset);

	if (transfer->body)
		memcpy(out, transfer->body + transfer->offset, (size_t)size);
	else if (size > 0)
		size = pread(transfer->fd, out, (size_t)size, (off_t)transfer->offset);
	if (size <= 0 && transfer->offset < transfer->size) {
		snprintf(transfer->cause, sizeof(transfer->cause),
			 "cannot read the file to send: %s",
			 size < 0 ? strerror(errno) : "it has shrunk");
		return CURL_READFUNC_ABORT;
	}
	transfer->offset += (uint64_t)size;
	transfer->sent_bytes += (uint64_t)size;
	return (size_t)size;
}

/* libcurl starts again when a kept connection turns out to be dead. */
static int
rewind_body(void *data, curl_off_t offset, int origin)
{
	struct transfer *transfer = data;

	if (origin != SEEK_SET || offset != 0)
		return CURL_SEEKFUNC_FAIL;
	transfer->offset = 0;
	return CURL_SEEKFUNC_OK;
}

static size_t
count_reply(char *bytes, size_t one, size_t size, void *data)
{
	struct transfer *transfer = data;

	transfer->reply_bytes += size;
	if (transfer->reply_bytes <= REPLY_MAX_BYTES)
		return size;
	text_copy(transfer->cause, sizeof(transfer->cause), "the reply is larger than 64 KiB");
	return 0;
}

static size_t
take_reply(char *bytes, size_t one, size_t size, void *data)
{
	struct transfer *transfer = data;

	strncat(transfer->reply, bytes,
		MIN(size, sizeof(transfer->reply) - 1 - strlen(transfer->reply)));
	return count_reply(bytes, one, size, data);
}

static void
add_header(struct http_client *client, const char *start, const char *rest)
{
	struct curl_slist *headers = NULL;
	char *line;

	if (asprintf(&line, "%s%s", start, rest) >= 0) {
		headers = curl_slist_append(client->transfer.headers, line);
		explicit_bzero(line, strlen(line));
		free(line);
	}
	if (headers)
		client->transfer.headers = headers;
	else
		note_setup(client, CURLE_OUT_OF_MEMORY);
}

static void
set_url(struct http_client *client, const char *path)
{
	const char *url = client->endpoint->url, *query = strchrnul(url, '?');
	int length = (int)(query - url);

	while (path && url[length - 1] == '/')
		length--;
	if (asprintf(&client->transfer.url, "%.*s%s%s%s", length, url, path ? "/" : "",
		     path ? path : "", query) < 0) {
		client->transfer.url = NULL;
		note_setup(client, CURLE_OUT_OF_MEMORY);
	}
	SET(client, URL, client->transfer.url);
	SET(client, PROTOCOLS_STR, "http,https");
}

static void
set_tls(struct http_client *client)
{
	const struct secrets *secrets = &client->secrets;

	SET(client, SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	if (*secrets->ca_path) {
		SET(client, CAINFO, secrets->ca_path);
		curl_easy_setopt(client->easy, CURLOPT_CAPATH, NULL); /* not in every build */
	}
	if (*secrets->certificate_path) {
		SET(client, SSLCERT, secrets->certificate_path);
		SET(client, KEYPASSWD, ""); /* or OpenSSL would ask the terminal */
	}
	if (*secrets->key_path)
		SET(client, SSLKEY, secrets->key_path);
}

static void
set_authorization(struct http_client *client)
{
	const struct secrets *secrets = &client->secrets;
	char provider[128];

	if (secrets->token)
		add_header(client, "Authorization: Bearer ", secrets->token);
	if (secrets->basic)
		add_header(client, "Authorization: Basic ", secrets->basic);
	if (!client->endpoint->s3_region)
		return;
	snprintf(provider, sizeof(provider), "aws:amz:%s:s3", client->endpoint->s3_region);
	SET(client, AWS_SIGV4, provider);
	SET(client, USERNAME, secrets->s3_access_key);
	SET(client, PASSWORD, secrets->s3_secret_key);
	/* S3 requires this header, and libcurl 7 neither adds it nor hashes a streamed body. */
	add_header(client, "x-amz-content-sha256: ", "UNSIGNED-PAYLOAD");
	if (secrets->s3_session_token)
		add_header(client, "x-amz-security-token: ", secrets->s3_session_token);
}

static void
set_body(struct http_client *client, const struct http_request *request)
{
	if (request->method == HTTP_PUT) {
		SET(client, UPLOAD, 1L);
		SET(client, INFILESIZE_LARGE, (curl_off_t)request->size);
	} else {
		SET(client, POST, 1L);
		SET(client, POSTFIELDSIZE_LARGE, (curl_off_t)request->size);
	}
	SET(client, READFUNCTION, give_body);
	SET(client, READDATA, &client->transfer);
	SET(client, SEEKFUNCTION, rewind_body);
	SET(client, SEEKDATA, &client->transfer);
	SET(client, UPLOAD_BUFFERSIZE, 16384L); /* progress shows in these steps */
}

static void
set_limits(struct http_client *client)
{
	uint64_t timeout_ms = timeout_ns(client) / NS_PER_MS;
	uint64_t whole_ms =
		TIMEOUTS_IN_ALL * timeout_ms + client->transfer.size * 1000 / SLOWEST_BYTES_PER_S;

	SET(client, HEADERFUNCTION, count_reply);
	SET(client, HEADERDATA, &client->transfer);
	SET(client, WRITEFUNCTION, take_reply);
	SET(client, WRITEDATA, &client->transfer);
	SET(client, XFERINFOFUNCTION, on_progress);
	SET(client, XFERINFODATA, client);
	SET(client, NOPROGRESS, 0L);
	SET(client, TIMEOUT_MS, (long)MIN(whole_ms, INT32_MAX));
	/* libcurl shares this out among a host's addresses. */
	SET(client, CONNECTTIMEOUT_MS, (long)timeout_ms);
	SET(client, EXPECT_100_TIMEOUT_MS, (long)MIN(timeout_ms / 2, 3000));
	SET(client, MAXAGE_CONN, CONNECTION_IDLE_MAX_S);
	SET(client, NOSIGNAL, 1L);
	SET(client, QUICK_EXIT, 1L); /* giving up does not wait for the resolver's thread */
}

static CURLcode
start(struct http_client *client, const struct http_request *request)
{
	struct transfer *transfer = &client->transfer;

	if (!secrets_read(&client->secrets, client->endpoint, transfer->cause,
			  sizeof(transfer->cause)))
		return CURLE_FAILED_INIT;
	if (!client->loop || boottime_ns() - client->loop_since_ns > CONNECTION_LIFE_MAX_NS) {
		disconnect(client);
		client->loop_since_ns = boottime_ns();
		if (!(client->loop = curl_loop_new(client->events, finish, client)))
			return CURLE_OUT_OF_MEMORY;
	}
	client->easy = curl_loop_prepare(client->loop);
	SET(client, ERRORBUFFER, transfer->curl_error);
	SET(client, USERAGENT, "judder-uplink/" PACKAGE_VERSION);
	set_url(client, request->path);
	set_tls(client);
	set_authorization(client);
	set_body(client, request);
	set_limits(client);
	for (const char *const *header = request->headers; header && *header; header++)
		add_header(client, *header, "");
	for (char *const *header = client->endpoint->headers; *header; header++)
		add_header(client, *header, "");
	SET(client, HTTPHEADER, transfer->headers);
	return transfer->setup_failure ? transfer->setup_failure : curl_loop_start(client->loop);
}

void
http_client_send(struct http_client *client, const struct http_request *request, http_done *done,
		 void *data)
{
	client->transfer = (struct transfer){ .done = done,
					      .data = data,
					      .body = request->body,
					      .fd = request->fd,
					      .size = request->size };
	client->transfer.setup_failure = start(client, request);
	if (client->transfer.setup_failure == CURLE_OK)
		feed_watchdog(client);
	else
		event_active(client->watchdog, EV_TIMEOUT, 0);
}

void
http_client_hang_up(struct http_client *client)
{
	disconnect(client);
}

bool
http_client_is_busy(const struct http_client *client)
{
	return client->transfer.done != NULL;
}

uint64_t
http_client_sent_bytes(const struct http_client *client)
{
	return client->transfer.sent_bytes;
}

int
http_client_new(struct event_base *events, const struct endpoint *endpoint,
		struct http_client **out)
{
	autofree struct http_client *client = calloc(1, sizeof(*client));

	if (!client || !(client->watchdog = evtimer_new(events, on_watchdog, client)))
		return -ENOMEM;
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
		event_free(client->watchdog);
		return -EIO;
	}
	client->events = events;
	client->endpoint = endpoint;
	*out = STEAL(client);
	return 0;
}

void
http_client_free(struct http_client *client)
{
	if (!client)
		return;
	disconnect(client);
	end_transfer(client);
	event_free(client->watchdog);
	free(client);
	curl_global_cleanup();
}
