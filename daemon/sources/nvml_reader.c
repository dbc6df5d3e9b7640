/*
 * Starting or stopping NVML opens or closes every GPU, which wakes it, and a GPU that is open may
 * be unable to sleep. So NVML starts only when all may be read, and stops when one should rest,
 * unless another has fallen asleep in spite of it.
 */
#include "daemon/sources/nvml_reader.h"

#include <string.h>

#include "base/cleanup.h"
#include "daemon/sources/polled_source.h"

#define DRIVER_DIRECTORY "/proc/driver/nvidia"
#define WATCH_PERIOD_NS NS_PER_S
#define SEARCH_PERIOD_NS (5 * NS_PER_S)
/* Beyond the GPU's delay, for it to fall asleep in. */
#define FIRST_LOOK_MARGIN_NS (2 * NS_PER_S)

static bool
any_gpu_is(const struct nvml_reader *reader, enum gpu_turn turn)
{
	ARRAY_FOR_EACH (gpu, &reader->gpus) {
		if (gpu->turn == turn)
			return true;
	}
	return false;
}

/* The watch's tick after this long from now. */
static uint64_t
tick_after(const struct gpu_files *files, uint64_t delay_ns)
{
	return source_next_tick(files->now_ns() + delay_ns - WATCH_PERIOD_NS / 2, WATCH_PERIOD_NS);
}

static void
stop(struct nvml_reader *reader)
{
	ARRAY_FOR_EACH (gpu, &reader->gpus) {
		nvml_gpu_pause(gpu);
		gpu->handle = NULL;
	}
	nvml_library_stop(&reader->context.library);
}

static void
forget_gpus(struct nvml_reader *reader)
{
	ARRAY_FOR_EACH (gpu, &reader->gpus)
		free(gpu->clients.items);
	reader->gpus.count = 0;
}

static int
add_gpu(struct nvml_reader *reader, const struct gpu_device *device, bool is_unlisted)
{
	struct nvml_gpu gpu = { .context = &reader->context,
				.device = *device,
				.is_unlisted = is_unlisted };

	return ARRAY_APPEND(&reader->gpus, gpu);
}

static void
keep_nvidia_only(struct gpu_devices *devices)
{
	size_t n_kept = 0;

	ARRAY_FOR_EACH (device, &devices->list) {
		if (strcmp(device->driver, GPU_NVIDIA_DRIVER) == 0 && device->pdev[0])
			devices->list.items[n_kept++] = *device;
	}
	devices->list.count = n_kept;
}

static bool
has_same_gpus(const struct nvml_reader *reader, const struct gpu_devices *devices)
{
	size_t n_listed = 0;

	ARRAY_FOR_EACH (gpu, &reader->gpus) {
		const struct gpu_device *device = gpu_device_at_address(devices, gpu->device.pdev);

		if (gpu->is_unlisted)
			return reader->has_driver && devices->list.count == 0;
		n_listed += device && strcmp(device->directory, gpu->device.directory) == 0;
	}
	return n_listed == reader->gpus.count && n_listed == devices->list.count;
}

void
nvml_reader_search(struct nvml_reader *reader)
{
	CLEANUP(gpu_devices_clear) struct gpu_devices devices = { 0 };
	CLEANUP(gpu_paths_clear) struct gpu_paths driver = { 0 };
	const struct gpu_files *files = reader->context.files;

	if (gpu_devices_update(&devices, files) < 0 ||
	    gpu_files_find(files, DRIVER_DIRECTORY, "*", &driver) < 0)
		return;
	keep_nvidia_only(&devices);
	reader->has_driver = devices.list.count > 0 || driver.found.count > 0;
	if (!has_same_gpus(reader, &devices)) {
		stop(reader);
		forget_gpus(reader);
		ARRAY_FOR_EACH (device, &devices.list)
			add_gpu(reader, device, false);
		reader->retry_ns = reader->back_off_ns = 0;
	}
	reader->search_period_ns = reader->has_driver
					   ? SEARCH_PERIOD_NS
					   : polled_source_back_off(reader->search_period_ns);
	reader->search_due_ns = tick_after(files, reader->search_period_ns);
}

/* For a sandbox in which no file names the GPUs. */
static void
ask_for_gpus(struct nvml_reader *reader)
{
	const struct nvml_calls *calls = &reader->context.library.calls;
	uint32_t count = 0;
	enum nvml_result r = NVML_CALL(calls->count, &count), failure = r;

	for (uint32_t i = 0; r == NVML_OK && i < MIN(count, GPU_MAX_DEVICES); i++) {
		struct nvml_device *handle = NULL;
		struct nvml_pci pci = { 0 };
		struct gpu_device device;
		enum nvml_result found = NVML_CALL(calls->device_at_index, i, &handle);
		char pdev[32];

		if (found == NVML_OK)
			found = NVML_CALL(calls->pci, handle, &pci);
		if (found != NVML_OK) {
			failure = found;
			continue;
		}
		snprintf(pdev, sizeof(pdev), "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
		device = gpu_device_of_nvidia(pdev);
		add_gpu(reader, &device, true);
	}
	if (reader->gpus.count == 0)
		reader->problem = nvml_library_explain(&reader->context.library, failure);
}

/* Many desktop GPUs are allowed to sleep by the kernel, but not by the driver. */
static bool
never_sleeps(const struct nvml_gpu *gpu)
{
	char directory[96], text[1024], status[4] = "";

	snprintf(directory, sizeof(directory), DRIVER_DIRECTORY "/gpus/%s", gpu->device.pdev);
	gpu_files_read_text(gpu->context->files, directory, "power", text, sizeof(text));
	sscanf(text, "Runtime D3 status: %3s", status);
	return strcmp(status, "Dis") == 0 || strcmp(status, "Not") == 0;
}

static enum nvml_result
open_gpu(struct nvml_gpu *gpu)
{
	const struct nvml_calls *calls = &gpu->context->library.calls;
	enum nvml_result r = calls->device_at_address(gpu->device.pdev, &gpu->handle);

	/* The driver knows only once the GPU is open. */
	if (r == NVML_OK)
		gpu->never_sleeps = never_sleeps(gpu);
	return r;
}

static void
read_gpu(struct nvml_gpu *gpu)
{
	enum nvml_result r = gpu->handle ? NVML_OK : open_gpu(gpu);

	if (r == NVML_OK)
		r = nvml_gpu_read(gpu);
	gpu->problem = nvml_library_explain(&gpu->context->library, r);
	if (r == NVML_OK) {
		gpu->back_off_ns = 0;
		return;
	}
	nvml_warn(gpu->context, gpu->device.label, &gpu->problem);
	nvml_gpu_pause(gpu);
	/* It may come back able to do other things, as when MIG is turned off. */
	memset(gpu->queries, 0, sizeof(gpu->queries));
	gpu->handle = NULL;
	gpu->back_off_ns = polled_source_back_off(gpu->back_off_ns);
	gpu->retry_ns = tick_after(gpu->context->files, gpu->back_off_ns);
}

/* An app opens the GPU seconds before its first frame, which a rest would then miss. */
static bool
has_loading_client(const struct nvml_gpu *gpu)
{
	ARRAY_FOR_EACH (client, &gpu->clients) {
		if (gpu->context->files->now_ns() < client->loading_until_ns)
			return true;
	}
	return false;
}

/* One that this process cannot open, as in a container, is not held awake by it. */
static bool
needs_rest(const struct nvml_gpu *gpu)
{
	return gpu->context->purpose == NVML_TO_RECORD && !gpu->never_sleeps &&
	       gpu->problem.result != NVML_NOT_FOUND && gpu->problem.result != NVML_NO_PERMISSION &&
	       !has_loading_client(gpu);
}

/*
 * A GPU that is awake after a whole silence is likely at work, and the first of the looks that all
 * sources share may be another silence away. One look a rest cannot keep it awake.
 */
static bool
takes_first_look(struct nvml_gpu *gpu)
{
	uint64_t now_ns = gpu->context->files->now_ns();
	uint64_t active_ns = MAX(gpu->device.woke_ns, gpu_last_busy_ns(&gpu->device));

	if (gpu->rest_follows_ns != active_ns) {
		gpu->rest_follows_ns = active_ns;
		gpu->first_look_ns = now_ns + (uint64_t)gpu->device.autosuspend_ms * NS_PER_MS +
				     FIRST_LOOK_MARGIN_NS;
	}
	if (now_ns < gpu->first_look_ns)
		return false;
	gpu->first_look_ns = UINT64_MAX;
	return true;
}

/* Returns when the next look at a resting GPU is due. */
static uint64_t
take_turns(struct nvml_reader *reader)
{
	const struct gpu_files *files = reader->context.files;
	uint64_t first_look_ns = UINT64_MAX;

	ARRAY_FOR_EACH (gpu, &reader->gpus) {
		uint64_t look_ns = UINT64_MAX;

		gpu->turn = gpu_take_turn(files, &gpu->device, WATCH_PERIOD_NS, &look_ns);
		if (gpu->turn == GPU_READABLE)
			gpu->first_look_ns = UINT64_MAX;
		if (gpu->turn == GPU_RESTING && (!needs_rest(gpu) || takes_first_look(gpu)))
			gpu->turn = GPU_READABLE;
		if (gpu->turn != GPU_READABLE)
			nvml_gpu_pause(gpu);
		if (gpu->turn == GPU_RESTING)
			first_look_ns = MIN(first_look_ns, look_ns);
	}
	return first_look_ns;
}

static bool
is_due(const struct nvml_gpu *gpu, uint64_t now_ns)
{
	return gpu->turn == GPU_READABLE && now_ns >= gpu->retry_ns &&
	       now_ns >= nvml_gpu_next_due_ns(gpu);
}

static bool
should_start(const struct nvml_reader *reader, uint64_t now_ns)
{
	bool is_wanted = reader->gpus.count == 0;

	ARRAY_FOR_EACH (gpu, &reader->gpus)
		is_wanted |= is_due(gpu, now_ns);
	return is_wanted && now_ns >= reader->retry_ns && !nvml_reader_spared_gpu(reader);
}

static void
start(struct nvml_reader *reader)
{
	if (nvml_library_start(&reader->context.library, &reader->problem) &&
	    reader->gpus.count == 0)
		ask_for_gpus(reader);
	if (reader->context.library.is_started && reader->gpus.count > 0) {
		reader->back_off_ns = 0;
		return;
	}
	if (reader->problem.result != NVML_OK)
		nvml_warn(&reader->context, "", &reader->problem);
	stop(reader);
	reader->back_off_ns = polled_source_back_off(reader->back_off_ns);
	reader->retry_ns = tick_after(reader->context.files, reader->back_off_ns);
}

/* Returns when the next query is due. */
static uint64_t
read_gpus(struct nvml_reader *reader)
{
	uint64_t first_due_ns = UINT64_MAX;
	bool is_of_use = false;

	ARRAY_FOR_EACH (gpu, &reader->gpus) {
		if (is_due(gpu, reader->context.files->now_ns()))
			read_gpu(gpu);
		if (gpu->handle && gpu->turn == GPU_READABLE)
			first_due_ns = MIN(first_due_ns, nvml_gpu_next_due_ns(gpu));
		is_of_use |= gpu->handle != NULL;
	}
	/* A lost GPU can be reset or found again only after NVML has let go of it. */
	if (!is_of_use && !any_gpu_is(reader, GPU_ASLEEP))
		stop(reader);
	return first_due_ns;
}

uint64_t
nvml_reader_read(struct nvml_reader *reader)
{
	uint64_t now_ns = reader->context.files->now_ns(), next_ns;

	if (now_ns >= reader->search_due_ns)
		nvml_reader_search(reader);
	if (!reader->has_driver)
		return reader->search_due_ns;

	next_ns = take_turns(reader);
	if (any_gpu_is(reader, GPU_RESTING) && !any_gpu_is(reader, GPU_ASLEEP))
		stop(reader);
	if (!reader->context.library.is_started && should_start(reader, now_ns))
		start(reader);
	if (reader->context.library.is_started) {
		uint64_t due_ns = read_gpus(reader);

		next_ns = MIN(next_ns, due_ns);
	}
	return MIN(next_ns, source_next_tick(now_ns, WATCH_PERIOD_NS));
}

const struct nvml_gpu *
nvml_reader_spared_gpu(const struct nvml_reader *reader)
{
	ARRAY_FOR_EACH (gpu, &reader->gpus) {
		if (gpu->turn != GPU_READABLE && !reader->context.library.is_started)
			return gpu;
	}
	return NULL;
}

bool
nvml_reader_holds_gpu_awake(const struct nvml_reader *reader)
{
	ARRAY_FOR_EACH (gpu, &reader->gpus) {
		if (gpu->handle && gpu->turn == GPU_READABLE && needs_rest(gpu) &&
		    gpu->device.sleep_checked_ns && gpu->device.autosuspend_ms >= 0)
			return true;
	}
	return false;
}

void
nvml_reader_clear(struct nvml_reader *reader)
{
	nvml_library_close(&reader->context.library);
	forget_gpus(reader);
	free(STEAL(reader->gpus.items));
}
