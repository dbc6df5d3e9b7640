/*
 * A stand-in for libnvidia-ml.so.1, scripted by the files under $NVML_STAND_IN. A GPU is a
 * directory named by its PCI address. Each call reads one file, which holds the numbers to give,
 * "error CODE", "slow MS NUMBERS..." or "hang". Without its file a query is unsupported. Every call
 * is logged in `calls`, as "BOOTTIME_NS FUNCTION GPU FILE".
 */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "daemon/sources/nvml_abi.h"

#define MAX_NUMBERS 1024

#define CALL(name, ...)                            \
	EXPORT enum nvml_result name(__VA_ARGS__); \
	EXPORT enum nvml_result name(__VA_ARGS__)

#define ASK(gpu, file)                                               \
	struct script script;                                        \
	enum nvml_result result = ask(__func__, gpu, file, &script); \
	if (result != NVML_OK)                                       \
	return result

struct nvml_device {
	char address[32];
};

struct script {
	uint64_t numbers[MAX_NUMBERS];
	size_t count;
};

static struct nvml_device library = { "." }, gpus[8];
static uint32_t n_gpus;
static _Atomic int n_starts;
/* A call that hangs holds it, and unloading wants it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static FILE *
open_file(const struct nvml_device *gpu, const char *name, const char *mode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", getenv("NVML_STAND_IN"), gpu->address, name);
	return fopen(path, mode);
}

static void
log_call(const char *function, const struct nvml_device *gpu, const char *file)
{
	autofclose FILE *log = open_file(&library, "calls", "ae");

	if (log)
		fprintf(log, "%llu %s %s %s\n", (unsigned long long)boottime_ns(), function,
			gpu->address, file);
}

static enum nvml_result
follow(const struct nvml_device *gpu, const char *name, struct script *script)
{
	autofclose FILE *file = open_file(gpu, name, "re");
	char word[32], mode[32] = "";

	*script = (struct script){ 0 };
	while (file && script->count < MAX_NUMBERS && fscanf(file, "%31s", word) == 1) {
		if (word[0] > '9') {
			snprintf(mode, sizeof(mode), "%s", word);
		} else if (strcmp(mode, "slow") == 0) {
			usleep((useconds_t)strtoul(word, NULL, 0) * 1000);
			mode[0] = '\0';
		} else {
			script->numbers[script->count++] = strtoull(word, NULL, 0);
		}
	}
	if (strcmp(mode, "hang") == 0) {
		pthread_mutex_lock(&lock);
		for (;;)
			pause();
	}
	if (strcmp(mode, "error") == 0)
		return (enum nvml_result)script->numbers[0];
	return file ? NVML_OK : NVML_NOT_SUPPORTED;
}

/* The file `all` is for what befalls every call of a GPU. */
static enum nvml_result
ask(const char *function, const struct nvml_device *gpu, const char *file, struct script *script)
{
	enum nvml_result result;

	log_call(function, gpu, file);
	result = n_starts ? follow(gpu, "all", script) : NVML_UNINITIALIZED;
	return result == NVML_OK ? follow(gpu, file, script) : result;
}

__attribute__((constructor)) static void
on_load(void)
{
	log_call("load", &library, "-");
}

__attribute__((destructor)) static void
on_unload(void)
{
	pthread_mutex_lock(&lock);
	log_call("unload", &library, "-");
	pthread_mutex_unlock(&lock);
}

/* The real one may run nvidia-modprobe. */
static void
run_child(void)
{
	char path[PATH_MAX];
	pid_t child;

	snprintf(path, sizeof(path), "%s/child", getenv("NVML_STAND_IN"));
	if (access(path, X_OK) == 0 &&
	    posix_spawn(&child, path, NULL, NULL, (char *[]){ path, NULL }, environ) == 0 &&
	    waitpid(child, NULL, 0) == child)
		log_call("reaped", &library, "-");
}

CALL(nvmlInit_v2, void)
{
	CLEANUP(globfree) glob_t found = { 0 };
	char pattern[PATH_MAX];
	struct script script;
	enum nvml_result result;

	log_call(__func__, &library, "init");
	result = follow(&library, "init", &script);
	if (result != NVML_OK)
		return result;
	run_child();
	snprintf(pattern, sizeof(pattern), "%s/*:*", getenv("NVML_STAND_IN"));
	glob(pattern, 0, NULL, &found);
	for (n_gpus = 0; n_gpus < MIN(found.gl_pathc, ARRAY_SIZE(gpus)); n_gpus++)
		snprintf(gpus[n_gpus].address, sizeof(gpus[0].address), "%s",
			 strrchr(found.gl_pathv[n_gpus], '/') + 1);
	n_starts++;
	return NVML_OK;
}

CALL(nvmlShutdown, void)
{
	ASK(&library, "shutdown");
	n_starts--;
	return NVML_OK;
}

EXPORT const char *nvmlErrorString(enum nvml_result result);
EXPORT const char *
nvmlErrorString(enum nvml_result result)
{
	return "scripted";
}

CALL(nvmlDeviceGetCount_v2, uint32_t *count)
{
	ASK(&library, "all");
	*count = n_gpus;
	return NVML_OK;
}

CALL(nvmlDeviceGetHandleByIndex_v2, uint32_t index, struct nvml_device **gpu)
{
	ASK(&gpus[index], "all");
	*gpu = &gpus[index];
	return NVML_OK;
}

CALL(nvmlDeviceGetHandleByPciBusId_v2, const char *address, struct nvml_device **gpu)
{
	for (uint32_t i = 0; i < n_gpus; i++) {
		if (strcmp(gpus[i].address, address) == 0) {
			ASK(&gpus[i], "all");
			*gpu = &gpus[i];
			return NVML_OK;
		}
	}
	return NVML_NOT_FOUND;
}

CALL(nvmlDeviceGetPciInfo_v3, struct nvml_device *gpu, struct nvml_pci *pci)
{
	char *rest;

	ASK(gpu, "all");
	pci->domain = (uint32_t)strtoul(gpu->address, &rest, 16);
	pci->bus = (uint32_t)strtoul(rest + 1, &rest, 16);
	pci->device = (uint32_t)strtoul(rest + 1, NULL, 16);
	return NVML_OK;
}

CALL(nvmlDeviceGetUtilizationRates, struct nvml_device *gpu, struct nvml_utilization *busy)
{
	ASK(gpu, "busy");
	*busy = (struct nvml_utilization){ script.numbers[0], script.numbers[1] };
	return NVML_OK;
}

/* Of graphics, shaders and memory. */
CALL(nvmlDeviceGetClockInfo, struct nvml_device *gpu, uint32_t clock, uint32_t *mhz)
{
	ASK(gpu, "clocks");
	*mhz = script.numbers[clock];
	return NVML_OK;
}

/* What the counter read at boot, and the steady power in W. */
CALL(nvmlDeviceGetTotalEnergyConsumption, struct nvml_device *gpu, uint64_t *mj)
{
	ASK(gpu, "energy");
	*mj = script.numbers[0] + script.numbers[1] * (monotonic_ns() / NS_PER_US) / 1000;
	return NVML_OK;
}

CALL(nvmlDeviceGetPowerUsage, struct nvml_device *gpu, uint32_t *mw)
{
	ASK(gpu, "power");
	*mw = script.numbers[0];
	return NVML_OK;
}

/* Pairs of a pid and a percentage. Like some drivers, it does not say how much room it wants. */
CALL(nvmlDeviceGetProcessUtilization, struct nvml_device *gpu, struct nvml_process_sample *samples,
     uint32_t *count, uint64_t after_us)
{
	uint64_t now_us = clock_ns(CLOCK_REALTIME) / NS_PER_US;

	ASK(gpu, "samples");
	if (script.count == 0 || after_us >= now_us)
		return NVML_NOT_FOUND;
	if (*count < script.count / 2)
		return NVML_INSUFFICIENT_SIZE;
	*count = script.count / 2;
	for (size_t i = 0; i < *count; i++)
		samples[i] = (struct nvml_process_sample){ .pid = script.numbers[2 * i],
							   .realtime_us = now_us,
							   .busy = script.numbers[2 * i + 1] };
	return NVML_OK;
}

/* Pairs of a pid and bytes. */
static enum nvml_result
list(const struct script *script, uint32_t *count, char *entries, size_t entry_size)
{
	bool fits = *count >= script->count / 2;

	*count = script->count / 2;
	for (size_t i = 0; fits && i < *count; i++) {
		struct nvml_process process = { script->numbers[2 * i],
						script->numbers[2 * i + 1] };

		memset(entries + i * entry_size, 0xff, entry_size);
		memcpy(entries + i * entry_size, &process, sizeof(process));
	}
	return fits ? NVML_OK : NVML_INSUFFICIENT_SIZE;
}

#define LIST(name, file, entry_size)                                        \
	CALL(name, struct nvml_device *gpu, uint32_t *count, void *entries) \
	{                                                                   \
		ASK(gpu, file);                                             \
		return list(&script, count, entries, entry_size);           \
	}
#define LISTS(version, entry_size)                                                   \
	LIST(nvmlDeviceGetGraphicsRunningProcesses##version, "graphics", entry_size) \
	LIST(nvmlDeviceGetComputeRunningProcesses##version, "compute", entry_size)

#ifdef WITHOUT_NEW_CALLS
LISTS(_v3, 32) /* as on some 535 drivers */
#else
LISTS(_v3, 24)

/* Total, reserved and allocated. */
CALL(nvmlDeviceGetMemoryInfo_v2, struct nvml_device *gpu, struct nvml_memory_v2 *memory)
{
	ASK(gpu, "memory_v2");
	memory->total = script.numbers[0];
	memory->reserved = script.numbers[1];
	memory->used = script.numbers[2];
	return memory->version == 0x02000028 ? NVML_OK : NVML_ARGUMENT_VERSION_MISMATCH;
}

CALL(nvmlDeviceGetTemperatureV, struct nvml_device *gpu, struct nvml_temperature *temperature)
{
	ASK(gpu, "temperature");
	temperature->celsius = (int32_t)script.numbers[temperature->sensor];
	return temperature->version == 0x0100000c ? NVML_OK : NVML_ARGUMENT_VERSION_MISMATCH;
}

CALL(nvmlDeviceGetFanSpeedRPM, struct nvml_device *gpu, struct nvml_fan *fan)
{
	ASK(gpu, "fan");
	fan->rpm = script.numbers[fan->index];
	return fan->version == 0x0100000c ? NVML_OK : NVML_ARGUMENT_VERSION_MISMATCH;
}

CALL(nvmlDeviceGetCurrentClocksEventReasons, struct nvml_device *gpu, uint64_t *reasons)
{
	ASK(gpu, "reasons");
	*reasons = script.numbers[0];
	return NVML_OK;
}
#endif

#ifndef WITHOUT_OLD_CALLS
LISTS(, 16)

/* Total and used. */
CALL(nvmlDeviceGetMemoryInfo, struct nvml_device *gpu, struct nvml_memory *memory)
{
	ASK(gpu, "memory");
	*memory = (struct nvml_memory){ .total = script.numbers[0], .used = script.numbers[1] };
	return NVML_OK;
}

CALL(nvmlDeviceGetTemperature, struct nvml_device *gpu, uint32_t sensor, uint32_t *celsius)
{
	ASK(gpu, "temperature");
	*celsius = script.numbers[sensor];
	return NVML_OK;
}

CALL(nvmlDeviceGetCurrentClocksThrottleReasons, struct nvml_device *gpu, uint64_t *reasons)
{
	ASK(gpu, "reasons");
	*reasons = script.numbers[0];
	return NVML_OK;
}
#endif
