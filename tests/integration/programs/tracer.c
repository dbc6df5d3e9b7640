/*
 * An app that does as it is told: a command a line on stdin, each answered with a line on stdout.
 * Times in answers are CLOCK_BOOTTIME, as in traces.
 */
#include <errno.h>
#include <inttypes.h>
#include <judder.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "producers/libjudder/private.h"

/* A command gets the rest of its line as text and as a number, and answers with a number. */
typedef int64_t command(const char *text, long number);

static char **arguments;

#define COMMAND(name) static int64_t name(const char *text, long number)

static void
in_thread(void *(*function)(void *), void *data)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, data) != 0 || pthread_join(thread, NULL) != 0)
		abort();
}

static void
burn_cpu(uint64_t ns)
{
	uint64_t until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
		;
}

/* Four events a turn. */
COMMAND(spans)
{
	for (long i = 0; i < number; i++) {
		JUDDER_SCOPE("gfx", "outer");
		JUDDER_SCOPE("gfx", "inner");
	}
	return 0;
}

/* The same, at a pace that loses nothing. */
COMMAND(paced_spans)
{
	for (; number > 0; number -= 1000) {
		spans(text, MIN(number, 1000));
		while (judder_flush() == -ETIMEDOUT)
			usleep(1000);
	}
	return 0;
}

/* Ten events a turn, each of which says in its name or its args what it should be. */
COMMAND(mixed)
{
	for (long i = 0; i < number; i++) {
		char name[32];

		snprintf(name, sizeof(name), "job %ld", i);
		JUDDER_SCOPE_DYNAMIC("gfx", name, JUDDER_INT("i", i));
		JUDDER_BEGIN("io", "read");
		JUDDER_INSTANT("input", "tap", JUDDER_STR("during", name));
		JUDDER_INSTANT("input", "plain");
		JUDDER_END("io");
		JUDDER_ASYNC_BEGIN("io", "request", i);
		JUDDER_COUNTER("gfx", "turn", i);
		JUDDER_INSTANT("debug.gfx", "hidden");
		JUDDER_ASYNC_END("io", "request", i);
		JUDDER_INSTANT("gfx", "done");
		if (i % 200 == 199 && strstr(text, "paced"))
			judder_flush();
	}
	return 0;
}

COMMAND(begin)
{
	JUDDER_BEGIN_DYNAMIC("gfx", text);
	return 0;
}

COMMAND(end)
{
	JUDDER_END("gfx");
	return 0;
}

COMMAND(nest)
{
	for (long i = 0; i < number; i++)
		JUDDER_BEGIN("gfx", "level");
	for (long i = 0; i < number; i++)
		JUDDER_END("gfx");
	return 0;
}

COMMAND(instant)
{
	JUDDER_INSTANT_DYNAMIC("gfx", text);
	return 0;
}

/* Each instant's args are the clock just before it and just after the one before. */
COMMAND(timed)
{
	for (long i = 0; i < number; i++) {
		uint64_t before_ns = boottime_ns();

		JUDDER_INSTANT("gfx", "timed");
		JUDDER_INSTANT("gfx", "bounds", JUDDER_UINT("before", before_ns),
			       JUDDER_UINT("after", boottime_ns()));
		usleep(500);
	}
	return 0;
}

/* As many instants, whose arg `n` counts on from the last call. Gives how many there have been. */
COMMAND(numbered)
{
	static int64_t count;

	for (long i = 0; i < number; i++, count++)
		JUDDER_INSTANT("gfx", "numbered", JUDDER_INT("n", count));
	return count;
}

COMMAND(become_user)
{
	return setuid((uid_t)number);
}

COMMAND(now)
{
	return (int64_t)boottime_ns();
}

/* A bit for each category that is on. */
COMMAND(enabled)
{
	return JUDDER_ENABLED("gfx") | JUDDER_ENABLED("io") << 1 | JUDDER_ENABLED("debug.gfx") << 2;
}

/* How many of the operands in a category that should be off were evaluated. */
COMMAND(evaluated)
{
	int count = 0;
	JUDDER_SCOPE("debug.gfx", "scope", JUDDER_INT("n", count++));

	JUDDER_INSTANT_DYNAMIC("debug.gfx", count++ ? "a" : "b");
	JUDDER_COUNTER("debug.gfx", "level", count++);
	JUDDER_ASYNC_BEGIN("debug.gfx", "async", count++);
	return count;
}

COMMAND(args)
{
	char changing[] = "before", long_text[3000] = "";

	JUDDER_INSTANT("gfx", "args", JUDDER_INT("int", INT64_MIN), JUDDER_UINT("uint", UINT64_MAX),
		       JUDDER_DOUBLE("double", 0.1), JUDDER_BOOL("bool", 2),
		       JUDDER_STR("null", NULL), JUDDER_STR("copied", changing),
		       JUDDER_STR("broken", "a\xff\"\n\xc3\xa9"), JUDDER_INT("eighth", 8));
	changing[0] = 'X';
	for (size_t i = 0; i + 2 < sizeof(long_text); i += 2)
		memcpy(long_text + i, "\xc3\xa9", 3);
	JUDDER_BEGIN_DYNAMIC("gfx", long_text, JUDDER_STR("a", long_text),
			     JUDDER_STR("b", long_text), JUDDER_STR("c", long_text),
			     JUDDER_INT("after", 1));
	JUDDER_END("gfx");
	return 0;
}

COMMAND(cpu_span)
{
	JUDDER_SCOPE_CPU("gfx", "half asleep");

	burn_cpu(5 * NS_PER_MS);
	usleep(50000);
	return 0;
}

COMMAND(level)
{
	JUDDER_COUNTER("gfx", "textures", strtod(text, NULL));
	return 0;
}

COMMAND(delta)
{
	JUDDER_DELTA("gfx", "triangles", number);
	return 0;
}

static void *
finish_elsewhere(void *unused)
{
	JUDDER_SCOPE("gfx", "consume", JUDDER_FLOW_END(7));

	JUDDER_ASYNC_END("io", "load", 1, JUDDER_INT("bytes", 10));
	return NULL;
}

COMMAND(across_threads)
{
	JUDDER_INSTANT("gfx", "produce", JUDDER_FLOW(7));
	JUDDER_ASYNC_BEGIN("io", "load", 1, JUDDER_STR("file", "a"));
	JUDDER_ASYNC_BEGIN("io", "load", 2, JUDDER_STR("file", "b"));
	JUDDER_ASYNC_BEGIN("io", "load", 3, JUDDER_STR("file", "never"));
	in_thread(finish_elsewhere, NULL);
	JUDDER_ASYNC_END("io", "load", 2);
	JUDDER_ASYNC_END("io", "load", 4);
	return 0;
}

static void *
hand_over(void *turn)
{
	JUDDER_ASYNC_END("io", "relay", 1, JUDDER_INT("ended", *(long *)turn));
	JUDDER_ASYNC_BEGIN("io", "relay", 1, JUDDER_INT("begun", ++*(long *)turn));
	return NULL;
}

/* Spans of one id, each begun on one thread and ended on another. */
COMMAND(relay)
{
	for (long turn = 0; turn < number; turn++) {
		JUDDER_ASYNC_BEGIN("io", "relay", 1, JUDDER_INT("begun", turn));
		in_thread(hand_over, &turn);
		JUDDER_ASYNC_END("io", "relay", 1, JUDDER_INT("ended", turn));
	}
	return 0;
}

static void *
end_job(void *id)
{
	JUDDER_ASYNC_END("io", "job", *(long *)id);
	return NULL;
}

COMMAND(job_begin)
{
	JUDDER_ASYNC_BEGIN("io", "job", number);
	return 0;
}

COMMAND(job_end)
{
	end_job(&number);
	return 0;
}

COMMAND(job_end_on_new_thread)
{
	in_thread(end_job, &number);
	return 0;
}

static pthread_barrier_t hand_off;

static void *
begin_jobs(void *count)
{
	for (long id = 0; id < *(long *)count; id++) {
		job_begin("", id);
		if (id % 100 == 99) {
			pthread_barrier_wait(&hand_off);
			pthread_barrier_wait(&hand_off);
		}
	}
	return NULL;
}

/* A second thread begins them, a hundred at a time, and this one ends them. */
COMMAND(pipeline)
{
	pthread_t thread;

	pthread_barrier_init(&hand_off, NULL, 2);
	if (pthread_create(&thread, NULL, begin_jobs, &number) != 0)
		abort();
	for (long id = 0; id < number; id++) {
		if (id % 100 == 0)
			pthread_barrier_wait(&hand_off);
		end_job(&id);
		if (id % 100 == 99)
			pthread_barrier_wait(&hand_off);
	}
	return pthread_join(thread, NULL);
}

COMMAND(never_ended)
{
	for (long i = 0; i < number; i++) {
		JUDDER_ASYNC_BEGIN("io", "leak", i);
		if (i % 5000 == 0)
			judder_flush();
	}
	return 0;
}

COMMAND(either_arg)
{
	JUDDER_INSTANT("gfx", "either",
		       number ? JUDDER_STR("error", "boom") : JUDDER_INT("bytes", 5));
	return 0;
}

static struct judder_surface *surface;
static uint64_t frames_base_ns;

static void *
report_frames(void *unused)
{
	judder_frame_gpu(surface, 1, "graphics", "shadow", frames_base_ns + 100,
			 frames_base_ns + 300);
	judder_frame_gpu(surface, 1, "graphics", "light", frames_base_ns + 200,
			 frames_base_ns + 400);
	judder_frame_latched(surface, 1, frames_base_ns + 500);
	judder_frame_presented(surface, 1, frames_base_ns + NS_PER_S, 16666667,
			       JUDDER_PRESENTED_ESTIMATED);
	judder_frame_dropped(surface, 2);
	return NULL;
}

/* As many frames, each with a submit whose work is reported after the two passes in it. */
COMMAND(gpu_frames)
{
	static uint64_t flow;

	if (!surface)
		surface = judder_surface_new("map");
	for (long i = 0; i < number; i++) {
		uint64_t frame = judder_frame_begin(surface, 0), start_ns;

		flow++;
		JUDDER_BEGIN("frame.submit", "submit", JUDDER_FLOW(flow));
		JUDDER_END("frame.submit");
		judder_frame_submit(surface, frame);
		start_ns = monotonic_ns();
		judder_private_frame_gpu(surface, frame, "graphics", "light", start_ns + 4,
					 start_ns + 9, flow);
		judder_private_frame_gpu(surface, frame, "graphics", "shadow", start_ns,
					 start_ns + 4, flow);
		judder_private_frame_gpu(surface, frame, "graphics", "all", start_ns, start_ns + 10,
					 flow);
	}
	return 0;
}

/* One shown, one dropped, one cancelled and one left open. Gives the base of their stated times. */
COMMAND(frames)
{
	surface = judder_surface_new("map");
	frames_base_ns = monotonic_ns();
	judder_surface_set_output(surface, "DSI-1");
	judder_frame_begin(surface, frames_base_ns + 1000);
	judder_frame_begin(surface, 0);
	burn_cpu(2 * NS_PER_MS);
	judder_frame_submit(surface, 1);
	judder_frame_submit(surface, 2);
	judder_frame_cancel(surface, judder_frame_begin(surface, 0));
	judder_frame_begin(surface, 0);
	in_thread(report_frames, NULL);
	judder_frame_submit(NULL, judder_frame_begin(NULL, 0));
	judder_frame_dropped(surface, 0);
	judder_surface_free(surface);
	return (int64_t)(frames_base_ns + boottime_ns() - monotonic_ns());
}

COMMAND(frame_begin)
{
	surface = surface ? surface : judder_surface_new("map");
	return (int64_t)judder_frame_begin(surface, 0);
}

COMMAND(frame_submit)
{
	judder_frame_submit(surface, (uint64_t)number);
	return 0;
}

COMMAND(frame_into_swap)
{
	frame_submit(text, frame_begin(text, 0));
	JUDDER_BEGIN("frame.swap", "swap");
	return 0;
}

/* Frames of uneven length, rest and swap, from a seed. */
COMMAND(uneven_frames)
{
	unsigned seed = 1;

	for (long i = 0; i < number; i++) {
		int64_t frame = frame_begin(text, 0);

		usleep(rand_r(&seed) % 8 ? 1000 : 20000);
		frame_submit(text, frame);
		JUDDER_BEGIN("frame.swap", "swap");
		usleep(rand_r(&seed) % 8 ? 0 : 20000);
		JUDDER_END("frame.swap");
		usleep(rand_r(&seed) % 8 ? 0 : 20000);
	}
	return 0;
}

COMMAND(state)
{
	judder_set_state(text);
	return 0;
}

COMMAND(trigger)
{
	judder_trigger(text);
	return 0;
}

COMMAND(flush)
{
	return judder_flush();
}

COMMAND(rename_thread)
{
	return prctl(PR_SET_NAME, text);
}

static void *
work(void *barrier)
{
	char name[16];

	snprintf(name, sizeof(name), "worker %d", gettid());
	JUDDER_INSTANT("gfx", "started");
	prctl(PR_SET_NAME, name);
	pthread_barrier_wait(barrier);
	spans("", 250);
	return NULL;
}

/* All alive at once; each writes 1001 events. */
COMMAND(threads)
{
	pthread_t *ids = calloc((size_t)number, sizeof(*ids));
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, (unsigned)number);
	for (long i = 0; i < number; i++)
		if (pthread_create(&ids[i], NULL, work, &barrier) != 0)
			abort();
	for (long i = 0; i < number; i++)
		pthread_join(ids[i], NULL);
	pthread_barrier_destroy(&barrier);
	free(ids);
	return 0;
}

static void *
last(void *barrier)
{
	JUDDER_INSTANT("gfx", "lasting");
	prctl(PR_SET_NAME, "lasting");
	pthread_barrier_wait(barrier);
	pause();
	return NULL;
}

/* It writes one event, then takes the name "lasting", and stays. */
COMMAND(lasting_thread)
{
	static pthread_barrier_t barrier;
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, 2);
	if (pthread_create(&thread, NULL, last, &barrier) != 0)
		abort();
	pthread_barrier_wait(&barrier);
	return 0;
}

static void
trace_in_destructor(void *unused)
{
	JUDDER_INSTANT("gfx", "destructor");
}

static void *
short_life(void *key)
{
	JUDDER_INSTANT("gfx", "short life");
	pthread_setspecific(*(pthread_key_t *)key, key);
	return NULL;
}

COMMAND(short_threads)
{
	pthread_key_t key;

	pthread_key_create(&key, trace_in_destructor);
	for (long i = 0; i < number; i++)
		in_thread(short_life, &key);
	return pthread_key_delete(key);
}

static void *
one_event(void *unused)
{
	JUDDER_INSTANT("gfx", "one");
	return NULL;
}

static void *
spawn_short_threads(void *count)
{
	for (long i = 0; i < *(long *)count; i++)
		in_thread(one_event, NULL);
	return NULL;
}

/* Four times `number` threads of one event each, while no thread that lasts has traced. */
COMMAND(churn)
{
	pthread_t ids[4];

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		if (pthread_create(&ids[i], NULL, spawn_short_threads, &number) != 0)
			abort();
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		pthread_join(ids[i], NULL);
	return 0;
}

static _Atomic int keeps_lock_busy;

static void *
keep_lock_busy(void *unused)
{
	while (keeps_lock_busy)
		judder_set_state("busy");
	return NULL;
}

/* Forks while another thread is often inside the library. Each child writes one event. */
COMMAND(fork_often)
{
	pthread_t thread;
	int failures = 0, status = 0;

	keeps_lock_busy = 1;
	if (pthread_create(&thread, NULL, keep_lock_busy, NULL) != 0)
		abort();
	for (long i = 0; i < number; i++) {
		pid_t child = fork();

		if (child == 0)
			_exit(one_event(NULL) != NULL);
		failures += waitpid(child, &status, 0) != child || status != 0;
	}
	keeps_lock_busy = 0;
	pthread_join(thread, NULL);
	return failures;
}

/* Gives the child's pid. */
COMMAND(fork_inside_span)
{
	int status = -1;
	pid_t child;

	{
		JUDDER_SCOPE("gfx", "around fork");
		child = fork();
		JUDDER_INSTANT_DYNAMIC("gfx", child ? "parent" : "child");
	}
	if (child == 0)
		_exit((int)spans("", 10));
	return waitpid(child, &status, 0) == child && status == 0 ? child : -1;
}

COMMAND(exec_again)
{
	arguments[0] = (char *)"second";
	puts("0");
	fflush(stdout);
	return execv("/proc/self/exe", arguments);
}

COMMAND(die_after_event)
{
	JUDDER_BEGIN("gfx", "dying");
	JUDDER_INSTANT("gfx", "last words");
	return raise(SIGKILL);
}

COMMAND(exit_main_thread)
{
	pthread_exit(NULL);
}

/* Gives the errno that it finds after every kind of call, having set EDOM. */
COMMAND(keeps_errno)
{
	errno = EDOM;
	spans(text, 100000);
	args(text, 0);
	delta(text, 1);
	judder_set_state("x");
	judder_flush();
	judder_surface_free(judder_surface_new("x"));
	return errno;
}

/* As a daemon does, and then it puts sockets of its own on the same numbers. */
static int own_sockets[40][2];

COMMAND(close_all)
{
	closefrom(STDERR_FILENO + 1);
	for (size_t i = 0; i < ARRAY_SIZE(own_sockets); i++)
		if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, own_sockets[i]) < 0)
			abort();
	return 0;
}

/* The same, with a quiet pipe on the lowest numbers. */
COMMAND(close_all_for_a_pipe)
{
	closefrom(STDERR_FILENO + 1);
	return pipe(own_sockets[0]);
}

/* How many of those have been closed or written to. */
COMMAND(count_disturbed)
{
	int count = 0;
	char byte;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(own_sockets); i++)
		count += read(own_sockets[i / 2][i % 2], &byte, 1) >= 0 || errno != EAGAIN;
	return count;
}

static volatile sig_atomic_t n_signals;

static void
trace_in_handler(int signal)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): that is the point */
	spans("", 1);
	n_signals++;
}

/* Traces until so many signals have interrupted it. Gives the number of events. */
COMMAND(interrupted)
{
	struct itimerval often = { { 0, 50 }, { 0, 50 } };
	int64_t turns = 1;

	spans("", 1);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = trace_in_handler }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (; n_signals < number; turns++)
		spans("", 1);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	return 4 * (turns + n_signals);
}

#define ENTRY(name)         \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	command *run;
} commands[] = {
	ENTRY(spans),
	ENTRY(paced_spans),
	ENTRY(mixed),
	ENTRY(begin),
	ENTRY(end),
	ENTRY(nest),
	ENTRY(instant),
	ENTRY(timed),
	ENTRY(numbered),
	ENTRY(become_user),
	ENTRY(now),
	ENTRY(enabled),
	ENTRY(evaluated),
	ENTRY(args),
	ENTRY(cpu_span),
	ENTRY(level),
	ENTRY(delta),
	ENTRY(across_threads),
	ENTRY(frames),
	ENTRY(gpu_frames),
	ENTRY(frame_into_swap),
	ENTRY(uneven_frames),
	ENTRY(state),
	ENTRY(trigger),
	ENTRY(flush),
	ENTRY(rename_thread),
	ENTRY(threads),
	ENTRY(lasting_thread),
	ENTRY(short_threads),
	ENTRY(fork_inside_span),
	ENTRY(exec_again),
	ENTRY(die_after_event),
	ENTRY(exit_main_thread),
	ENTRY(keeps_errno),
	ENTRY(close_all),
	ENTRY(count_disturbed),
	ENTRY(interrupted),
	ENTRY(relay),
	ENTRY(job_begin),
	ENTRY(job_end),
	ENTRY(job_end_on_new_thread),
	ENTRY(pipeline),
	ENTRY(never_ended),
	ENTRY(either_arg),
	ENTRY(frame_begin),
	ENTRY(frame_submit),
	ENTRY(churn),
	ENTRY(fork_often),
	ENTRY(close_all_for_a_pipe),
};

int
main(int argc, char **argv)
{
	char line[512];

	arguments = argv;
	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line;
		const char *name = strsep(&rest, " \n");
		size_t i = 0;

		rest[strcspn(rest, "\n")] = '\0';
		while (strcmp(commands[i].name, name) != 0)
			if (++i == ARRAY_SIZE(commands))
				abort();
		printf("%" PRId64 "\n", commands[i].run(rest, strtol(rest, NULL, 10)));
		fflush(stdout);
	}
	return 0;
}
