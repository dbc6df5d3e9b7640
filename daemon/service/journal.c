#include "daemon/service/journal.h"

#ifdef WITH_SYSTEMD

#include <string.h>
#include <syslog.h>
/* The place would always be this file. */
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

#define JOURNAL_SOCKET "/run/systemd/journal/socket"
#define FIELDS_MAX 24

struct entry {
	struct iovec fields[FIELDS_MAX];
	int count;
};

static void
entry_deinit(struct entry *entry)
{
	while (entry->count > 0)
		free(entry->fields[--entry->count].iov_base);
}

static bool
add_field(struct entry *entry, const char *name, const char *value)
{
	char *text;

	if (entry->count == FIELDS_MAX || asprintf(&text, "%s=%s", name, value) < 0)
		return false;
	text_make_printable(text);
	entry->fields[entry->count++] = (struct iovec){ text, strlen(text) };
	return true;
}

static bool
send_entry(enum log_level level, const char *message, const struct log_field *fields)
{
	static const int priorities[] = { [LOG_LEVEL_ERROR] = LOG_ERR,
					  [LOG_LEVEL_WARNING] = LOG_WARNING,
					  [LOG_LEVEL_INFO] = LOG_INFO };
	CLEANUP(entry_deinit) struct entry entry = { 0 };
	char priority[] = { (char)('0' + priorities[level]), '\0' };

	if (!add_field(&entry, "MESSAGE", message) || !add_field(&entry, "PRIORITY", priority))
		return false;
	for (; fields && fields->name; fields++)
		if (fields->value[0])
			add_field(&entry, fields->name, fields->value);
	return sd_journal_sendv(entry.fields, entry.count) == 0;
}

/* The variable alone says little: children inherit it, wherever their stderr goes. */
static bool
stderr_is_journal(void)
{
	struct fd_identity identity = fd_identity_of(STDERR_FILENO);
	char text[48];

	snprintf(text, sizeof(text), "%llu:%llu", (unsigned long long)identity.device,
		 (unsigned long long)identity.inode);
	return strcmp(getenv("JOURNAL_STREAM") ?: "", text) == 0;
}

void
journal_take_over_log(void)
{
	/* Without the socket, as in a chroot, sd_journal_sendv() drops entries and succeeds. */
	if (stderr_is_journal() && access(JOURNAL_SOCKET, W_OK) == 0)
		log_set_sink(send_entry);
}

#else

void
journal_take_over_log(void)
{
}

#endif
