#include "ipc/incident_json.h"

#include <math.h>

#include "base/clock.h"

void
json_add_incident(struct json_document *json, const char *key, const Control__Incident *incident)
{
	time_t seconds = (time_t)(incident->wall_ns / NS_PER_S);
	char time[32] = "";
	struct tm utc;

	if (gmtime_r(&seconds, &utc))
		strftime(time, sizeof(time), "%Y-%m-%dT%H:%M:%SZ", &utc);
	json_begin_object(json, key);
	json_add_string(json, "time", time);
	json_add_seconds(json, "age_seconds", incident->ago_ns);
	json_add_string(json, "kind", incident->kind);
	json_add_string_or_null(json, "trigger", incident->trigger);
	json_add_count(json, "firings", incident->firings);
	json_add_number(json, "severity", incident->severity > 0 ? incident->severity : NAN);
	json_add_number(json, "pid", incident->pid > 0 ? (double)incident->pid : NAN);
	json_add_string_or_null(json, "app", incident->app);
	json_add_string_or_null(json, "surface", incident->surface);
	json_add_string_or_null(json, "detail", incident->detail);
	json_add_string_or_null(json, "cause", incident->cause ?: "");
	json_add_string_or_null(json, "explanation", incident->explanation ?: "");
	json_add_string_or_null(json, "note", incident->note);
	json_add_string(json, "session", incident->session);
	json_add_string(json, "path", incident->path);
	json_add_count(json, "bytes", incident->bytes);
	json_end_object(json);
}
