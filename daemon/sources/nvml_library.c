#include "daemon/sources/nvml_library.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/thread.h"

#define EXIT_PATIENCE_MS 500
#define N_REQUIRED_SYMBOLS 4

#define SYMBOL(name, member)                              \
	{                                                 \
		name, offsetof(struct nvml_calls, member) \
	}

static const struct {
	const char *name;
	size_t offset;
} symbols[] = {
	SYMBOL("nvmlInit_v2", init),
	SYMBOL("nvmlShutdown", shutdown),
	SYMBOL("nvmlErrorString", error_string),
	SYMBOL("nvmlDeviceGetHandleByPciBusId_v2", device_at_address),
	SYMBOL("nvmlDeviceGetCount_v2", count),
	SYMBOL("nvmlDeviceGetHandleByIndex_v2", device_at_index),
	SYMBOL("nvmlDeviceGetPciInfo_v3", pci),
	SYMBOL("nvmlDeviceGetUtilizationRates", utilization),
	SYMBOL("nvmlDeviceGetClockInfo", clock),
	SYMBOL("nvmlDeviceGetMemoryInfo_v2", memory_v2),
	SYMBOL("nvmlDeviceGetMemoryInfo", memory),
	SYMBOL("nvmlDeviceGetTemperatureV", temperature_v),
	SYMBOL("nvmlDeviceGetTemperature", temperature),
	SYMBOL("nvmlDeviceGetTotalEnergyConsumption", energy),
	SYMBOL("nvmlDeviceGetPowerUsage", power),
	SYMBOL("nvmlDeviceGetFanSpeedRPM", fan),
	SYMBOL("nvmlDeviceGetCurrentClocksEventReasons", event_reasons),
	SYMBOL("nvmlDeviceGetCurrentClocksThrottleReasons", throttle_reasons),
	SYMBOL("nvmlDeviceGetProcessUtilization", process_samples),
	SYMBOL("nvmlDeviceGetGraphicsRunningProcesses", graphics_processes[0]),
	SYMBOL("nvmlDeviceGetGraphicsRunningProcesses_v2", graphics_processes[1]),
	SYMBOL("nvmlDeviceGetGraphicsRunningProcesses_v3", graphics_processes[2]),
	SYMBOL("nvmlDeviceGetComputeRunningProcesses", compute_processes[0]),
	SYMBOL("nvmlDeviceGetComputeRunningProcesses_v2", compute_processes[1]),
	SYMBOL("nvmlDeviceGetComputeRunningProcesses_v3", compute_processes[2]),
};

#define ACCESS_FIX                                                                               \
	"give this user read and write access to /dev/nvidiactl and /dev/nvidia0 and up, as by " \
	"joining their group; a container or a service must also allow those devices"

static const struct {
	enum nvml_result result;
	const char *cause, *fix;
} known_problems[] = {
	{ NVML_NO_PERMISSION, "NVIDIA's driver refuses this user", ACCESS_FIX },
	{ NVML_OPERATING_SYSTEM, "the system blocks NVIDIA's device files", ACCESS_FIX },
	{ NVML_DRIVER_NOT_LOADED, "NVML cannot reach NVIDIA's driver",
	  "run nvidia-modprobe -c 0 as root, and keep CUDA's stubs out of LD_LIBRARY_PATH" },
	{ NVML_LIB_RM_VERSION_MISMATCH, "NVML and NVIDIA's kernel module differ in version",
	  "reboot, to finish the driver's upgrade" },
	{ NVML_GPU_IS_LOST, "the GPU has fallen off the bus", "reconnect it, or reboot" },
	{ NVML_RESET_REQUIRED, "the GPU needs a reset",
	  "stop its users, judderd too, and run nvidia-smi --gpu-reset as root, or reboot" },
	{ NVML_NOT_FOUND, "NVML does not list this GPU",
	  "pass it to the container, or look for NVRM in the kernel's log" },
};

/* How many have the library loaded. Global, as exit is. */
static atomic_int n_users;

/*
 * exit() runs the library's destructors, which could wait for a call that hangs in the driver, or
 * free what one is using. Handlers run last first, so this one comes before them.
 */
static void
leave_users_be(int status, void *unused)
{
	for (int ms = 0; n_users > 0 && ms < EXIT_PATIENCE_MS; ms++)
		nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
	if (n_users > 0) {
		fflush(NULL);
		_exit(status);
	}
}

static bool
fail_to_load(struct nvml_problem *problem)
{
	const char *why = dlerror();

	*problem = (struct nvml_problem){
		.result = NVML_LIBRARY_NOT_FOUND,
		.fix = "install the driver's " NVML_LIBRARY
		       " (on Debian: apt install libnvidia-ml1)",
	};
	snprintf(problem->cause, sizeof(problem->cause), "cannot load NVML: %s", why ? why : "");
	return false;
}

static bool
load(struct nvml_library *library, struct nvml_problem *problem)
{
	library->handle = dlopen(NVML_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	if (!library->handle)
		return fail_to_load(problem);
	n_users++;
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		void *address = dlsym(library->handle, symbols[i].name);

		if (!address && i < N_REQUIRED_SYMBOLS)
			return fail_to_load(problem);
		memcpy((char *)&library->calls + symbols[i].offset, &address, sizeof(address));
	}
	return true;
}

static void
guard_exit(void)
{
	on_exit(leave_users_be, NULL);
}

bool
nvml_library_start(struct nvml_library *library, struct nvml_problem *problem)
{
	static pthread_once_t before = PTHREAD_ONCE_INIT, after = PTHREAD_ONCE_INIT;

	/* The first is for a start that hangs, the second precedes the handlers that a start adds.
	 */
	if (library->handle || load(library, problem)) {
		pthread_once(&before, guard_exit);
		*problem = nvml_library_explain(library, library->calls.init());
	}
	library->is_started = problem->result == NVML_OK;
	if (library->is_started)
		pthread_once(&after, guard_exit);
	else
		nvml_library_close(library); /* an upgrade may have replaced it by the next try */
	return library->is_started;
}

void
nvml_library_stop(struct nvml_library *library)
{
	if (library->is_started)
		library->calls.shutdown();
	library->is_started = false;
}

void
nvml_library_close(struct nvml_library *library)
{
	if (!library->handle)
		return;
	nvml_library_stop(library);
	dlclose(library->handle);
	*library = (struct nvml_library){ 0 };
	n_users--;
}

static void *
close_copy(void *copy)
{
	struct nvml_library library = *(struct nvml_library *)copy;

	free(copy);
	nvml_library_close(&library);
	return NULL;
}

void
nvml_library_close_in_background(struct nvml_library *library)
{
	struct nvml_library *copy = library->handle ? malloc(sizeof(*copy)) : NULL;
	pthread_t thread;

	if (copy)
		*copy = *library;
	if (copy && thread_start(&thread, close_copy, copy) == 0) {
		pthread_detach(thread);
		*library = (struct nvml_library){ 0 };
		return;
	}
	free(copy);
	nvml_library_close(library);
}

struct nvml_problem
nvml_library_explain(const struct nvml_library *library, enum nvml_result result)
{
	struct nvml_problem problem = { .result = result };
	const char *words;

	if (result == NVML_OK)
		return problem;
	for (size_t i = 0; i < ARRAY_SIZE(known_problems); i++) {
		if (known_problems[i].result == result) {
			text_copy(problem.cause, sizeof(problem.cause), known_problems[i].cause);
			problem.fix = known_problems[i].fix;
			return problem;
		}
	}
	words = library->calls.error_string(result);
	snprintf(problem.cause, sizeof(problem.cause), "NVML gives error %d (%s)", (int)result,
		 words ? words : "unknown");
	return problem;
}
