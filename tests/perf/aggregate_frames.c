/*
 * Prints ns of CPU: for a frame in the frame engine; for adding one to the telemetry; the same when
 * each has a state never seen before and the table is full; and for a reading of that table.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "daemon/telemetry/config.h"
#include "daemon/telemetry/frame_table.h"
#include "metrics/frame_engine.h"

#define N_JUDGED 4096
#define N_FRAMES 1000000
#define REFRESH_NS ((int64_t)NS_PER_S / 60)

static struct frame *judged;
static size_t n_judged;
static char states[N_JUDGED][16];

static uint64_t
cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void
keep(struct frame_owner *owner, const struct frame *frame)
{
	judged[n_judged++ % N_JUDGED] = *frame;
}

static bool
was_suspended(struct frame_owner *owner, int64_t from_ns, int64_t to_ns)
{
	return false;
}

static struct output_refresh
refresh_at(struct frame_owner *owner, uint32_t output, int64_t at_ns)
{
	return (struct output_refresh){ .period_ns = REFRESH_NS };
}

/* Each frame has every time, of random length, and one in twenty is late. */
static uint64_t
judge_frames(void)
{
	struct frame_owner owner = { .take = keep,
				     .was_suspended = was_suspended,
				     .refresh_at = refresh_at };
	CLEANUP(frame_engine_freep) struct frame_engine *engine = frame_engine_new(&owner);
	uint64_t start_ns = cpu_ns();
	int64_t at_ns = NS_PER_S;
	unsigned seed = 1;

	for (uint64_t i = 1; i <= N_FRAMES; i++) {
		int64_t work_ns = rand_r(&seed) % (REFRESH_NS / 2);
		int64_t shown_ns = at_ns + (rand_r(&seed) % 20 ? 1 : 2) * REFRESH_NS;
		const struct frame_fact facts[] = {
			{ .type = FACT_BEGIN, .frame = i, .at_ns = at_ns, .target_ns = UNKNOWN_NS },
			{ .type = FACT_SUBMIT,
			  .frame = i,
			  .at_ns = at_ns + work_ns,
			  .cpu_ns = work_ns },
			{ .type = FACT_GPU_INTERVAL,
			  .frame = i,
			  .at_ns = at_ns + work_ns,
			  .end_ns = at_ns + 2 * work_ns },
			{ .type = FACT_PRESENTED,
			  .frame = i,
			  .at_ns = shown_ns,
			  .refresh_ns = REFRESH_NS },
		};

		for (size_t j = 0; j < ARRAY_SIZE(facts); j++)
			if (frame_engine_add(engine, &facts[j]) < 0)
				abort();
		at_ns = shown_ns;
	}
	return (cpu_ns() - start_ns) / N_FRAMES;
}

static uint64_t
add_frames(struct frame_table *table, uint32_t uid, bool changes_state)
{
	void *slot = NULL;
	const struct heard_surface surface = {
		.app = "navigator", .name = "map", .uid = uid, .slot = &slot
	};
	uint64_t start_ns = cpu_ns();

	for (size_t i = 0; i < N_FRAMES; i++)
		frame_table_take_frame(table, &surface,
				       &(struct heard_frame){ .frame = &judged[i % N_JUDGED],
							      .state = states[i % N_JUDGED],
							      .has_new_state = changes_state });
	frame_table_end_surface(&surface, boottime_ns());
	return (cpu_ns() - start_ns) / N_FRAMES;
}

static uint64_t
read_table(const struct frame_table *table)
{
	uint64_t start_ns = cpu_ns();
	Control__Telemetry *message = telemetry_message_new();
	uint8_t *packed;

	if (!message || frame_table_describe(table, message) < 0 ||
	    !(packed = malloc(control__telemetry__get_packed_size(message))))
		abort();
	control__telemetry__pack(message, packed);
	free(packed);
	telemetry_message_free(message);
	return cpu_ns() - start_ns;
}

int
main(void)
{
	struct frame_table *table = frame_table_new();

	judged = calloc(N_JUDGED, sizeof(*judged));
	if (!table || !judged)
		return EXIT_FAILURE;
	for (size_t i = 0; i < N_JUDGED; i++)
		snprintf(states[i], sizeof(states[i]), "level %zu", i);
	frame_table_set_cap(table, TELEMETRY_CONFIG_DEFAULT.max_series);
	printf("%" PRIu64 "\n", judge_frames());
	printf("%" PRIu64 "\n", add_frames(table, 0, false));
	/* Each user gets half of what is left. */
	for (uint32_t uid = 0; uid < 7; uid++)
		add_frames(table, uid, true);
	printf("%" PRIu64 "\n", add_frames(table, 7, true));
	printf("%" PRIu64 "\n", read_table(table));
	frame_table_free(table);
	return EXIT_SUCCESS;
}
