#include "daemon/uplink/status.h"

#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/uplink/reporter.h"

static const char *const queue_titles[N_QUEUES] = { "remote write", "upload" };

struct statuses {
	struct queue_status queues[N_QUEUES];
};

struct queue_status *
status_of(struct uplink *uplink, enum queue queue)
{
	return &uplink->status->queues[queue];
}

void
status_changed(struct uplink *uplink)
{
	reporter_note_change(uplink);
}

void
status_note_error(struct uplink *uplink, enum queue queue, const char *format, ...)
{
	struct queue_status *status = status_of(uplink, queue);
	char whole[1024], error[sizeof(status->error)];
	va_list args;

	va_start(args, format);
	vsnprintf(whole, sizeof(whole), format, args);
	va_end(args);
	text_copy(error, sizeof(error), whole);
	text_make_printable(error);
	if (!status->is_failing || strcmp(error, status->error) != 0)
		log_warning("%s: %s", queue_titles[queue], error);
	memcpy(status->error, error, sizeof(error));
	status->is_failing = true;
	status->error_ns = boottime_ns();
	status->errors++;
	status_changed(uplink);
}

void
status_note_success(struct uplink *uplink, enum queue queue)
{
	struct queue_status *status = status_of(uplink, queue);

	if (status->is_failing)
		log_info("%s works again", queue_titles[queue]);
	status->is_failing = false;
	status->success_ns = boottime_ns();
	status_changed(uplink);
}

int
status_start(struct uplink *uplink)
{
	uplink->status = calloc(1, sizeof(*uplink->status));
	return uplink->status ? 0 : -ENOMEM;
}

void
status_stop(struct uplink *uplink)
{
	free(STEAL(uplink->status));
}
