/*
 * What a producer writes into shared memory: records, names and both headers. It goes through the
 * drain into rings, the live frame engine, triggers, top and telemetry, and out as a snapshot.
 */
#include <string.h>
#include <sys/mman.h>

#include "daemon/operations.h"
#include "daemon/session.h"
#include "ipc/producer.pb-c.h"
#include "ipc/sockets.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig/clock.h"
#include "tests/fuzz/rig/peer.h"
#include "tests/fuzz/rig/scratch.h"
#include "tests/fuzz/rig/sources.h"

#define N_THREADS 4
/* As from another pid namespace, so the daemon does not look for its threads in /proc. */
#define OWN_PID 0x7fff0000

static const char config[] = "[daemon]\nmin_free_space = 0\n"
			     "[session default]\nbuffer = 64K\n"
			     "[trigger slow]\nwhen = frame_time > 50ms\n"
			     "[trigger busy]\nwhen = gpu_time > 20ms\ncauses = gpu*\n"
			     "[trigger late]\nwhen = display_latency > 100ms\n"
			     "[trigger missed]\nwhen = missed_frames >= 3 in 1s\n"
			     "[trigger rate]\nwhen = fps < 24 for 1s\n"
			     "[trigger hung]\nwhen = unfinished_frame > 2s\n"
			     "[trigger span]\nwhen = span \"draw\" > 500ms\n"
			     "[trigger level]\nwhen = counter \"draw\" > 90 for 1s\n"
			     "[trigger died]\nwhen = producer_died\n";

/* The table starts with these, from id 1. The corpus depends on their order. */
static const struct {
	uint16_t category_id;
	const char *text;
} first_names[] = {
	{ 0, "gfx" },
	{ 1, "draw" },
	{ 0, "frame" },
	{ 3, "frame" },
	{ 3, "presented" },
	{ 3, "latched" },
	{ 3, "dropped" },
	{ 0, "frame.gpu" },
	{ 8, "submit" },
	{ 0, "frame.swap" },
	{ 0, "frame.submit" },
	{ 0, "frame.acquire" },
	{ 0, "judder.state" },
	{ 0, "judder.trigger" },
	{ 0, "judder" },
	{ 0, "judder.work" },
	{ 0, "vblank" },
	{ 0, "gpu" },
	{ 0, "surface" },
	{ 0, "surface_id" },
	{ 0, "output" },
	{ 0, "target_at_ns" },
	{ 0, "cpu_ns" },
	{ 0, "refresh_ns" },
	{ 0, "queue" },
	{ 0, "tid" },
	{ 0, "api" },
	{ 0, "display_source" },
	{ 0, "gpu_source" },
	{ 0, "lead_ns" },
	{ 0, "run_queue_ns" },
	{ 0, "driver_wait_ns" },
	{ 0, "prior_cpu_ns" },
	{ 0, "prior_run_queue_ns" },
	{ 0, "cancelled" },
	{ 0, "too_late" },
	{ 0, "variable_refresh" },
	{ 0, "estimated" },
	{ 0, "unfinished" },
};

struct thread {
	struct shm_buffer *buffer;
	uint32_t id;
	uint64_t last_ns;
};

static struct app {
	struct daemon *daemon;
	struct rig_peer peer, watcher;
	struct shm_names *names;
	struct thread threads[N_THREADS], *thread;
	uint32_t n_threads_made;
	uint64_t since_ns;
} app;

static void *
map(int fd, size_t size)
{
	void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	REQUIRE(mapping != MAP_FAILED);
	return mapping;
}

static void
send_message(Producer__ToDaemon message, int fd)
{
	message.base.descriptor = &producer__to_daemon__descriptor;
	message.version = PROTOCOL_VERSION;
	rig_peer_send(&app.peer, &message.base, fd);
}

static void
put_name_bytes(const void *bytes, size_t size)
{
	uint32_t used = app.names->used;

	if (used > SHM_NAMES_BYTES || size > SHM_NAMES_BYTES - used)
		return;
	memcpy(app.names->entries + used, bytes, size);
	app.names->used += (uint32_t)size;
}

static void
put_name(uint16_t category_id, const void *text, size_t length)
{
	put_name_bytes(&(struct shm_name){ category_id, (uint16_t)length },
		       sizeof(struct shm_name));
	put_name_bytes(text, length);
}

static void
put_words(const void *bytes, size_t size)
{
	struct shm_buffer *buffer = app.thread->buffer;

	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, (const uint8_t *)bytes + at, MIN(size - at, sizeof(word)));
		buffer->words[buffer->head++ % RIG_BUFFER_WORDS] = word;
	}
}

static void
drain(struct operand operand)
{
	send_message((Producer__ToDaemon){ .body_case = PRODUCER__TO_DAEMON__BODY_DRAIN,
					   .drain = app.thread->id },
		     -1);
}

static void
forget_thread(struct thread *thread)
{
	if (thread->buffer)
		munmap(STEAL(thread->buffer), RIG_BUFFER_BYTES);
}

/* A byte that picks it, and a number that its tid is from the pid. */
static void
start_thread(struct operand operand)
{
	struct thread *thread = app.thread = &app.threads[take_byte(&operand) % N_THREADS];
	Producer__AddThread add = PRODUCER__ADD_THREAD__INIT;
	autoclose int fd = rig_buffer_new();

	if (thread->buffer) {
		thread->buffer->retired = true;
		drain(operand);
	}
	forget_thread(thread);
	*thread =
		(struct thread){ map(fd, RIG_BUFFER_BYTES), ++app.n_threads_made, monotonic_ns() };
	put_words((uint64_t[]){ SHM_CLOCK_MONOTONIC, thread->last_ns }, 2 * sizeof(uint64_t));
	add.id = thread->id;
	add.tid = (int32_t)(OWN_PID + take_number(&operand));
	send_message((Producer__ToDaemon){ .body_case = PRODUCER__TO_DAEMON__BODY_ADD_THREAD,
					   .add_thread = &add },
		     fd);
}

static void
switch_thread(struct operand operand)
{
	struct thread *thread = &app.threads[take_byte(&operand) % N_THREADS];

	if (thread->buffer)
		app.thread = thread;
}

static void
hang_up(void)
{
	rig_peer_hang_up(&app.peer);
	rig_settle();
	for (size_t i = 0; i < N_THREADS; i++)
		forget_thread(&app.threads[i]);
	if (app.names)
		munmap(STEAL(app.names), sizeof(struct shm_names));
}

/* The app's name. */
static void
start_app(struct operand operand)
{
	Producer__Hello hello = PRODUCER__HELLO__INIT;
	autoclose int fd = rig_names_new();

	hang_up();
	app.names = map(fd, sizeof(*app.names));
	for (size_t i = 0; i < ARRAY_SIZE(first_names); i++)
		put_name(first_names[i].category_id, first_names[i].text,
			 strlen(first_names[i].text));
	hello.name = (ProtobufCBinaryData){ operand_size(operand), (uint8_t *)operand.at };
	hello.pid = OWN_PID;
	rig_peer_connect(&app.peer, app.daemon, PRODUCER_SOCKET);
	send_message((Producer__ToDaemon){ .body_case = PRODUCER__TO_DAEMON__BODY_HELLO,
					   .hello = &hello },
		     fd);
	start_thread((struct operand){ operand.end, operand.end });
}

/* A byte of category id, and the text. */
static void
add_name(struct operand operand)
{
	uint8_t category_id = take_byte(&operand);

	put_name(category_id, operand.at, operand_size(operand));
}

static void
add_words(struct operand operand)
{
	put_words(operand.at, operand_size(operand));
}

/* Most are in the table, since a producer is cut off at its first fault. */
static uint16_t
take_name_id(struct operand *operand)
{
	return take_byte(operand) % (ARRAY_SIZE(first_names) + 4);
}

/* A byte of type, one of key id, and a text or a number. */
static uint8_t *
put_field(uint8_t *out, struct operand *operand)
{
	uint8_t type = *out++ = take_byte(operand) % (SHM_THREAD_TIME + 1);
	struct operand_text text;

	out = mempcpy(out, &(uint16_t){ take_name_id(operand) }, sizeof(uint16_t));
	if (type != SHM_ARG_STRING && type != SHM_NAME && type != SHM_LANE)
		return mempcpy(out, &(uint64_t){ take_number(operand) }, sizeof(uint64_t));
	text = take_text(operand);
	out = mempcpy(out, &text.length, sizeof(text.length));
	return mempcpy(out, text.text, text.length + 1U);
}

/* Made now, from a byte of type, one of name id, and the payload's fields if it has any. */
static void
add_record(struct operand operand)
{
	uint8_t payload[SHM_PAYLOAD_MAX_BYTES + 2 * sizeof(struct operand_text)];
	uint8_t *end = payload + sizeof(uint16_t);
	uint64_t word = take_byte(&operand) % (SHM_DROPPED_BEGIN + 1);
	struct shm_buffer *buffer = app.thread->buffer;

	word |= (uint64_t)take_name_id(&operand) << SHM_NAME_SHIFT;
	word |= (monotonic_ns() - app.thread->last_ns) << SHM_TICKS_SHIFT;
	word |= operand_size(operand) > 0 ? SHM_HAS_PAYLOAD : 0;
	app.thread->last_ns = monotonic_ns();
	while (operand_size(operand) > 0 && end <= payload + SHM_PAYLOAD_MAX_BYTES)
		end = put_field(end, &operand);
	memcpy(payload, &(uint16_t){ (uint16_t)(end - payload) }, sizeof(uint16_t));
	if (app.peer.readable && buffer->head - buffer->tail > RIG_BUFFER_WORDS / 2)
		drain(operand);
	put_words(&word, sizeof(word));
	if (word & SHM_HAS_PAYLOAD)
		put_words(payload, (size_t)(end - payload));
}

/* A byte of offset, and what to put there. */
static void
overwrite(void *header, size_t size, struct operand operand)
{
	size_t offset = take_byte(&operand) % size;

	memcpy((uint8_t *)header + offset, operand.at, MIN(operand_size(operand), size - offset));
}

static void
overwrite_buffer(struct operand operand)
{
	overwrite(app.thread->buffer, sizeof(struct shm_buffer), operand);
}

static void
overwrite_names(struct operand operand)
{
	overwrite(app.names, UINT8_MAX, operand);
}

/* Microseconds, in which the daemon does not run. */
static void
advance(struct operand operand)
{
	clock_advance(take_number(&operand) % (NS_PER_MINUTE / NS_PER_US) * NS_PER_US);
}

static void
suspend(struct operand operand)
{
	clock_suspend(take_number(&operand) % NS_PER_DAY);
}

/* Starts a second session with these categories, or checks it and stops it. */
static void
toggle_session(struct operand operand)
{
	struct session *session = session_find(app.daemon, "second");
	struct operand_text categories = take_text(&operand);
	const struct session_request request = { .name = "second",
						 .categories = categories.text,
						 .sources = "none",
						 .buffer_bytes = SESSION_BUFFER_MIN,
						 .sample_period_ns = SAMPLE_PERIOD_DEFAULT_NS };
	struct problem problem;

	if (session)
		rig_check_snapshot(session, 0);
	if (session)
		session_free(session);
	else
		operation_start(app.daemon, &request, &session, &problem);
}

static void
trim_snapshot(struct operand operand)
{
	app.since_ns = take_number(&operand);
}

static void
watch(struct operand operand)
{
	rig_peer_connect(&app.watcher, app.daemon, CONTROL_SOCKET);
	rig_peer_ask_for_everything(&app.watcher);
}

/* What a source would add to the app's frames: a vsync now, or a GPU's level from now on. */
static void
add_vsync(struct operand operand)
{
	struct source_host *host = running_source_host();
	struct source_vsync vsync = { .output = "DP-1",
				      .at_ns = monotonic_ns(),
				      .refresh_ns = take_number(&operand) % NS_PER_S };

	vsync.sequence = take_number(&operand);
	if (host)
		host->vsync(host, &vsync);
}

static void
add_gpu_level(struct operand operand)
{
	struct source_host *host = running_source_host();
	struct operand_text name = take_text(&operand);
	struct source_sample sample = { .process = "",
					.name = name.text,
					.unit = "%",
					.value = take_byte(&operand),
					.at_ns = monotonic_ns() };

	if (host)
		host->sample(host, &sample);
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	rig_configure(config, false);
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct step_kind steps[] = {
		{ 'r', add_record },       { 'w', add_words },       { 'n', add_name },
		{ 'B', overwrite_buffer }, { 'N', overwrite_names }, { 'd', drain },
		{ 'T', start_thread },     { 'j', switch_thread },   { 'A', start_app },
		{ 'a', advance },          { 't', rig_pass_time },   { 'z', suspend },
		{ 'S', toggle_session },   { 's', trim_snapshot },   { 'W', watch },
		{ 'v', add_vsync },        { 'g', add_gpu_level },   { 0 },
	};
	static const uint8_t name[] = "app";

	scratch_begin();
	app = (struct app){ .daemon = rig_start() };
	start_app((struct operand){ name, name + sizeof(name) - 1 });
	script_run(data, size, steps);
	rig_check_snapshot(session_find(app.daemon, SESSION_DEFAULT_NAME),
			   MIN(app.since_ns, boottime_ns()));
	rig_peer_hang_up(&app.watcher);
	hang_up();
	rig_stop();
	scratch_end();
	return 0;
}
