#include "cli/commentary.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/frame_sources.h"
#include "base/log.h"
#include "base/text.h"
#include "ipc/sockets.h"

#define SETTLE_NS (500 * NS_PER_MS)
#define LONGEST_WAIT_NS (5 * NS_PER_S)
#define BURST_LINES 20
#define LINE_EVERY_NS (60 * NS_PER_S)

/* Anyone may produce, so it is the producers' socket that counts, not the control socket. */
static bool
is_daemon_reachable(void)
{
	struct sockaddr_un address;
	int r = socket_address(runtime_dir(), PRODUCER_SOCKET, &address);
	autoclose int fd = r < 0 ? r : socket_connect(&address);

	return fd >= 0 || fd == -EAGAIN;
}

void
commentary_check_daemon(void)
{
	if (!is_daemon_reachable())
		log_warning("no judderd can be reached in %s, so nothing is recorded until one "
			    "starts ('judder record' needs no daemon)",
			    runtime_dir());
}

/* It has drawn too little to tell whether a missing source is still to come. */
static bool
is_unsure(const struct announcement *news)
{
	return news->is_young &&
	       (news->gpu == GPU_SOURCE_NONE || news->display == DISPLAY_SOURCE_NONE);
}

static void
print_line(pid_t pid, const struct announcement *news)
{
	struct frame_sources sources = { news->api, news->gpu, news->display };

	if (news->kind == ANNOUNCE_SURFACE)
		log_info("%s (pid %d): %s%s", news->name, pid, frame_sources_describe(sources).text,
			 is_unsure(news) ? " (in its first few frames)" : "");
	else if (news->kind == ANNOUNCE_RECORDED)
		log_info("%s (pid %d): its frames are recorded now", news->name, pid);
	else
		log_warning("%s (pid %d) draws frames, but no session records them: %s", news->name,
			    pid,
			    is_daemon_reachable() ? "start one with 'judder start NAME'"
						  : "start judderd, or use 'judder record'");
}

static void
print_left_out(struct commentary *commentary)
{
	if (commentary->n_left_out > 0)
		log_info("%" PRIu64 " line%s about surfaces left out; 'judder report' lists all "
			 "that a trace has",
			 commentary->n_left_out, text_plural(commentary->n_left_out));
	commentary->n_left_out = 0;
}

static bool
take_allowance(struct commentary *commentary)
{
	uint64_t now_ns = monotonic_ns();
	uint64_t full_ns = MAX(commentary->allowance_full_ns, now_ns) + LINE_EVERY_NS;

	if (full_ns - now_ns > BURST_LINES * LINE_EVERY_NS)
		return false;
	commentary->allowance_full_ns = full_ns;
	return true;
}

static bool
has_news(const struct subject *subject)
{
	const struct announcement *latest = &subject->latest, *said = &subject->said;

	if (!subject->is_said)
		return latest->kind != ANNOUNCE_RECORDED;
	if (latest->kind != ANNOUNCE_SURFACE)
		return latest->kind != said->kind;
	return latest->api != said->api || latest->gpu != said->gpu ||
	       latest->display != said->display;
}

static void
comment_on(struct commentary *commentary, struct subject *subject)
{
	if (!subject->waiting_since_ns)
		return;
	subject->waiting_since_ns = 0;
	if (!has_news(subject))
		return;
	subject->said = subject->latest;
	subject->is_said = true;
	if (!take_allowance(commentary)) {
		commentary->n_left_out++;
		return;
	}
	print_left_out(commentary);
	print_line(subject->pid, &subject->latest);
}

static bool
is_about(const struct subject *subject, pid_t pid, const struct announcement *news)
{
	return subject->heard_ns && subject->pid == pid &&
	       (subject->latest.kind == ANNOUNCE_SURFACE) == (news->kind == ANNOUNCE_SURFACE) &&
	       strcmp(subject->latest.name, news->name) == 0;
}

/* A new one takes the place of the one that has been silent for longest. */
static struct subject *
subject_of(struct commentary *commentary, pid_t pid, const struct announcement *news)
{
	struct subject *oldest = commentary->subjects;

	for (size_t i = 0; i < COMMENTARY_SUBJECTS; i++) {
		struct subject *subject = &commentary->subjects[i];

		if (is_about(subject, pid, news))
			return subject;
		if (subject->heard_ns < oldest->heard_ns)
			oldest = subject;
	}
	comment_on(commentary, oldest);
	*oldest = (struct subject){ .pid = pid };
	return oldest;
}

void
commentary_hear(void *commentary, pid_t pid, const struct announcement *announcement)
{
	struct subject *subject = subject_of(commentary, pid, announcement);
	struct announcement news = *announcement;

	/* A window that follows another under its name will most likely find the same sources. */
	if (news.is_young && news.api == subject->latest.api) {
		news.gpu = news.gpu ?: subject->latest.gpu;
		news.display = news.display ?: subject->latest.display;
		news.is_young = subject->latest.is_young;
	}
	subject->latest = news;
	subject->heard_ns = monotonic_ns();
	if (!subject->waiting_since_ns)
		subject->waiting_since_ns = subject->heard_ns;
}

static uint64_t
due_ns(const struct subject *subject)
{
	uint64_t latest_ns = subject->waiting_since_ns + LONGEST_WAIT_NS;

	if (!subject->waiting_since_ns)
		return UINT64_MAX;
	return is_unsure(&subject->latest) ? latest_ns
					   : MIN(latest_ns, subject->heard_ns + SETTLE_NS);
}

static struct subject *
next_due(struct commentary *commentary)
{
	struct subject *next = commentary->subjects;

	for (size_t i = 0; i < COMMENTARY_SUBJECTS; i++)
		if (due_ns(&commentary->subjects[i]) < due_ns(next))
			next = &commentary->subjects[i];
	return next;
}

static uint64_t
print_due_before(struct commentary *commentary, uint64_t limit_ns)
{
	struct subject *next;

	while (due_ns(next = next_due(commentary)) < limit_ns)
		comment_on(commentary, next);
	return due_ns(next);
}

uint64_t
commentary_print_settled(struct commentary *commentary)
{
	return print_due_before(commentary, monotonic_ns());
}

void
commentary_print_rest(struct commentary *commentary)
{
	print_due_before(commentary, UINT64_MAX);
	print_left_out(commentary);
}
