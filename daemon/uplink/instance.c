#include "daemon/uplink/instance.h"

#include <limits.h>
#include <string.h>
#include <sys/random.h>
#ifdef WITH_SYSTEMD
#include <systemd/sd-id128.h>
#endif

#include "base/atomic_file.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

/* Two of a million devices share a name in one fleet of 37 million. */
#define ID_BYTES 8
#define ID_DIGITS ((size_t)2 * ID_BYTES)

static void
format_id(const uint8_t *bytes, char *out)
{
	for (size_t i = 0; i < ID_BYTES; i++)
		sprintf(out + 2 * i, "%02x", bytes[i]);
}

/* A keyed hash, from which the machine's id cannot be worked out. */
static bool
derive_from_machine_id(char *out)
{
#ifdef WITH_SYSTEMD
	sd_id128_t id, judder = SD_ID128_MAKE(6b, 1f, c4, 0e, 93, a7, 4d, 52, b8, 35, 7c, e2, 09,
					      d6, 41, fa);

	if (sd_id128_get_machine_app_specific(judder, &id) == 0) {
		/* Bytes 6 and 8 hold a UUID's fixed bits. */
		for (size_t i = 0; i < ID_BYTES; i++)
			id.bytes[i] ^= id.bytes[ID_BYTES + i];
		format_id(id.bytes, out);
		return true;
	}
#endif
	return false;
}

static int
make_up(const char *path, char *out)
{
	CLEANUP(atomic_file_freep) struct atomic_file *file = NULL;
	uint8_t bytes[ID_BYTES];
	int r;

	if (getrandom(bytes, sizeof(bytes), 0) < 0)
		return -errno;
	format_id(bytes, out);
	r = atomic_file_open(path, 0600, &file);
	if (r == 0)
		r = write_all(atomic_file_fd(file), out, ID_DIGITS);
	return r < 0 ? r : atomic_file_commit(file);
}

int
instance_find(struct uplink *uplink)
{
	char *instance = uplink->instance, path[PATH_MAX];
	int r;

	text_copy(instance, sizeof(uplink->instance), uplink->config->instance);
	if (*instance)
		return 0;
	/* Once a name is made up it stays, even if the machine gets an id. */
	snprintf(path, sizeof(path), "%s/instance", uplink->state_dir);
	if (read_text_file(path, instance, sizeof(uplink->instance)) == ID_DIGITS &&
	    strspn(instance, "0123456789abcdef") == ID_DIGITS)
		return 0;
	if (derive_from_machine_id(instance))
		return 0;
	r = make_up(path, instance);
	if (r < 0)
		log_error("cannot write %s: %s; or else set instance in [device]", path,
			  strerror(-r));
	return r;
}
