/* What lies unread in a Wayland socket. */
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "producers/display/wayland_wire.h"
#include "tests/fuzz/assorted.h"

#define OBJECT_ID 2

/* Those of the registry and of presentation feedback, and some that can only be passed over. */
static const struct wl_message events[] = {
	{ .signature = "usu" }, { .signature = "u" },         { .signature = "" },
	{ .signature = "o" },   { .signature = "uuuuuuu" },   { .signature = "ss" },
	{ .signature = "ah" },  { .signature = "uuuuuuuuu" },
};
static const struct wl_interface interface = { .event_count = ARRAY_SIZE(events),
					       .events = events };

/* ASan cannot tell the words that were read from the rest of the array, so this does. */
void
try_wayland_events(const char *bytes, size_t size)
{
	autofree struct wayland_unread *unread = calloc(1, sizeof(*unread));
	struct wayland_event event;

	REQUIRE(unread);
	size = MIN(size, sizeof(unread->words));
	memcpy(unread->words, bytes, size);
	unread->n_words = size / sizeof(uint32_t);
	for (size_t place = 0, before = 0;
	     wayland_wire_next(unread, &place, OBJECT_ID, &interface, &event); before = place) {
		const char *start = (char *)&unread->words[before];
		const char *end = (char *)&unread->words[place];

		REQUIRE(before < place && place <= unread->n_words);
		REQUIRE(event.opcode < ARRAY_SIZE(events));
		for (size_t i = 0; events[event.opcode].signature[i]; i++) {
			const union wl_argument *arg = &event.args[i];

			REQUIRE(i < ARRAY_SIZE(event.args));
			if (events[event.opcode].signature[i] == 's')
				REQUIRE(arg->s > start && arg->s + strlen(arg->s) < end);
		}
	}
}
