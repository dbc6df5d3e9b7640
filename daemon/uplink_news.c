#include "daemon/uplink_news.h"

#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "ipc/message.h"

#define MISSED_REPORTS_MAX 3
#define SLACK_NS NS_PER_S

struct uplink_news {
	Control__Uplink message;
	uint64_t heard_ns; /* MONOTONIC, as the uplink's timer is */
};

int
uplink_news_take(struct daemon *daemon, const Control__UplinkReport *report, int32_t pid)
{
	autofree struct uplink_news *news = malloc(sizeof(*news));

	if (!news)
		return -ENOMEM;
	*news = (struct uplink_news){ CONTROL__UPLINK__INIT, monotonic_ns() };
	news->message.pid = pid;
	news->message.report = message_copy(&report->base);
	if (!news->message.report)
		return -ENOMEM;
	uplink_news_forget(daemon);
	daemon->uplink_news = STEAL(news);
	return 0;
}

static const char *
state_of(const Control__Uplink *uplink)
{
	uint64_t every_ns = MIN(uplink->report->every_ns, NS_PER_HOUR);

	if (uplink->report->stopping)
		return "stopped";
	if (uplink->pid > 0 && kill(uplink->pid, 0) < 0 && errno == ESRCH)
		return "gone";
	return uplink->since_ns > MISSED_REPORTS_MAX * every_ns + SLACK_NS ? "silent" : "running";
}

Control__Uplink *
uplink_news_describe(struct daemon *daemon)
{
	struct uplink_news *news = daemon->uplink_news;

	if (!news)
		return NULL;
	news->message.since_ns = monotonic_ns() - news->heard_ns;
	news->message.state = (char *)state_of(&news->message);
	return &news->message;
}

void
uplink_news_forget(struct daemon *daemon)
{
	if (daemon->uplink_news)
		control__uplink_report__free_unpacked(daemon->uplink_news->message.report, NULL);
	free(STEAL(daemon->uplink_news));
}
