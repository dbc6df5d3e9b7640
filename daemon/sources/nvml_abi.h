/* The part of libnvidia-ml.so.1's binary interface that is used here. */
#pragma once

#include <stdint.h>

#define NVML_LIBRARY "libnvidia-ml.so.1"

enum nvml_result {
	NVML_OK = 0,
	NVML_UNINITIALIZED = 1,
	NVML_INVALID_ARGUMENT = 2,
	NVML_NOT_SUPPORTED = 3,
	NVML_NO_PERMISSION = 4,
	NVML_NOT_FOUND = 6,
	NVML_INSUFFICIENT_SIZE = 7,
	NVML_DRIVER_NOT_LOADED = 9,
	NVML_LIBRARY_NOT_FOUND = 12,
	NVML_FUNCTION_NOT_FOUND = 13,
	NVML_GPU_IS_LOST = 15,
	NVML_RESET_REQUIRED = 16,
	NVML_OPERATING_SYSTEM = 17,
	NVML_LIB_RM_VERSION_MISMATCH = 18,
	NVML_MEMORY = 20,
	NVML_ARGUMENT_VERSION_MISMATCH = 25,
	NVML_DEPRECATED = 26,
};

#define NVML_CLOCK_OF_GRAPHICS 0
#define NVML_CLOCK_OF_MEMORY 2
#define NVML_SENSOR_OF_DIE 0

#define NVML_REASON_POWER_CAP 0x4
#define NVML_REASON_SLOWDOWN 0x8
#define NVML_REASON_SOFTWARE_THERMAL 0x20
#define NVML_REASON_HARDWARE_THERMAL 0x40
#define NVML_REASON_POWER_BRAKE 0x80

#define NVML_VERSION_OF(type, version) ((uint32_t)sizeof(type) | UINT32_C(version) << 24)

struct nvml_device;

struct nvml_pci {
	char short_address[16];
	uint32_t domain, bus, device, device_id, subsystem_id;
	char address[32];
};

struct nvml_utilization {
	uint32_t gpu, memory;
};

struct nvml_memory {
	uint64_t total, free, used; /* what the driver reserves counts as used */
};

struct nvml_memory_v2 {
	uint32_t version;
	uint64_t total, reserved, free, used;
};

struct nvml_temperature {
	uint32_t version, sensor;
	int32_t celsius;
};

struct nvml_fan {
	uint32_t version, index, rpm;
};

struct nvml_process {
	uint32_t pid;
	uint64_t used_bytes;
};

struct nvml_process_v2 {
	struct nvml_process process;
	uint32_t gpu_instance, compute_instance;
};

struct nvml_process_sample {
	uint32_t pid;
	uint64_t realtime_us;
	uint32_t busy, memory_busy, encoder_busy, decoder_busy;
};

#define NVML_PROCESS_LIST_VERSIONS 3

typedef enum nvml_result nvml_list_call(struct nvml_device *, uint32_t *count, void *processes);

/* The first four are in every library. Any other may be NULL. */
struct nvml_calls {
	enum nvml_result (*init)(void);
	enum nvml_result (*shutdown)(void);
	const char *(*error_string)(enum nvml_result);
	enum nvml_result (*device_at_address)(const char *address, struct nvml_device **);

	enum nvml_result (*count)(uint32_t *);
	enum nvml_result (*device_at_index)(uint32_t index, struct nvml_device **);
	enum nvml_result (*pci)(struct nvml_device *, struct nvml_pci *);
	enum nvml_result (*utilization)(struct nvml_device *, struct nvml_utilization *);
	enum nvml_result (*clock)(struct nvml_device *, uint32_t clock, uint32_t *mhz);
	enum nvml_result (*memory_v2)(struct nvml_device *, struct nvml_memory_v2 *);
	enum nvml_result (*memory)(struct nvml_device *, struct nvml_memory *);
	enum nvml_result (*temperature_v)(struct nvml_device *, struct nvml_temperature *);
	enum nvml_result (*temperature)(struct nvml_device *, uint32_t sensor, uint32_t *celsius);
	enum nvml_result (*energy)(struct nvml_device *, uint64_t *millijoules);
	enum nvml_result (*power)(struct nvml_device *, uint32_t *milliwatts);
	enum nvml_result (*fan)(struct nvml_device *, struct nvml_fan *);
	enum nvml_result (*event_reasons)(struct nvml_device *, uint64_t *);
	enum nvml_result (*throttle_reasons)(struct nvml_device *, uint64_t *);
	enum nvml_result (*process_samples)(struct nvml_device *, struct nvml_process_sample *,
					    uint32_t *count, uint64_t after_realtime_us);
	/* Oldest first. */
	nvml_list_call *graphics_processes[NVML_PROCESS_LIST_VERSIONS];
	nvml_list_call *compute_processes[NVML_PROCESS_LIST_VERSIONS];
};

/* Calls the member of a struct nvml_calls, if the library has it. */
#define NVML_CALL(function, ...) ((function) ? (function)(__VA_ARGS__) : NVML_FUNCTION_NOT_FOUND)
