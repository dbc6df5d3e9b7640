#include "daemon/store/incident.h"

#include <math.h>

#include "base/frame_events.h"
#include "base/macros.h"

const char *
incident_kind_name(enum incident_kind kind)
{
	static const char *const names[] = { [INCIDENT_MANUAL] = "manual",
					     [INCIDENT_TRIGGERED] = "triggered",
					     [INCIDENT_PERIODIC] = "periodic",
					     [INCIDENT_RECOVERED] = "recovered" };

	return names[kind];
}

size_t
incident_args(const struct incident *incident, struct trace_arg args[INCIDENT_ARGS_MAX])
{
	const struct trace_arg texts[] = {
		TRACE_STRING(ARG_INCIDENT_KIND, incident_kind_name(incident->kind)),
		TRACE_STRING(ARG_INCIDENT_TRIGGER, incident->trigger),
		TRACE_STRING(ARG_INCIDENT_APP, incident->app),
		TRACE_STRING("surface", incident->surface),
		TRACE_STRING(ARG_INCIDENT_DETAIL, incident->detail),
		TRACE_STRING(ARG_INCIDENT_CAUSE, incident->cause),
		TRACE_STRING(ARG_INCIDENT_EXPLANATION, incident->explanation),
		TRACE_STRING(ARG_INCIDENT_NOTE, incident->note),
	};
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (texts[i].string_value[0])
			args[count++] = texts[i];
	if (incident->pid > 0)
		args[count++] = TRACE_INT("pid", incident->pid);
	if (incident->n_firings > 0)
		args[count++] = TRACE_UINT("firings", incident->n_firings);
	if (incident->severity > 0 && isfinite(incident->severity))
		args[count++] = (struct trace_arg){ .key = "severity",
						    .type = TRACE_ARG_DOUBLE,
						    .double_value = incident->severity };
	return count;
}
