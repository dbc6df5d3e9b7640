/*
 * The small files that judder keeps: the uplink's spool, through its sender up to the HTTP client;
 * its upload record and budget; and judderd's state file and the labels of its snapshots.
 */
#include <endian.h>
#include <snappy-c.h>
#include <string.h>
#include <zlib.h>

#include "base/text.h"
#include "daemon/store/archive.h"
#include "daemon/store/label.h"
#include "daemon/store/state_file.h"
#include "daemon/uplink/http_client.h"
#include "daemon/uplink/remote_write.pb-c.h"
#include "daemon/uplink/sender.h"
#include "daemon/uplink/status.h"
#include "daemon/uplink/upload_budget.h"
#include "daemon/uplink/upload_record.h"
#include "ipc/sockets.h"
#include "ipc/telemetry_text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig/peer.h"
#include "tests/fuzz/rig/scratch.h"

#define BATCHES_MAX 8
#define APPENDS_MAX 64
#define STATE_NAME RIG_STATE_DIR "/" STATE_FILE_NAME

static struct files {
	char batch_name[32];
	unsigned n_batches, n_appends;
	bool has_spool, has_state, has_labels, has_uploads;
} files;

/* In place of the real one, so there is no network: its server accepts all that is well formed. */
struct http_client {
	http_done *done; /* NULL unless it is busy */
	void *data;
};

static struct http_client the_client;

int
http_client_new(struct event_base *events, const struct endpoint *endpoint,
		struct http_client **out)
{
	the_client = (struct http_client){ 0 };
	*out = &the_client;
	return 0;
}

void
http_client_free(struct http_client *client)
{
}

void
http_client_hang_up(struct http_client *client)
{
}

bool
http_client_is_busy(const struct http_client *client)
{
	return client->done != NULL;
}

void
http_client_send(struct http_client *client, const struct http_request *request, http_done *done,
		 void *data)
{
	size_t size = (size_t)request->size, length = 0;
	autofree char *packed = NULL;
	Remote__WriteRequest *message;

	*client = (struct http_client){ done, data };
	if (size == 0)
		return;
	REQUIRE(snappy_uncompressed_length(request->body, size, &length) == SNAPPY_OK);
	packed = malloc(length + 1);
	REQUIRE(packed && snappy_uncompress(request->body, size, packed, &length) == SNAPPY_OK);
	message = remote__write_request__unpack(NULL, length, (uint8_t *)packed);
	REQUIRE(message);
	remote__write_request__free_unpacked(message, NULL);
}

static void
start_batch(struct operand operand)
{
	if (files.n_batches < BATCHES_MAX)
		snprintf(files.batch_name, sizeof(files.batch_name), "spool/%012u.batch",
			 ++files.n_batches);
}

static void
start_delivered(struct operand operand)
{
	text_copy(files.batch_name, sizeof(files.batch_name), "spool/delivered");
}

static void
append(const char *name, const void *data, size_t size)
{
	if (files.n_appends++ < APPENDS_MAX)
		scratch_append(name, data, size);
}

static void
add_bytes(struct operand operand)
{
	append(files.batch_name, operand.at, operand_size(operand));
	files.has_spool = true;
}

static void
add_compressed_record(struct operand operand)
{
	size_t size = operand_size(operand);
	uint32_t numbers[] = { htole32((uint32_t)size),
			       htole32((uint32_t)crc32_z(0, operand.at, size)) };
	uint8_t header[12] = { 'j', 's', 'p', BATCH_FORMAT_VERSION };

	memcpy(header + 4, numbers, sizeof(numbers));
	append(files.batch_name, header, sizeof(header));
	add_bytes(operand);
}

static void
add_record(struct operand operand)
{
	CLEANUP(bytes_deinit) struct bytes body = { 0 };

	REQUIRE(bytes_append_compressed(&body, operand.at, operand_size(operand)) == 0);
	add_compressed_record((struct operand){ body.items, body.items + body.count });
}

static void
add_to_state(struct operand operand)
{
	append(STATE_NAME, operand.at, operand_size(operand));
	files.has_state = true;
}

/* A text that is its name, and the rest. */
static void
add_state_section(struct operand operand)
{
	struct operand_text name = take_text(&operand);
	char line[sizeof(name.text) + 32];

	snprintf(line, sizeof(line), "%s %zu\n", name.text, operand_size(operand));
	append(STATE_NAME, line, strlen(line));
	add_to_state(operand);
	append(STATE_NAME, "\n", 1);
}

static void
add_to_uploads(struct operand operand)
{
	append(UPLOAD_RECORD_NAME, operand.at, operand_size(operand));
	files.has_uploads = true;
}

/* The file gets the name that its label asks for, unless that could be one which the rig reads. */
static void
add_label(struct operand operand)
{
	uint8_t again[LABEL_MAX_BYTES];
	struct label label, copy;
	char name[300];

	if (!label_decode(operand.at, operand_size(operand), &label))
		return;
	REQUIRE(label_decode(again, label_encode(&label, again), &copy));
	REQUIRE(copy.serial == label.serial && strcmp(copy.file_name, label.file_name) == 0);
	if (strpbrk(label.file_name, "/Z") || label.file_name[0] == '.')
		return;
	snprintf(name, sizeof(name), RIG_STATE_DIR "/" SNAPSHOTS_DIRECTORY "/%s", label.file_name);
	append(name, operand.at, operand_size(operand));
	files.has_labels = true;
}

static void
print_readings(const struct spool *spool)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	autofree char *text = NULL;
	size_t size;
	autofclose FILE *out = open_memstream(&text, &size);

	REQUIRE(out && (spool_count(spool) == 0 || spool_load(spool, 0, &batch) == 0));
	ARRAY_FOR_EACH (reading, &batch.readings) {
		telemetry_write_text(out, (*reading)->telemetry, TELEMETRY_PROMETHEUS_TEXT);
		telemetry_write_text(out, (*reading)->telemetry, TELEMETRY_OPENMETRICS);
	}
}

/* No batch, whatever it holds, may stay and hold up those after it. */
static void
send_spool(void)
{
	struct uplink_config config = { .remote_write = { .endpoint.url =
								  (char *)"http://unused.invalid",
							  .send_every_ns = NS_PER_MINUTE } };
	struct uplink uplink = { .events = event_base_new(), .config = &config };
	const struct http_result accepted = { .is_success = true, .status = 204 };
	struct stamper stamper = { .boot_id = "this" };
	CLEANUP(spool_freep) struct spool *spool = NULL;
	struct sender *sender;

	REQUIRE(uplink.events && status_start(&uplink) == 0);
	REQUIRE(spool_open(scratch_path("spool").text, 1 << 20, &spool) == 0);
	print_readings(spool);
	REQUIRE(sender_new(&uplink, spool, &stamper, &sender) == 0);
	sender_note_growth(sender);
	for (unsigned turn = 0; spool_count(spool) > 0; turn++) {
		REQUIRE(turn < 2 * BATCHES_MAX);
		event_base_loop(uplink.events, EVLOOP_NONBLOCK);
		if (the_client.done)
			STEAL(the_client.done)(&accepted, the_client.data);
	}
	sender_free(sender);
	status_stop(&uplink);
	event_base_free(uplink.events);
}

static void
read_uploads(void)
{
	CLEANUP(upload_record_deinit) struct upload_record record = { 0 }, again = { 0 };
	struct scratch_path folder = scratch_path("");

	if (upload_record_load(&record, folder.text) < 0) {
		REQUIRE(record.entries.count == 0 && record.kinds == 0);
		return;
	}
	record.has_changed = true;
	REQUIRE(upload_record_save(&record) == 0 && upload_record_load(&again, folder.text) == 0);
	REQUIRE(again.kinds == record.kinds && again.entries.count == record.entries.count);
}

static void
read_budget(void)
{
	struct scratch_path folder = scratch_path(RIG_STATE_DIR);
	struct upload_budget budget;

	upload_budget_load(&budget, folder.text);
	REQUIRE(upload_budget_pay(&budget, 1000) == 0);
	REQUIRE(upload_budget_used(&budget) >= 1000);
}

static void
run_daemon(void)
{
	struct rig_peer peer = { 0 };

	rig_peer_connect(&peer, rig_start(), CONTROL_SOCKET);
	rig_peer_ask_for_everything(&peer);
	rig_peer_hang_up(&peer);
	rig_stop();
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	rig_configure("[daemon]\nmin_free_space = 0\ndisk_budget = 12K\n"
		      "[session default]\nbuffer = 64K\nsources = none\n"
		      "[trigger slow]\nwhen = frame_time > 50ms\n",
		      false);
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct step_kind steps[] = {
		{ 'b', start_batch },       { 'd', start_delivered },
		{ 'r', add_record },        { 'c', add_compressed_record },
		{ 'x', add_bytes },         { 'S', add_to_state },
		{ 's', add_state_section }, { 'u', add_to_uploads },
		{ 'l', add_label },         { 0 },
	};

	scratch_begin();
	files = (struct files){ 0 };
	start_batch((struct operand){ 0 });
	script_run(data, size, steps);
	if (files.has_spool)
		send_spool();
	if (files.has_uploads)
		read_uploads();
	if (files.has_state || files.has_labels)
		run_daemon();
	if (files.has_state)
		read_budget();
	scratch_end();
	return 0;
}
