#include "cli/state_json.h"

#include <inttypes.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* A NULL key is for an element of an array. */
static void
put_key(yajl_gen json, const char *key)
{
	if (key)
		yajl_gen_string(json, (const unsigned char *)key, strlen(key));
}

static void
put_string(yajl_gen json, const char *key, const char *value)
{
	autofree char *text = strdup(value);

	put_key(json, key);
	if (!text) {
		yajl_gen_null(json);
		return;
	}
	text_make_utf8(text, strlen(text));
	yajl_gen_string(json, (const unsigned char *)text, strlen(text));
}

static void
put_count(yajl_gen json, const char *key, uint64_t value)
{
	char text[32];

	put_key(json, key);
	yajl_gen_number(json, text, (size_t)snprintf(text, sizeof(text), "%" PRIu64, value));
}

static void
put_seconds(yajl_gen json, const char *key, uint64_t ns)
{
	char text[32];
	int length = snprintf(text, sizeof(text), "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S,
			      ns % NS_PER_S);

	put_key(json, key);
	yajl_gen_number(json, text, (size_t)length);
}

static void
put_bool(yajl_gen json, const char *key, bool value)
{
	put_key(json, key);
	yajl_gen_bool(json, value);
}

static void
open_object(yajl_gen json, const char *key)
{
	put_key(json, key);
	yajl_gen_map_open(json);
}

static void
open_array(yajl_gen json, const char *key)
{
	put_key(json, key);
	yajl_gen_array_open(json);
}

static void
put_events(yajl_gen json, const Control__Account *events)
{
	open_object(json, "events");
	put_count(json, "written", events->written);
	put_count(json, "kept", events->kept);
	put_count(json, "dropped", events->dropped);
	put_count(json, "overwritten", events->overwritten);
	put_count(json, "unmatched", events->unmatched);
	put_count(json, "trimmed", events->trimmed);
	yajl_gen_map_close(json);
}

static void
put_producers(yajl_gen json, Control__Producer *const *producers, size_t n_producers)
{
	open_array(json, "producers");
	for (size_t i = 0; i < n_producers; i++) {
		const Control__Producer *producer = producers[i];

		open_object(json, NULL);
		put_count(json, "pid", (uint64_t)producer->pid);
		put_count(json, "uid", producer->uid);
		put_string(json, "name", producer->name);
		put_bool(json, "connected", producer->connected);
		put_events(json, producer->events);
		put_count(json, "frames", producer->frames);
		if (producer->has_history_ns)
			put_seconds(json, "history_seconds", producer->history_ns);
		if (producer->has_used_bytes)
			put_count(json, "used_bytes", producer->used_bytes);
		if (producer->has_threads)
			put_count(json, "threads", producer->threads);
		yajl_gen_map_close(json);
	}
	yajl_gen_array_close(json);
}

static void
put_sources(yajl_gen json, Control__Source *const *sources, size_t n_sources)
{
	open_array(json, "sources");
	for (size_t i = 0; i < n_sources; i++) {
		open_object(json, NULL);
		put_string(json, "name", sources[i]->name);
		put_bool(json, "running", sources[i]->running);
		put_bool(json, "available", sources[i]->available);
		put_string(json, "detail", sources[i]->detail);
		yajl_gen_map_close(json);
	}
	yajl_gen_array_close(json);
}

static void
put_session(yajl_gen json, const Control__Session *session)
{
	open_object(json, NULL);
	put_string(json, "name", session->name);
	put_string(json, "categories", session->categories);
	open_array(json, "sources");
	for (size_t i = 0; i < session->n_sources; i++)
		put_string(json, NULL, session->sources[i]);
	yajl_gen_array_close(json);
	put_bool(json, "stream", session->stream);
	put_count(json, "buffer_bytes", session->buffer_bytes);
	put_count(json, "used_bytes", session->used_bytes);
	put_seconds(json, "history_seconds", session->history_ns);
	put_events(json, session->events);
	put_producers(json, session->producers, session->n_producers);
	yajl_gen_map_close(json);
}

static void
put_daemon(yajl_gen json, const Control__Status *status)
{
	open_object(json, "daemon");
	put_string(json, "version", status->daemon_version);
	put_count(json, "pid", (uint64_t)status->pid);
	put_seconds(json, "uptime_seconds", status->uptime_ns);
	put_seconds(json, "cpu_seconds", status->cpu_ns);
	put_count(json, "resident_bytes", status->resident_bytes);
	put_string(json, "clock", status->clock);
	put_count(json, "producers", status->producers);
	put_count(json, "producers_rejected", status->producers_rejected);
	yajl_gen_map_close(json);
}

static void
print_text(void *context, const char *text, size_t length)
{
	fwrite(text, 1, length, stdout);
}

static yajl_gen
begin_document(void)
{
	yajl_gen json = yajl_gen_alloc(NULL);

	if (!json) {
		log_error("out of memory");
		return NULL;
	}
	yajl_gen_config(json, yajl_gen_beautify, 1);
	yajl_gen_config(json, yajl_gen_indent_string, "  ");
	yajl_gen_config(json, yajl_gen_print_callback, print_text, NULL);
	open_object(json, NULL);
	return json;
}

static void
end_document(yajl_gen json)
{
	yajl_gen_map_close(json);
	yajl_gen_free(json);
}

int
status_print_json(const Control__Status *status)
{
	yajl_gen json = begin_document();

	if (!json)
		return -ENOMEM;
	put_daemon(json, status);
	open_array(json, "sessions");
	for (size_t i = 0; i < status->n_sessions; i++)
		put_session(json, status->sessions[i]);
	yajl_gen_array_close(json);
	put_sources(json, status->sources, status->n_sources);
	end_document(json);
	return 0;
}

int
summary_print_json(const Control__Summary *summary, const char *path)
{
	yajl_gen json = begin_document();

	if (!json)
		return -ENOMEM;
	put_string(json, "session", summary->session);
	put_string(json, "path", path);
	put_count(json, "bytes", summary->bytes);
	put_seconds(json, "duration_seconds", summary->duration_ns);
	put_events(json, summary->events);
	put_count(json, "frames", summary->frames);
	put_count(json, "vsyncs", summary->vsyncs);
	put_count(json, "gpu_samples", summary->gpu_samples);
	put_producers(json, summary->producers, summary->n_producers);
	put_sources(json, summary->sources, summary->n_sources);
	end_document(json);
	return 0;
}
