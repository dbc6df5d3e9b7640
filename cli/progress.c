#include "cli/progress.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define DELAY_NS (500 * NS_PER_MS)
#define PERIOD_NS (100 * NS_PER_MS)
#define NEVER UINT64_MAX

void
progress_start(struct progress *progress, const char *path, uint64_t total)
{
	*progress = (struct progress){
		.total = total,
		.next_update_ns = isatty(STDERR_FILENO) ? monotonic_ns() + DELAY_NS : NEVER,
	};
	/* A line that wraps cannot be erased. */
	text_copy(progress->name, sizeof(progress->name), basename(path));
}

void
progress_add(struct progress *progress, uint64_t n_bytes)
{
	progress->n_done += n_bytes;
	if (progress->next_update_ns == NEVER || monotonic_ns() < progress->next_update_ns)
		return;
	progress->next_update_ns = monotonic_ns() + PERIOD_NS;
	if (!log_can_show_status())
		return;
	/* A file may be growing. */
	if (progress->n_done <= progress->total)
		log_status("reading %s: %u%%", progress->name,
			   (unsigned)(100 * progress->n_done / progress->total));
	else
		log_status("reading %s: %s", progress->name, format_size(progress->n_done).text);
}
