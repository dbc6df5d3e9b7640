#include "cli/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define APPS_LISTED_MAX 16

static void
print_app(const Control__Producer *app)
{
	log_info("  %s (pid %d): %" PRIu64 " frame%s; %" PRIu64 " event%s", app->name, app->pid,
		 app->frames, text_plural(app->frames), app->events->kept,
		 text_plural(app->events->kept));
}

static void
print_apps(const Control__Summary *summary)
{
	size_t n_apps = 0;

	/* Those that drew come first, so that a script's many helpers cannot crowd them out. */
	for (int drew = 1; drew >= 0; drew--) {
		for (size_t i = 0; i < summary->n_producers; i++) {
			const Control__Producer *app = summary->producers[i];

			if (app->pid != 0 && app->events->kept > 0 && (app->frames > 0) == drew &&
			    n_apps++ < APPS_LISTED_MAX)
				print_app(app);
		}
	}
	if (n_apps > APPS_LISTED_MAX)
		log_info("  and %zu more", n_apps - APPS_LISTED_MAX);
	if (n_apps == 0)
		log_info("  no events from any app: an app must use libjudder, or draw with GL "
			 "or Vulkan under 'judder record' or 'judder run'");
}

static void
print_sources(const Control__Summary *summary)
{
	size_t n_absent = 0;

	for (size_t i = 0; i < summary->n_sources; i++)
		n_absent += summary->sources[i]->absent;
	if (summary->n_sources > 0 && n_absent == summary->n_sources)
		log_info("  no vsyncs or GPU samples: %s", summary->sources[0]->detail);
	else if (summary->n_sources > 0)
		log_info("  %" PRIu64 " vsync%s, %" PRIu64 " GPU sample%s", summary->vsyncs,
			 text_plural(summary->vsyncs), summary->gpu_samples,
			 text_plural(summary->gpu_samples));
	/* Few machines have the hardware of every source. */
	for (size_t i = 0; i < summary->n_sources; i++)
		if (!summary->sources[i]->available && !summary->sources[i]->absent)
			log_info("  nothing from %s: %s", summary->sources[i]->name,
				 summary->sources[i]->detail);
}

static void
print_losses(const Control__Account *events, enum summary_kind kind)
{
	if (events->dropped > 0)
		log_warning(
			"%" PRIu64 " of %" PRIu64
			" events were dropped, because judderd was held up or an app outran it: "
			"record fewer categories, or set JUDDER_THREAD_BUFFER=4M for the app",
			events->dropped, events->written);
	if (events->unmatched > 0)
		log_info("  %" PRIu64 " span end%s had no recorded begin, and %s left out",
			 events->unmatched, text_plural(events->unmatched),
			 events->unmatched == 1 ? "was" : "were");
	if (events->overwritten > 0 && kind == SUMMARY_OF_STREAM)
		log_warning("%" PRIu64 " of %" PRIu64 " events were overwritten before the output "
			    "took them: raise --buffer, or write to a faster place",
			    events->overwritten, events->written);
	else if (events->overwritten > 0)
		log_info("  %" PRIu64 " older events had left the ring; a larger buffer keeps more",
			 events->overwritten);
}

void
summary_print(const Control__Summary *summary, const char *place, enum summary_kind kind)
{
	log_info("wrote %s: %s, %s, %" PRIu64 " event%s", place, format_size(summary->bytes).text,
		 format_duration(summary->duration_ns).text, summary->events->kept,
		 text_plural(summary->events->kept));
	print_apps(summary);
	print_sources(summary);
	print_losses(summary->events, kind);
}
