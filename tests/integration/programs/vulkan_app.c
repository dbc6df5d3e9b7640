/* A Vulkan app that does not know of judder. It runs on any driver for Vulkan 1.3. */
#include <err.h>
#include <getopt.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/integration/programs/vulkan_app.h"

#define SLEEP_US 50000
#define STALL_US 300000

static const char usage[] =
	"usage: vulkan_app [OPTION...] SCENARIO\n"
	"  --frames N       rounds of the scenario (8)\n"
	"  --load N[,M]     the shader's rounds, for odd and even frames (1)\n"
	"  --pause MS       sleep before each round (0)\n"
	"  --size N         the window's width and height (64)\n"
	"  --device TYPE    integrated, discrete, virtual or cpu (the first)\n"
	"  --mode MODE      immediate, mailbox or fifo (fifo)\n"
	"  --headless       use VK_EXT_headless_surface instead of X11\n"
	"  --gpu-time       print the app's own measurement of each frame\n"
	"  --pixels         print a hash of each frame\n"
	"  --labels         label each frame's render pass\n"
	"  --version-2      use the second versions of acquire and submit, and pResults\n"
	"  --present-ids    give ids by VK_KHR_present_id\n"
	"  --display-timing print the times of VK_GOOGLE_display_timing\n"
	"  --engine NAME\n"
	"  --again          after the frames print a line, and draw as many for each line read\n"
	"  --no-cleanup     exit straight after the last present\n"
	"scenarios:";

struct window main_window;
struct target off_screen;

static struct window second_window;
static int repeats, skips_cleanup;
static uint32_t n_rounds = 8, pause_ms;

static struct frame *
submit_frame(struct window *to)
{
	struct frame *frame = frame_next(to);

	frame_acquire(frame);
	frame_record(frame, frame_load(frame));
	frame_submit(frame);
	return frame;
}

static void
present(struct frame *frame)
{
	if (!rig.is_lost)
		frames_present(&frame, 1);
}

void
plain(void)
{
	present(submit_frame(&main_window));
}

/* Recorded once, with the first load that it is given. */
static const VkCommandBuffer *
off_screen_work(uint32_t load)
{
	static VkCommandBuffer commands;

	if (!commands) {
		commands = new_reusable_commands();
		render(commands, &off_screen, load, 0);
		CHECK(vkEndCommandBuffer(commands));
	}
	return &commands;
}

void
finish_with_clear(struct frame *frame)
{
	frame_record(frame, 0);
	frame_submit(frame);
	present(frame);
}

static void
clear_and_sleep(void)
{
	struct frame *frame = frame_next(&main_window);

	frame_acquire(frame);
	submit_plainly(off_screen_work(0), 1);
	usleep(SLEEP_US);
	finish_with_clear(frame);
}

/* The queue waits for a semaphore. The batch also has a structure that counts its buffers. */
static void
blocked(void)
{
	VkSemaphore gate = new_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
	VkSemaphoreSignalInfo opening = { VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, gate, 1 };
	VkDeviceGroupSubmitInfo group = { .sType = VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO,
					  .waitSemaphoreCount = 1,
					  .pWaitSemaphoreDeviceIndices = &(uint32_t){ 0 },
					  .commandBufferCount = 1,
					  .pCommandBufferDeviceMasks = &(uint32_t){ 1 } };
	VkTimelineSemaphoreSubmitInfo values = {
		VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, &group, 1, &opening.value, 0, NULL
	};
	VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
	VkSubmitInfo info = { VK_STRUCTURE_TYPE_SUBMIT_INFO,
			      &values,
			      1,
			      &gate,
			      &stage,
			      1,
			      off_screen_work(0),
			      0,
			      NULL };
	struct frame *frame = frame_next(&main_window);

	frame_acquire(frame);
	CHECK(vkQueueSubmit(rig.queue, 1, &info, VK_NULL_HANDLE));
	frame_record(frame, 0);
	frame_submit(frame);
	usleep(SLEEP_US);
	CHECK(vkSignalSemaphore(rig.device, &opening));
	present(frame);
	CHECK(vkDeviceWaitIdle(rig.device));
	vkDestroySemaphore(rig.device, gate, NULL);
}

/* In mid-frame, two waits run to their timeouts. */
static void
wait_in_vain(void)
{
	VkSemaphore gate = new_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
	VkSemaphoreWaitInfo opening = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
					.semaphoreCount = 1,
					.pSemaphores = &gate,
					.pValues = &(uint64_t){ 1 } };
	VkFenceCreateInfo unsignalled = { .sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO };
	const uint64_t timeout_ns = SLEEP_US * UINT64_C(1000);
	struct frame *frame = frame_next(&main_window);
	VkFence fence;

	CHECK(vkCreateFence(rig.device, &unsignalled, NULL, &fence));
	frame_acquire(frame);
	if (vkWaitSemaphores(rig.device, &opening, timeout_ns) != VK_TIMEOUT ||
	    vkWaitForFences(rig.device, 1, &fence, true, timeout_ns) != VK_TIMEOUT)
		errx(EXIT_FAILURE, "a wait did not time out");
	usleep(SLEEP_US);
	finish_with_clear(frame);
	vkDestroyFence(rig.device, fence, NULL);
	vkDestroySemaphore(rig.device, gate, NULL);
}

static void
draw_with_stall(uint64_t spin_ns, useconds_t sleep_us, uint32_t load)
{
	uint64_t until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + spin_ns;
	struct frame *frame = frame_next(&main_window);

	frame_acquire(frame);
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
		continue;
	usleep(sleep_us);
	frame_record(frame, load);
	frame_submit(frame);
	present(frame);
}

/* Of 40 frames, the 10th spins, the 20th sleeps, and the 30th has the load. */
static void
stutter(void)
{
	for (int number = 1; number <= 40; number++)
		draw_with_stall(number == 10 ? STALL_US * NS_PER_US : 0,
				number == 20 ? STALL_US : 0, number == 30 ? settings.loads[0] : 0);
}

static void
late_acquire(void)
{
	struct frame *frame = frame_next(&main_window);

	submit_plainly(off_screen_work(settings.loads[0]), 1);
	frame_acquire(frame);
	finish_with_clear(frame);
}

static void *
present_both(void *frames)
{
	present(((struct frame **)frames)[0]);
	present(((struct frame **)frames)[1]);
	return NULL;
}

/* Two frames, the second with a batch before its acquire, are presented by another thread. */
static void
ahead(void)
{
	struct frame *frames[2] = { submit_frame(&main_window) };
	pthread_t thread;

	submit_plainly(off_screen_work(0), 1);
	frames[1] = submit_frame(&main_window);
	if (pthread_create(&thread, NULL, present_both, frames) != 0)
		errx(EXIT_FAILURE, "cannot start a thread");
	pthread_join(thread, NULL);
}

/* Three frames are shown, and the next is drawn but goes with its swapchain. */
static void
recreate(void)
{
	for (int i = 0; i < 3; i++)
		plain();
	submit_frame(&main_window);
	window_recreate(&main_window);
}

static void
two_windows(void)
{
	struct frame *frames[2];

	if (!second_window.surface)
		second_window = window_open();
	frames[0] = submit_frame(&main_window);
	frames[1] = submit_frame(&second_window);
	frames_present(frames, 2);
}

static void
compute(void)
{
	for (int i = 0; i < 100; i++)
		submit_plainly(off_screen_work(0), 1);
	CHECK(vkQueueWaitIdle(rig.queue));
}

/* Far more batches than a frame may have, and then two frames. */
static void
flood(void)
{
	for (int i = 0; i < 12; i++)
		compute();
	plain();
	plain();
}

/* Wrong on purpose: a layout changes while a pass may still be writing the image. */
static void
hazard(void)
{
	VkCommandBuffer commands = new_reusable_commands();
	VkImageMemoryBarrier barrier = {
		.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
		.newLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
		.image = off_screen.image,
		.subresourceRange = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1 },
	};

	render(commands, &off_screen, 0, 0);
	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
			     VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
	CHECK(vkEndCommandBuffer(commands));
}

static const struct scenario {
	const char *name;
	void (*run_round)(void);
	bool has_labels;
} scenarios[] = {
	{ "plain", plain, false },          { "sleep", clear_and_sleep, false },
	{ "blocked", blocked, false },      { "late-acquire", late_acquire, false },
	{ "ahead", ahead, false },          { "recreate", recreate, false },
	{ "compute", compute, false },      { "two-windows", two_windows, false },
	{ "flood", flood, false },          { "labels", labels, true },
	{ "suspend", suspend, true },       { "hazard", hazard, false },
	{ "resume", resume, true },         { "upload", upload, true },
	{ "two-queues", two_queues, true }, { "wait", wait_in_vain, false },
	{ "stutter", stutter, false },
};

static __attribute__((noreturn)) void
exit_with_usage(void)
{
	fputs(usage, stderr);
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++)
		fprintf(stderr, " %s", scenarios[i].name);
	fputs("\n", stderr);
	exit(EXIT_USAGE);
}

/* The words are in the order of Vulkan's enum. */
static int
choose(const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (strcmp(words[i], optarg) == 0)
			return i;
	exit_with_usage();
}

static void
apply_option(int option)
{
	char *rest;

	switch (option) {
	case 'f':
		n_rounds = (uint32_t)strtoul(optarg, NULL, 10);
		break;
	case 'l':
		settings.loads[0] = settings.loads[1] = (uint32_t)strtoul(optarg, &rest, 10);
		if (*rest == ',')
			settings.loads[1] = (uint32_t)strtoul(rest + 1, NULL, 10);
		break;
	case 'p':
		pause_ms = (uint32_t)strtoul(optarg, NULL, 10);
		break;
	case 's':
		rig.size = (uint32_t)strtoul(optarg, NULL, 10);
		break;
	case 'd':
		rig.device_type = choose((const char *[]){ "other", "integrated", "discrete",
							   "virtual", "cpu", NULL });
		break;
	case 'm':
		rig.mode = choose((const char *[]){ "immediate", "mailbox", "fifo", NULL });
		break;
	case 'e':
		rig.engine = optarg;
		break;
	case 0:
		break;
	default:
		exit_with_usage();
	}
}

static const struct scenario *
parse_arguments(int argc, char **argv)
{
	const struct option options[] = {
		{ "frames", required_argument, NULL, 'f' },
		{ "load", required_argument, NULL, 'l' },
		{ "pause", required_argument, NULL, 'p' },
		{ "size", required_argument, NULL, 's' },
		{ "device", required_argument, NULL, 'd' },
		{ "mode", required_argument, NULL, 'm' },
		{ "engine", required_argument, NULL, 'e' },
		{ "headless", no_argument, &rig.is_headless, 1 },
		{ "gpu-time", no_argument, &settings.prints_gpu_time, 1 },
		{ "pixels", no_argument, &settings.prints_pixels, 1 },
		{ "labels", no_argument, &rig.has_labels, 1 },
		{ "version-2", no_argument, &settings.uses_version_2, 1 },
		{ "present-ids", no_argument, &rig.has_present_ids, 1 },
		{ "display-timing", no_argument, &rig.has_display_timing, 1 },
		{ "again", no_argument, &repeats, 1 },
		{ "no-cleanup", no_argument, &skips_cleanup, 1 },
		{ 0 },
	};
	int option;

	rig = (struct rig){ .device_type = -1, .size = 64, .mode = VK_PRESENT_MODE_FIFO_KHR };
	settings.loads[0] = settings.loads[1] = 1;
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1)
		apply_option(option);
	for (size_t i = 0; optind == argc - 1 && i < ARRAY_SIZE(scenarios); i++)
		if (strcmp(scenarios[i].name, argv[optind]) == 0)
			return &scenarios[i];
	exit_with_usage();
}

static bool
is_asked_again(void)
{
	char line[16];

	puts("done");
	fflush(stdout);
	return fgets(line, sizeof(line), stdin);
}

static void
clean_up(void)
{
	CHECK(vkDeviceWaitIdle(rig.device));
	frames_close();
	if (main_window.surface)
		window_close(&main_window);
	if (second_window.surface)
		window_close(&second_window);
	labels_close();
	target_close(&off_screen);
	rig_close();
}

int
main(int argc, char **argv)
{
	const struct scenario *scenario = parse_arguments(argc, argv);

	rig.has_no_window = scenario->run_round == compute;
	rig.has_second_queue = scenario->run_round == two_queues;
	rig.has_labels |= scenario->has_labels;
	rig_open();
	if (settings.prints_gpu_time)
		printf("device %s\n", rig.properties.deviceName);
	frames_open();
	off_screen = target_open(&rig.pass);
	if (!rig.has_no_window)
		main_window = window_open();
	do {
		for (uint32_t i = 0; i < n_rounds && !rig.is_lost; i++) {
			if (pause_ms)
				usleep(pause_ms * 1000);
			scenario->run_round();
		}
	} while (repeats && is_asked_again());
	if (!skips_cleanup)
		clean_up();
	if (rig.is_lost)
		puts("the device was lost");
	return 0;
}
