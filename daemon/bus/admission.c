/*
 * Holds each call back until the bus has said who sent it. sd-bus's own check would block, knows no
 * groups, and leaves properties open.
 */
#include <string.h>
#include <utlist.h>

#include "daemon/bus/parts.h"
#include "daemon/bus/values.h"
#include "daemon/rights.h"

/* The first is as many as the system bus lets one connection have unanswered. */
#define WAITING_PER_SENDER_MAX 128
#define WAITING_MAX 1024

struct applicant {
	struct bus *bus;
	sd_bus_message *message;
	sd_bus_slot *question;
	int32_t pid;
	struct applicant *prev, *next;
};

struct credentials {
	uint32_t uid, pid;
	const gid_t *groups; /* with the primary one */
	size_t groups_bytes;
};

static void
applicant_free(struct applicant *applicant)
{
	DL_DELETE(applicant->bus->applicants, applicant);
	sd_bus_slot_unref(applicant->question);
	sd_bus_message_unref(applicant->message);
	free(applicant);
}

static int
read_credential(sd_bus_message *reply, const char *key, void *data)
{
	struct credentials *credentials = data;
	int r;

	if (strcmp(key, "UnixUserID") == 0)
		return sd_bus_message_read(reply, "v", "u", &credentials->uid);
	if (strcmp(key, "ProcessID") == 0)
		return sd_bus_message_read(reply, "v", "u", &credentials->pid);
	if (strcmp(key, "UnixGroupIDs") != 0)
		return sd_bus_message_skip(reply, "v");
	r = sd_bus_message_enter_container(reply, 'v', "au");
	if (r >= 0)
		r = sd_bus_message_read_array(reply, 'u', (const void **)&credentials->groups,
					      &credentials->groups_bytes);
	return r < 0 ? r : sd_bus_message_exit_container(reply);
}

static int
on_credentials(sd_bus_message *reply, void *data, sd_bus_error *error)
{
	struct credentials credentials = { .uid = (uint32_t)-1 };
	struct applicant *applicant = data;
	struct bus *bus = applicant->bus;
	const char *refusal = NULL;

	if (sd_bus_message_is_method_error(reply, SD_BUS_ERROR_NAME_HAS_NO_OWNER)) {
		if (log_limit_allows(&bus->daemon->client_log_limit))
			log_warning(
				"ignored a D-Bus call of %.63s: its sender left before its rights "
				"were known; it must wait for the reply",
				sd_bus_message_get_member(applicant->message));
	} else if (sd_bus_message_is_method_error(reply, NULL) ||
		   strcmp(sd_bus_message_get_sender(reply) ?: "", DRIVER) != 0 ||
		   dictionary_read(reply, read_credential, &credentials) < 0) {
		refusal = "the bus did not tell judderd who is calling";
	} else if (!user_may_control(credentials.uid, credentials.groups,
				     credentials.groups_bytes / sizeof(gid_t))) {
		refusal = CONTROL_REFUSAL;
	} else if (sd_bus_enqueue_for_read(bus->connection, applicant->message) >= 0) {
		applicant->pid = (int32_t)credentials.pid;
		return 1;
	}
	if (refusal)
		reply_with_error(applicant->message, SD_BUS_ERROR_ACCESS_DENIED, refusal);
	applicant_free(applicant);
	return 1;
}

int
admission_check(struct bus *bus, sd_bus_message *message, sd_bus_error *error)
{
	const char *sender = sd_bus_message_get_sender(message) ?: "";
	size_t n_waiting = 0, n_of_sender = 0;
	struct applicant *applicant;
	int r;

	if (sd_bus_message_is_method_call(message, DRIVER ".Introspectable", NULL) ||
	    sd_bus_message_is_method_call(message, DRIVER ".Peer", NULL))
		return 0;
	DL_FOREACH (bus->applicants, applicant) {
		/* Only a call that was allowed is read a second time. */
		if (applicant->message == message) {
			bus->caller_pid = applicant->pid;
			applicant_free(applicant);
			return 0;
		}
		n_waiting++;
		n_of_sender +=
			strcmp(sd_bus_message_get_sender(applicant->message) ?: "", sender) == 0;
	}
	if (n_waiting >= WAITING_MAX || n_of_sender >= WAITING_PER_SENDER_MAX)
		return sd_bus_error_set_const(error, SD_BUS_ERROR_LIMITS_EXCEEDED,
					      "too many calls are waiting; try again later");

	applicant = malloc(sizeof(*applicant));
	if (!applicant)
		return -ENOMEM;
	*applicant = (struct applicant){ .bus = bus, .message = sd_bus_message_ref(message) };
	DL_APPEND(bus->applicants, applicant);
	r = sd_bus_call_method_async(bus->connection, &applicant->question, DRIVER, DRIVER_PATH,
				     DRIVER, "GetConnectionCredentials", on_credentials, applicant,
				     "s", sender);
	if (r < 0)
		applicant_free(applicant);
	return r < 0 ? r : 1;
}

void
admission_forget_all(struct bus *bus)
{
	struct applicant *applicant, *next;

	DL_FOREACH_SAFE (bus->applicants, applicant, next)
		applicant_free(applicant);
}
