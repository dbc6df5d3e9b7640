/*
 *     simulated_fleet CONFIG DIRECTORY DEVICES MINUTES
 *
 * Devices with one app each, whose made-up frames go through judderd's frame engine and totals, and
 * the uplink's spool and sender, without waiting for the minutes to pass. The other metrics are
 * those of the judderd that runs, with values that move. The first device draws at 60 fps, and the
 * others at 30 to 144. Prints the number of frame times and their true p99 in seconds.
 */
#include <event2/event.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "daemon/telemetry/config.h"
#include "daemon/telemetry/frame_table.h"
#include "daemon/uplink/reading.h"
#include "daemon/uplink/remote_write.h"
#include "daemon/uplink/sender.h"
#include "daemon/uplink/status.h"
#include "metrics/frame_engine.h"

#define TRUTH_STEP_NS 10000
#define TRUTH_STEPS 200000

struct device {
	struct frame_owner owner;
	struct frame_engine *engine;
	struct frame_table *table;
	void *slot;
	unsigned seed;
	int64_t refresh_ns, at_ns;
	uint64_t n_frames;
	double miss_rate;

	struct uplink uplink;
	struct stamper stamper;
	struct spool *spool;
	struct sender *sender;
};

static uint64_t truth[TRUTH_STEPS], n_frame_times;

static void
require(bool holds, const char *what)
{
	if (holds)
		return;
	log_error("cannot %s", what);
	_exit(EXIT_FAILURE);
}

static double
chance(struct device *device)
{
	return (double)rand_r(&device->seed) / RAND_MAX;
}

static void
take_frame(struct frame_owner *owner, const struct frame *frame)
{
	struct device *device = CONTAINER_OF(owner, struct device, owner);
	const struct heard_surface surface = { .app = "navigator",
					       .name = "map",
					       .slot = &device->slot };
	struct heard_frame heard = { .frame = frame, .state = "driving" };
	struct evidence evidence;

	if (frame->outcome == FRAME_DELAYED || frame->outcome == FRAME_DROPPED) {
		evidence.cause = (enum cause)(rand_r(&device->seed) % N_CAUSES);
		heard.evidence = &evidence;
	}
	frame_table_take_frame(device->table, &surface, &heard);
	if (is_known(frame->frame_time_ns)) {
		truth[MIN(frame->frame_time_ns / TRUTH_STEP_NS, TRUTH_STEPS - 1)]++;
		n_frame_times++;
	}
}

static bool
never_suspended(struct frame_owner *owner, int64_t from_ns, int64_t to_ns)
{
	return false;
}

static struct output_refresh
refresh_of_device(struct frame_owner *owner, uint32_t output, int64_t at_ns)
{
	return (struct output_refresh){
		.period_ns = CONTAINER_OF(owner, struct device, owner)->refresh_ns
	};
}

static void
add_fact(struct device *device, struct frame_fact fact)
{
	fact.frame = device->n_frames;
	require(frame_engine_add(device->engine, &fact) == 0, "judge a frame");
}

/* A miss lasts a refresh, and each further one with a chance of 60%. */
static void
draw_frame(struct device *device)
{
	int64_t begin_ns = device->at_ns, length_ns = device->refresh_ns, cpu_ns, gpu_ns;

	while (chance(device) < (length_ns == device->refresh_ns ? device->miss_rate : 0.6))
		length_ns += device->refresh_ns;
	cpu_ns = (int64_t)((double)length_ns * (0.05 + 0.4 * chance(device)));
	gpu_ns = (int64_t)((double)length_ns * (0.05 + 0.4 * chance(device)));
	device->at_ns += length_ns + (int64_t)(100000 * (chance(device) - 0.5));
	device->n_frames++;
	add_fact(device, (struct frame_fact){
				 .type = FACT_BEGIN, .at_ns = begin_ns, .target_ns = UNKNOWN_NS });
	add_fact(device, (struct frame_fact){ .type = FACT_SUBMIT,
					      .at_ns = begin_ns + cpu_ns,
					      .cpu_ns = cpu_ns });
	add_fact(device, (struct frame_fact){ .type = FACT_GPU_INTERVAL,
					      .at_ns = begin_ns + cpu_ns,
					      .end_ns = begin_ns + cpu_ns + gpu_ns });
	add_fact(device, (struct frame_fact){ .type = FACT_PRESENTED,
					      .at_ns = device->at_ns,
					      .refresh_ns = device->refresh_ns });
}

/* Values that stand still would flatter the compression. */
static void
stir(struct device *device, Control__Telemetry *telemetry, uint64_t minute)
{
	for (size_t i = 0; i < telemetry->n_families; i++) {
		const Control__Family *family = telemetry->families[i];

		for (size_t j = 0; j < family->n_series; j++) {
			double *value = &family->series[j]->value;

			if (strstr(family->name, "_seconds_total"))
				*value += 10 * ((double)minute + chance(device));
			else if (strstr(family->name, "_gpu_") || strstr(family->name, "_memory_"))
				*value = round(1000 * *value * (0.5 + chance(device))) / 1000;
		}
	}
}

static void
take_reading(struct device *device, const Control__Reply *real, uint64_t minute)
{
	CLEANUP(telemetry_message_freep)
	Control__Telemetry *telemetry = reading_new(&device->uplink, real, NULL);
	Spool__Reading reading = SPOOL__READING__INIT;

	require(telemetry, "take a reading");
	stir(device, telemetry, minute);
	telemetry->taken_ns += minute * NS_PER_MINUTE + (uint64_t)(5e6 * chance(device));
	require(frame_table_describe(device->table, telemetry) == 0 &&
			remote_write_prepare(&device->uplink, telemetry) == 0,
		"complete a reading");
	reading.boot_id = device->stamper.boot_id;
	reading.heard_ns = telemetry->taken_ns;
	reading.telemetry = telemetry;
	require(spool_add(device->spool, &reading) == 0, "write to a spool");
}

static void
set_up(struct device *device, unsigned index, const struct uplink *common, int64_t offset_ms)
{
	static const int rates[] = { 60, 60, 60, 30, 90, 120, 144 };
	char spool[PATH_MAX];

	*device = (struct device){
		.owner = { .take = take_frame,
			   .was_suspended = never_suspended,
			   .refresh_at = refresh_of_device,
			   .is_continuous = true },
		.engine = frame_engine_new(&device->owner),
		.table = frame_table_new(),
		.seed = index + 1,
		.refresh_ns = (int64_t)NS_PER_S / rates[index % ARRAY_SIZE(rates)],
		.at_ns = NS_PER_S,
		.miss_rate = index % 10 == 9 ? 0.15 : 0.02,
		.uplink = *common,
		.stamper = { .boot_id = "1",
			     .server = { .is_known = true, .offset_ms = offset_ms } },
	};
	snprintf(device->uplink.instance, sizeof(device->uplink.instance), "%016" PRIx64,
		 (index + 1) * UINT64_C(0x9e3779b97f4a7c15));
	snprintf(spool, sizeof(spool), "%s/%u", common->state_dir, index);
	require(device->engine && device->table && status_start(&device->uplink) == 0 &&
			readings_start(&device->uplink) == 0 &&
			spool_open(spool, common->config->remote_write.spool_bytes,
				   &device->spool) == 0 &&
			sender_new(&device->uplink, device->spool, &device->stamper,
				   &device->sender) == 0,
		"set up a device");
	frame_table_set_cap(device->table, TELEMETRY_CONFIG_DEFAULT.max_series);
}

static void
send_batch(struct device *device)
{
	const struct queue_status *status = status_of(&device->uplink, QUEUE_REMOTE_WRITE);

	spool_close_batch(device->spool);
	sender_note_growth(device->sender);
	while (status->backlog > 0 && status->errors == 0)
		event_base_loop(device->uplink.events, EVLOOP_ONCE);
	/* The sender hangs up at its next turn. */
	event_base_loop(device->uplink.events, EVLOOP_NONBLOCK);
	require(status->errors == 0, "send a batch");
}

static double
true_p99_seconds(void)
{
	size_t step = 0;

	for (uint64_t count = truth[0]; 100 * count < 99 * n_frame_times;)
		count += truth[++step];
	return (double)step * TRUTH_STEP_NS / NS_PER_S;
}

int
main(int argc, char **argv)
{
	static struct uplink_config config;
	static struct device *devices;
	static Control__Reply *real;
	struct uplink common = { .events = event_base_new(), .config = &config };
	uint64_t n_minutes, per_batch;
	int64_t offset_ms;
	unsigned n_devices;

	require(argc == 5 && uplink_config_load(argv[1], &config) == 0, "use these arguments");
	signal(SIGPIPE, SIG_IGN);
	common.state_dir = argv[2];
	n_devices = (unsigned)strtoul(argv[3], NULL, 10);
	n_minutes = strtoull(argv[4], NULL, 10);
	per_batch = config.remote_write.send_every_ns / NS_PER_MINUTE;
	/* The last minute ends now. */
	offset_ms = device_offset_ms() - (int64_t)(n_minutes * NS_PER_MINUTE / NS_PER_MS) - 1000;
	config.remote_write.keeps_device_clock = true;
	devices = calloc(n_devices, sizeof(*devices));
	real = reading_ask_and_wait();
	require(devices && real && real->telemetry, "ask judderd");
	for (unsigned i = 0; i < n_devices; i++)
		set_up(&devices[i], i, &common, offset_ms);

	for (uint64_t minute = 1; minute <= n_minutes; minute++) {
		for (struct device *device = devices; device < devices + n_devices; device++) {
			while (device->at_ns < (int64_t)(minute * NS_PER_MINUTE))
				draw_frame(device);
			if (minute == n_minutes)
				require(frame_engine_finish(device->engine) == 0, "judge a frame");
			take_reading(device, real, minute);
			if (minute % per_batch == 0 || minute == n_minutes)
				send_batch(device);
		}
	}
	printf("%" PRIu64 " %.5f\n", n_frame_times, true_p99_seconds());
	return EXIT_SUCCESS;
}
