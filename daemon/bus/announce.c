/* The signal SnapshotSaved. */
#include "daemon/bus/parts.h"
#include "daemon/bus/values.h"

static int
append_incident(sd_bus_message *signal, const struct incident *incident)
{
	const struct {
		const char *key;
		const void *value;
		char type;
		bool applies;
	} entries[] = {
		{ "kind", incident_kind_name(incident->kind), 's', true },
		{ "note", incident->note, 's', incident->note[0] },
		{ "trigger", incident->trigger, 's', incident->trigger[0] },
		{ "firings", &incident->n_firings, 't', incident->n_firings > 0 },
		{ "severity", &incident->severity, 'd', incident->severity > 0 },
		{ "pid", &incident->pid, 'i', incident->pid > 0 },
		{ "app", incident->app, 's', incident->app[0] },
		{ "surface", incident->surface, 's', incident->surface[0] },
		{ "detail", incident->detail, 's', incident->detail[0] },
		{ "cause", incident->cause, 's', incident->cause[0] },
		{ "explanation", incident->explanation, 's', incident->explanation[0] },
	};
	int r = sd_bus_message_open_container(signal, 'a', "{sv}");

	for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(entries); i++)
		if (entries[i].applies)
			r = append_entry(signal, entries[i].key, entries[i].type, entries[i].value);
	return r < 0 ? r : sd_bus_message_close_container(signal);
}

void
announce_snapshot(struct store_listener *listener, const char *session, const char *path,
		  const struct incident *incident)
{
	struct bus *bus = (struct bus *)listener;
	automessage sd_bus_message *signal = NULL;
	int r;

	if (!bus->connection || bus->n_held == ARRAY_SIZE(bus->held))
		return;
	r = sd_bus_message_new_signal(bus->connection, &signal, BUS_PATH, BUS_NAME,
				      "SnapshotSaved");
	if (r >= 0)
		r = append_text(signal, session);
	if (r >= 0)
		r = append_text(signal, path);
	if (r >= 0)
		r = append_incident(signal, incident);
	if (r >= 0)
		bus->held[bus->n_held++] = STEAL(signal);
	announce_held(bus);
	bus_flush_soon(bus);
}

void
announce_held(struct bus *bus)
{
	/* What is recovered after a crash may be saved before the bus has answered. */
	if (bus->connection && bus->state == BUS_CONNECTING)
		return;
	for (size_t i = 0; i < bus->n_held; i++) {
		/* The policy keeps from outsiders only what the name's owner sends. */
		if (bus->connection && bus->state == BUS_SERVING)
			sd_bus_send(NULL, bus->held[i], NULL);
		sd_bus_message_unref(bus->held[i]);
	}
	bus->n_held = 0;
}
