#include "tests/fuzz/rig/rig.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>

#include "daemon/helper/protocol.h"
#include "daemon/own_work.h"
#include "daemon/parts.h"
#include "daemon/program/event_loop.h"
#include "daemon/runtime.h"
#include "daemon/snapshot.h"
#include "daemon/store/store.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig/clock.h"
#include "tests/fuzz/rig/read_back.h"
#include "tests/fuzz/rig/scratch.h"

#define STEP_MAX_US (2 * NS_PER_DAY / NS_PER_US)

static struct {
	struct config *config;
	bool uses_helper;
	char helper_variable[sizeof(HELPER_SOCKET_VARIABLE) + sizeof(struct scratch_path)];
	struct scratch_path runtime_dir, state_dir;
	struct daemon daemon;
	int lock_fd;
} rig;

void
rig_configure(const char *config_text, bool uses_helper)
{
	autoclose int fd = -1;

	fuzz_file_set(&fd, config_text, strlen(config_text));
	REQUIRE(config_load(fuzz_file_path(fd).text, &rig.config) == 0);
	rig.uses_helper = uses_helper;
}

struct daemon *
rig_start(void)
{
	struct daemon *daemon = &rig.daemon;
	struct problem problem;

	rig.runtime_dir = scratch_path(RIG_RUNTIME_DIR);
	rig.state_dir = scratch_path(RIG_STATE_DIR);
	/* setenv() would keep every value. */
	snprintf(rig.helper_variable, sizeof(rig.helper_variable), HELPER_SOCKET_VARIABLE "=%s",
		 rig.uses_helper ? scratch_path(RIG_HELPER_SOCKET).text : "");
	REQUIRE(putenv(rig.helper_variable) == 0);
	*daemon = (struct daemon){ .events = new_event_loop(),
				   .runtime_dir = rig.runtime_dir.text,
				   .state_dir = rig.state_dir.text,
				   .config = rig.config,
				   .started_ns = monotonic_ns() };
	rig.lock_fd = runtime_claim(daemon->runtime_dir, &problem);
	REQUIRE(daemon->events && rig.lock_fd >= 0);
	REQUIRE(parts_start(daemon, PART_TELEMETRY, &problem) == 0);
	daemon->is_serving = true;
	return daemon;
}

static unsigned
check_saved_snapshots(void)
{
	struct scratch_path pattern =
		scratch_path(RIG_STATE_DIR "/" SNAPSHOTS_DIRECTORY "/*Z*.pftrace");
	glob_t found = { 0 };
	unsigned count = 0;

	glob(pattern.text, 0, NULL, &found);
	for (; count < found.gl_pathc; count++) {
		autoclose int fd = open(found.gl_pathv[count], O_RDONLY | O_CLOEXEC);

		read_back(fd);
	}
	globfree(&found);
	return count;
}

unsigned
rig_stop(void)
{
	struct daemon *daemon = &rig.daemon;

	parts_stop(daemon);
	event_base_free(daemon->events);
	close(rig.lock_fd);
	/* So that the leak checker finds no pointer here. */
	*daemon = (struct daemon){ 0 };
	return check_saved_snapshots();
}

static bool
is_at_work(void)
{
	struct own_work_list work = { 0 };

	REQUIRE(own_work_add_unfinished(&rig.daemon, &work) == 0);
	free(work.spans.items);
	return work.spans.count > 0;
}

void
rig_settle(void)
{
	/* What is put off until the next turn waits for a microsecond. */
	clock_advance(2 * NS_PER_US);
	event_base_loop(rig.daemon.events, EVLOOP_NONBLOCK);
	while (is_at_work())
		event_base_loop(rig.daemon.events, EVLOOP_ONCE);
}

void
rig_pass_time(struct operand operand)
{
	clock_advance(take_number(&operand) % STEP_MAX_US * NS_PER_US);
	rig_settle();
}

static void
on_exported(void *data, int error)
{
	REQUIRE(error == 0);
}

void
rig_check_snapshot(struct session *session, uint64_t since_ns)
{
	autoclose int fd = memfd_create("snapshot", MFD_CLOEXEC);
	struct exporter_options options = { .since_ns = since_ns,
					    .pipe_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
					    .on_done = on_exported };
	const struct ledger *ledger;
	struct exporter *exporter;

	REQUIRE(options.pipe_fd >= 0 && snapshot_start(session, &options, &exporter) == 0);
	rig_settle();
	REQUIRE(!exporter_is_busy(exporter));
	ledger = &exporter_result(exporter)->ledger;
	for (size_t i = 0; i < ledger->count; i++) {
		const struct account *account = &ledger->entries[i].account;

		REQUIRE(account->written == account->kept + account->dropped +
						    account->overwritten + account->unmatched +
						    account->trimmed);
	}
	exporter_free(exporter);
	read_back(fd);
}
