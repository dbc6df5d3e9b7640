#include "daemon/sources/fdinfo_reader.h"

#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon/sources/fdinfo_credit.h"

#define DEVICES_PERIOD_NS (30 * NS_PER_S)
/* A shared client's user is looked for again after these times, doubling. */
#define FIRST_CREDIT_WAIT_NS (NS_PER_S / 2)
#define LAST_CREDIT_WAIT_NS (32 * NS_PER_S)

static int
scan_process(void *context, int32_t pid)
{
	struct fdinfo_reader *reader = context;
	int r;

	/* The vblank source's node is no client worth showing. */
	if (reader->descriptors.is_kernels_proc && (pid == getpid() || pid == reader->daemon_pid))
		return 0;
	r = fdinfo_descriptors_scan(&reader->descriptors, pid);
	if (r < 0 && r != -ENOENT && r != -ESRCH && r != -EACCES && r != -EPERM)
		log_warning_once(
			"fdinfo scan",
			"cannot list the descriptors of pid %d: %s; GPU clients may be missed", pid,
			strerror(-r));
	return r;
}

static void
forget_process(void *context, int32_t pid)
{
	struct fdinfo_reader *reader = context;

	fdinfo_descriptors_forget(&reader->descriptors, pid);
}

void
fdinfo_reader_init(struct fdinfo_reader *reader, const struct gpu_files *files,
		   struct gpu_output output)
{
	*reader = (struct fdinfo_reader){
		.files = files,
		.processes = { .files = files,
			       .scan = scan_process,
			       .forget = forget_process,
			       .context = reader },
		.descriptors = { .files = files, .is_kernels_proc = fdinfo_proc_is_ours(files) },
		.tracker.output = output,
	};
}

void
fdinfo_reader_clear(struct fdinfo_reader *reader)
{
	fdinfo_tracker_clear(&reader->tracker);
	fdinfo_descriptors_clear(&reader->descriptors);
	fdinfo_processes_clear(&reader->processes);
	gpu_devices_clear(&reader->devices);
}

static struct gpu_device *
device_with_node_named(const struct gpu_devices *devices, const char *name)
{
	ARRAY_FOR_EACH (device, &devices->list) {
		for (size_t i = 0; i < device->n_nodes; i++) {
			if (strcmp(device->nodes[i].name, name) == 0)
				return device;
		}
	}
	return NULL;
}

struct gpu_device *
fdinfo_reader_device(const struct fdinfo_reader *reader, const struct fdinfo_descriptor *descriptor)
{
	const struct gpu_devices *devices = &reader->devices;
	const struct fdinfo_client *client = descriptor->client;

	if (descriptor->node.number)
		return gpu_device_with_node(devices, descriptor->node.number);
	/* The rest is for trees. */
	if (descriptor->node.name[0])
		return device_with_node_named(devices, descriptor->node.name);
	if (client && client->key.pdev[0])
		return gpu_device_at_address(devices, client->key.pdev);
	ARRAY_FOR_EACH (device, &devices->list) {
		if (client ? fdinfo_driver_named(device->driver) == client->driver
			   : devices->list.count == 1)
			return device;
	}
	return NULL;
}

static void
update_devices(struct fdinfo_reader *reader)
{
	uint64_t now_ns = reader->files->now_ns();
	bool is_due = now_ns >= reader->devices_due_ns || !reader->period_ns;

	ARRAY_FOR_EACH (descriptor, &reader->descriptors.list)
		is_due |= descriptor->is_unchecked && !fdinfo_reader_device(reader, descriptor);
	if (!is_due)
		return;
	reader->devices_due_ns = now_ns + DEVICES_PERIOD_NS;
	if (gpu_devices_update(&reader->devices, reader->files) > 0)
		memset(reader->turns, 0, sizeof(reader->turns));
}

/* Whether a read that wakes this GPU may be made in this round. */
static bool
take_turn(struct fdinfo_reader *reader, struct gpu_device *device, bool has_reads)
{
	struct fdinfo_turn *turn = &reader->turns[device - reader->devices.list.items];
	uint64_t look_ns = UINT64_MAX;

	if (turn->round == reader->round)
		return !turn->is_refused;
	turn->round = reader->round;
	if (reader->period_ns)
		turn->is_refused = gpu_take_turn(reader->files, device, reader->period_ns,
						 &look_ns) != GPU_READABLE;
	else
		turn->is_refused = gpu_is_asleep(reader->files, device->directory);
	if (has_reads)
		reader->next_look_ns = MIN(reader->next_look_ns, look_ns);
	return !turn->is_refused;
}

static bool
may_read(struct fdinfo_reader *reader, const struct fdinfo_descriptor *descriptor)
{
	dev_t number = descriptor->node.number;
	struct gpu_device *device;
	char directory[64];

	if (reader->files->is_replay ||
	    (descriptor->client && descriptor->client->driver->never_wakes))
		return true;
	device = fdinfo_reader_device(reader, descriptor);
	if (device)
		return fdinfo_driver_named(device->driver)->never_wakes ||
		       take_turn(reader, device, true);
	snprintf(directory, sizeof(directory), "/sys/dev/char/%u:%u", major(number), minor(number));
	return !number || !gpu_is_asleep(reader->files, directory);
}

static bool
is_any_turn_refused(const struct fdinfo_reader *reader)
{
	for (size_t i = 0; i < reader->devices.list.count; i++) {
		if (reader->turns[i].is_refused)
			return true;
	}
	return false;
}

static void
reconsider_user(struct fdinfo_client *client)
{
	if (client)
		client->credit_due_ns = client->credit_wait_ns = 0;
}

static void
set_client(struct fdinfo_descriptor *descriptor, struct fdinfo_client *client)
{
	if (descriptor->client == client)
		return;
	reconsider_user(descriptor->client);
	reconsider_user(client);
	descriptor->client = client;
	descriptor->is_chosen = false;
}

static void
take_reading(struct fdinfo_reader *reader, struct fdinfo_descriptor *descriptor,
	     const struct fdinfo *info, uint64_t start_ns)
{
	uint64_t at_ns = reader->files->now_ns();
	struct fdinfo_key key = info->key;
	struct fdinfo_client *client;
	char topic[4 * FDINFO_NAME_SIZE];

	if (info->bad_key[0]) {
		snprintf(topic, sizeof(topic), "fdinfo %s %s", key.driver, info->bad_key);
		log_warning_once(topic,
				 "cannot use %s in /proc/%d/fdinfo/%d (%s): its counter has a gap "
				 "while that lasts",
				 info->bad_key, descriptor->pid, descriptor->fd, key.driver);
	}
	/* Without an id, nothing tells that two descriptors are one client. */
	if (!info->has_client_id)
		key.client_id = UINT64_C(1) << 63 | (uint64_t)descriptor->pid << 32 |
				(uint32_t)descriptor->fd;
	client = fdinfo_tracker_get(&reader->tracker, &key);
	set_client(descriptor, client);
	if (!client || client->in_round == FDINFO_READ)
		return;
	client->reading = *info;
	client->reading_ns = at_ns;
	client->in_round = FDINFO_READ;
	if (reader->period_ns)
		pace_note_read(&client->pace, start_ns, at_ns);
}

/* Returns false if the descriptor is no longer its client's. */
static bool
read_descriptor(struct fdinfo_reader *reader, struct fdinfo_descriptor *descriptor)
{
	const struct fdinfo_client *before = descriptor->client;
	uint64_t start_ns = reader->files->now_ns();
	struct fdinfo info;
	char topic[32];
	int r = -ENOENT;

	/* Its number may have been reused for a GPU that has to be left alone. */
	if (!is_any_turn_refused(reader) ||
	    fdinfo_descriptor_has_same_node(&reader->descriptors, descriptor))
		r = fdinfo_descriptor_read(&reader->descriptors, descriptor, &info);

	if (r == 0) {
		take_reading(reader, descriptor, &info, start_ns);
	} else if (r == -ENOENT || r == -ENODATA) {
		descriptor->is_closed = r == -ENOENT;
		set_client(descriptor, NULL);
	} else {
		snprintf(topic, sizeof(topic), "fdinfo error %d", r);
		log_warning_once(topic,
				 "cannot read /proc/%d/fdinfo/%d: %s; its counters have a gap "
				 "while that lasts",
				 descriptor->pid, descriptor->fd, gpu_files_explain(r));
	}
	return !before || descriptor->client == before;
}

/* Counted by index, since a scan may add to the list. */
static void
read_descriptors(struct fdinfo_reader *reader)
{
	for (size_t i = 0; i < reader->descriptors.list.count; i++) {
		struct fdinfo_descriptor *descriptor = &reader->descriptors.list.items[i];
		struct fdinfo_client *client = descriptor->client;
		bool is_chosen = descriptor->is_chosen;

		if (descriptor->is_closed || (!is_chosen && !descriptor->is_unchecked))
			continue;
		if (!may_read(reader, descriptor)) {
			reader->n_unread_clients += is_chosen;
			continue;
		}
		reader->has_readable_client |= is_chosen;
		if (client && client->in_round != FDINFO_READ && reader->period_ns &&
		    !pace_is_due(&client->pace, reader->files->now_ns())) {
			client->in_round = FDINFO_PUT_OFF;
			continue;
		}
		/* The process may have the client, or a new one, under another number. */
		if (!read_descriptor(reader, descriptor) && is_chosen)
			scan_process(reader, descriptor->pid);
	}
}

static void
credit(struct fdinfo_reader *reader, struct fdinfo_client *client, uint64_t now_ns)
{
	bool is_contested;
	const struct fdinfo_descriptor *user =
		fdinfo_find_user(&reader->descriptors, client, &is_contested);

	ARRAY_FOR_EACH (descriptor, &reader->descriptors.list) {
		if (descriptor->client == client)
			descriptor->is_chosen = descriptor == user;
	}
	/* A gap must not lie after the level that follows it. */
	fdinfo_tracker_credit(&reader->tracker, client, user ? user->pid : 0,
			      user ? user->process : "",
			      client->in_round == FDINFO_READ ? client->reading_ns : now_ns);
	reader->has_readable_client |= user && client->in_round == FDINFO_READ;

	client->credit_wait_ns =
		MIN(MAX(2 * client->credit_wait_ns, FIRST_CREDIT_WAIT_NS), LAST_CREDIT_WAIT_NS);
	client->credit_due_ns = is_contested ? now_ns + client->credit_wait_ns : UINT64_MAX;
}

static void
report(struct fdinfo_reader *reader, uint64_t now_ns)
{
	reader->n_clients = reader->n_slow_clients = 0;
	ARRAY_FOR_EACH (descriptor, &reader->descriptors.list) {
		if (descriptor->is_chosen)
			descriptor->client->device = fdinfo_reader_device(reader, descriptor);
	}
	FDINFO_FOR_EACH_CLIENT (client, &reader->tracker) {
		if (fdinfo_tracker_report(&reader->tracker, client, now_ns) && client->device &&
		    reader->period_ns)
			gpu_note_busy(client->device, client->reading_ns);
		client->in_round = FDINFO_UNREAD;
		reader->n_clients += client->pid != 0;
		reader->n_slow_clients +=
			client->pid && PACE_REST_FACTOR * client->pace.cost_ns > reader->period_ns;
	}
}

static void
run_round(struct fdinfo_reader *reader, bool is_search)
{
	uint64_t start_ns = reader->files->now_ns();

	reader->round++;
	reader->has_readable_client = false;
	reader->n_unread_clients = 0;
	reader->next_look_ns = UINT64_MAX;
	read_descriptors(reader);

	ARRAY_FOR_EACH (descriptor, &reader->descriptors.list) {
		if (descriptor->is_closed)
			set_client(descriptor, NULL);
	}
	FDINFO_FOR_EACH_CLIENT (client, &reader->tracker) {
		if (start_ns >= client->credit_due_ns || (is_search && !reader->period_ns))
			credit(reader, client, start_ns);
	}
	fdinfo_descriptors_drop_closed(&reader->descriptors);
	report(reader, start_ns);
}

int
fdinfo_reader_search(struct fdinfo_reader *reader)
{
	int r = reader->period_ns && reader->descriptors.is_kernels_proc
			? fdinfo_processes_scan_likely(&reader->processes)
			: fdinfo_processes_scan_all(&reader->processes);

	update_devices(reader);
	run_round(reader, true);
	/* Until now, a client whose descriptor was closed might have turned up in another process.
	 */
	fdinfo_tracker_drop_unheld(&reader->tracker);

	/* A GPU that is seen to wake is read at once, so watch those without clients too. */
	ARRAY_FOR_EACH (device, &reader->devices.list) {
		if (reader->period_ns && !fdinfo_driver_named(device->driver)->never_wakes)
			take_turn(reader, device, false);
	}
	return r;
}

void
fdinfo_reader_reread(struct fdinfo_reader *reader)
{
	run_round(reader, false);
}
