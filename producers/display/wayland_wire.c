#include "producers/display/wayland_wire.h"

#include <sys/socket.h>

#include "base/macros.h"

#define HEADER_WORDS 2
#define WORD_BYTES sizeof(uint32_t)

void
wayland_wire_peek(int fd, struct wayland_unread *out)
{
	ssize_t size = recv(fd, out->words, sizeof(out->words), MSG_PEEK | MSG_DONTWAIT);

	out->n_words = size > 0 ? (size_t)size / WORD_BYTES : 0;
}

/* False unless the words fit the signature exactly. */
static bool
decode(const char *signature, const uint32_t *word, const uint32_t *end, struct wayland_event *out)
{
	for (union wl_argument *arg = out->args; *signature; signature++, arg++) {
		if (word == end || arg == out->args + ARRAY_SIZE(out->args))
			return false;
		if (*signature == 'u') {
			arg->u = *word++;
		} else if (*signature == 'o') {
			arg->o = NULL;
			word++;
		} else if (*signature == 's') {
			size_t size = *word++;

			arg->s = (const char *)word;
			if (size == 0 || size > (size_t)(end - word) * WORD_BYTES ||
			    arg->s[size - 1] != '\0')
				return false;
			word += (size + WORD_BYTES - 1) / WORD_BYTES;
		} else {
			return false;
		}
	}
	return word == end;
}

/* libwayland may have read the first part of an event, and then the rest is no event at all. */
bool
wayland_wire_next(const struct wayland_unread *unread, size_t *place, uint32_t id,
		  const struct wl_interface *interface, struct wayland_event *out)
{
	while (*place + HEADER_WORDS <= unread->n_words) {
		const uint32_t *header = &unread->words[*place];
		size_t n_words = (header[1] >> 16) / WORD_BYTES;

		if (n_words < HEADER_WORDS || n_words > unread->n_words - *place)
			return false;
		*place += n_words;
		out->opcode = header[1] & UINT16_MAX;
		if (header[0] == id && out->opcode < (uint32_t)interface->event_count &&
		    decode(interface->events[out->opcode].signature, header + HEADER_WORDS,
			   header + n_words, out))
			return true;
	}
	return false;
}
