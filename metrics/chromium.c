/*
 * Chromium traces its GPU process twice: the service side is the CPU issuing commands, and the
 * device side is the GPU running them. Each side's swaps cut its work into frames. Frame N is the
 * one that swap N ends, counting from 0, so it is also the one that has tick N.
 */
#include <string.h>

#include "metrics/foreign_private.h"

#define SERVICE_CATEGORY "disabled-by-default-gpu.service"
#define DEVICE_CATEGORY "disabled-by-default-gpu.device"

enum side {
	SERVICE,
	DEVICE,
	N_SIDES
};

enum group {
	GROUP_TOTAL,
	GROUP_RENDER,
	GROUP_BROWSER,
	N_GROUPS
};

static const char *const metric_names[N_SIDES][N_GROUPS] = {
	[SERVICE] = { "total_cpu_frame_times", "render_compositor_cpu_frame_times",
		      "browser_compositor_cpu_frame_times" },
	[DEVICE] = { "total_gpu_frame_times", "render_compositor_gpu_frame_times",
		     "browser_compositor_gpu_frame_times" },
};

struct work {
	const struct timeline_event *event;
	const char *name;
	size_t frame;
};

typedef ARRAY_OF(struct work) work_list;

struct work_frame {
	struct {
		double cost_ns[N_GROUPS]; /* a sum of lengths may not fit an integer */
		unsigned groups;          /* a bit for each that has work */
	} sides[N_SIDES];
	int64_t start_ns; /* of its first work, the service's if there is any */
	int64_t swap_ns;
	uint64_t n_without_thread_time;
	bool is_unpaired;
};

struct chromium {
	const struct foreign *foreign;
	const event_list *markers[N_SIDES];
	time_list marker_ends[N_SIDES];
	work_list work[N_SIDES];
	struct work_frame *frames;
	size_t n_frames;
};

static void
chromium_deinit(struct chromium *chromium)
{
	for (enum side side = 0; side < N_SIDES; side++) {
		free(chromium->marker_ends[side].items);
		free(chromium->work[side].items);
	}
	free(chromium->frames);
}

uint32_t
chromium_roles(const struct timeline_label *label)
{
	bool is_swap = strcmp(label->name, "SwapBuffer") == 0;
	uint32_t roles = 0;

	if (timeline_label_is_in(label, SERVICE_CATEGORY))
		roles |= ROLE_BIT(is_swap ? CHROMIUM_SERVICE_SWAP : CHROMIUM_SERVICE_WORK);
	if (timeline_label_is_in(label, DEVICE_CATEGORY))
		roles |= ROLE_BIT(is_swap ? CHROMIUM_DEVICE_SWAP : CHROMIUM_DEVICE_WORK);
	if (strcmp(label->name, "GLES2DecoderImpl::DoSwapBuffers") == 0 &&
	    timeline_label_is_in(label, "gpu"))
		roles |= ROLE_BIT(CHROMIUM_DECODER_SWAP);
	if (strcmp(label->name, "SkiaOutputSurfaceImplOnGpu::SwapBuffers") == 0 &&
	    timeline_label_is_in(label, "viz"))
		roles |= ROLE_BIT(CHROMIUM_SKIA_SWAP);
	return roles;
}

/* GROUP_TOTAL for work that counts towards nothing else. */
static enum group
group_of(const char *name)
{
	static const struct {
		const char *stem;
		enum group group;
	} stems[] = {
		{ "RenderCompositor", GROUP_RENDER },
		{ "RendererCompositor", GROUP_RENDER },
		{ "BrowserCompositor", GROUP_BROWSER },
		{ "Compositor", GROUP_BROWSER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		size_t length = strlen(stems[i].stem);

		if (strncmp(name, stems[i].stem, length) == 0 &&
		    (name[length] == '\0' || strrchr(name, '-') == name + length))
			return stems[i].group;
	}
	return GROUP_TOTAL;
}

static int
by_time(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Finds the side's top-level work, and numbers its frames by the side's own markers. */
static int
collect_side(struct chromium *chromium, enum side side, const event_list *candidates)
{
	const struct foreign *foreign = chromium->foreign;
	uint32_t key = timeline_key(foreign->timeline, ARG_GL_CATEGORY);
	time_list *ends = &chromium->marker_ends[side];
	size_t frame = 0;

	ARRAY_FOR_EACH (marker, chromium->markers[side]) {
		if (ARRAY_APPEND(ends, event_end(*marker)) < 0)
			return -ENOMEM;
	}
	ARRAY_SORT(ends, by_time);

	ARRAY_FOR_EACH (event, candidates) {
		const char *category = timeline_string_arg(foreign->timeline, *event, key);
		struct work work = { .event = *event, .name = foreign_event_name(foreign, *event) };

		if (!category || strcmp(category, "gpu_toplevel") != 0)
			continue;
		while (frame < ends->count && ends->items[frame] <= work.event->ts_ns)
			frame++;
		work.frame = frame;
		if (ARRAY_APPEND(&chromium->work[side], work) < 0)
			return -ENOMEM;
	}
	return 0;
}

static void
add_cost(struct chromium *chromium, enum side side, const struct work *work)
{
	struct work_frame *frame = &chromium->frames[work->frame];
	enum group group = group_of(work->name);
	int64_t cost_ns = work->event->duration_ns, thread_ns;

	if (side == SERVICE && work->event->kind == TIMELINE_SPAN) {
		if (timeline_thread_time(chromium->foreign->timeline, work->event, &thread_ns))
			cost_ns = thread_ns;
		else
			frame->n_without_thread_time++;
	}
	if (!frame->sides[SERVICE].groups && !frame->sides[DEVICE].groups)
		frame->start_ns = work->event->ts_ns;
	frame->sides[side].groups |= 1U << GROUP_TOTAL | 1U << group;
	frame->sides[side].cost_ns[GROUP_TOTAL] += (double)cost_ns;
	if (group != GROUP_TOTAL)
		frame->sides[side].cost_ns[group] += (double)cost_ns;
}

static void
add_service_work(struct chromium *chromium)
{
	const work_list *list = &chromium->work[SERVICE];
	int64_t latest_ns = list->count > 0 ? list->items[0].event->ts_ns : 0;

	ARRAY_FOR_EACH (work, list) {
		add_cost(chromium, SERVICE, work);
		if (event_end(work->event) > latest_ns) {
			chromium->frames[work->frame].swap_ns += event_end(work->event) - latest_ns;
			latest_ns = event_end(work->event);
		}
	}
}

static int
compare_names(const struct work *a, const struct work *b)
{
	return a->name == b->name ? 0 : strcmp(a->name, b->name);
}

static int
by_name_and_order(const void *a, const void *b)
{
	const struct work *first = a, *second = b;
	int order = compare_names(first, second);

	return order ? order : COMPARE(first->event, second->event);
}

/* For builds whose device side has no swaps: the GPU runs each context's work in the same order. */
static void
pair_device_work(struct chromium *chromium)
{
	work_list *service = &chromium->work[SERVICE], *device = &chromium->work[DEVICE];
	size_t i = 0, k = 0;
	uint64_t n_surplus = 0;

	ARRAY_SORT(service, by_name_and_order);
	ARRAY_SORT(device, by_name_and_order);
	while (i < service->count || k < device->count) {
		int order = i == service->count ? 1
			    : k == device->count
				    ? -1
				    : compare_names(&service->items[i], &device->items[k]);

		if (order < 0) {
			chromium->frames[service->items[i++].frame].is_unpaired = true;
		} else if (order > 0) {
			n_surplus +=
				foreign_covers(chromium->foreign, device->items[k++].event->ts_ns);
		} else {
			device->items[k].frame = service->items[i++].frame;
			add_cost(chromium, DEVICE, &device->items[k++]);
		}
	}
	report_note_count(chromium->foreign->report,
			  "device events left out, since no service event pairs with them",
			  n_surplus);
}

/* Whether there is such a frame, and in the window. */
static bool
is_measured(const struct chromium *chromium, size_t number, int64_t *start_ns)
{
	const struct work_frame *frame = &chromium->frames[number];
	const time_list *ticks = &chromium->marker_ends[SERVICE];

	if (!frame->sides[SERVICE].groups && number < ticks->count)
		*start_ns = number > 0 ? ticks->items[number - 1]
				       : chromium->markers[SERVICE]->items[0]->ts_ns;
	else if (frame->sides[SERVICE].groups || frame->sides[DEVICE].groups)
		*start_ns = frame->start_ns;
	else
		return false;
	return foreign_covers(chromium->foreign, *start_ns);
}

static unsigned
groups_with_value(const struct work_frame *frame, enum side side)
{
	return side == DEVICE && frame->is_unpaired ? 0 : frame->sides[side].groups;
}

static void
add_values(struct metric_set *set, const struct work_frame *frame, uint32_t row,
	   const unsigned groups[N_SIDES])
{
	if (frame->sides[SERVICE].groups)
		metric_add_to_frame(set, "swap_frame_times", row, ns_to_ms(frame->swap_ns));
	for (enum side side = 0; side < N_SIDES; side++) {
		for (enum group group = 0; group < N_GROUPS; group++) {
			if (groups_with_value(frame, side) && groups[side] & 1U << group)
				metric_add_to_frame(set, metric_names[side][group], row,
						    frame->sides[side].cost_ns[group] / 1e6);
		}
	}
}

static void
add_frames(const struct chromium *chromium, bool gives_ticks)
{
	const struct foreign *foreign = chromium->foreign;
	struct report *report = foreign->report;
	uint64_t n_unpaired = 0, n_without_thread_time = 0;
	unsigned groups[N_SIDES] = { 0 };
	int64_t start_ns;

	for (size_t number = 0; number < chromium->n_frames; number++) {
		const struct work_frame *frame = &chromium->frames[number];

		if (!is_measured(chromium, number, &start_ns))
			continue;
		groups[SERVICE] |= groups_with_value(frame, SERVICE);
		groups[DEVICE] |= groups_with_value(frame, DEVICE);
		n_unpaired += frame->is_unpaired;
		n_without_thread_time += frame->n_without_thread_time;
	}
	for (size_t number = 0; number < chromium->n_frames; number++) {
		uint32_t row;

		if (!is_measured(chromium, number, &start_ns))
			continue;
		row = metric_set_add_frame(
			&report->set, (struct frame_row){ .number = number, .ts_ns = start_ns });
		if (gives_ticks)
			foreign_add_frame_time(foreign, &chromium->marker_ends[SERVICE], number,
					       row);
		add_values(&report->set, &chromium->frames[number], row, groups);
	}
	report_note_count(report, "service events that cost their length, for lack of thread time",
			  n_without_thread_time);
	report_note_count(report, "frames with no GPU time, since a device event is missing",
			  n_unpaired);
}

static void
note_missing_events(const struct chromium *chromium)
{
	struct report *report = chromium->foreign->report;

	if (chromium->work[SERVICE].count == 0)
		report_note(report, "no CPU times, since the trace has no top-level work in "
				    "category " SERVICE_CATEGORY);
	if (chromium->work[DEVICE].count == 0)
		report_note(report, "no GPU times, since the trace has no top-level work in "
				    "category " DEVICE_CATEGORY);
	if (chromium->markers[SERVICE]->count == 0)
		report_note(report,
			    "the %s no swap markers, so its work is one frame: record the "
			    "categories gpu and viz too",
			    chromium->markers[DEVICE]->count ? "service side has" : "trace has");
}

int
chromium_measure(struct foreign *foreign, bool gives_ticks)
{
	CLEANUP(chromium_deinit) struct chromium chromium = { .foreign = foreign };
	const event_list *markers = &foreign->events[CHROMIUM_SERVICE_SWAP];
	size_t n_markers;

	while (markers->count == 0 && markers < &foreign->events[CHROMIUM_SKIA_SWAP])
		markers++;
	chromium.markers[SERVICE] = markers;
	chromium.markers[DEVICE] = &foreign->events[CHROMIUM_DEVICE_SWAP];
	if (collect_side(&chromium, SERVICE, &foreign->events[CHROMIUM_SERVICE_WORK]) < 0 ||
	    collect_side(&chromium, DEVICE, &foreign->events[CHROMIUM_DEVICE_WORK]) < 0)
		return -ENOMEM;
	if (markers->count + chromium.work[SERVICE].count + chromium.work[DEVICE].count == 0)
		return 0;
	if (foreign->report->surfaces.count == 0 &&
	    (!foreign->report->source || (gives_ticks && markers->count >= 2)))
		foreign->report->source = "Chromium";

	n_markers = MAX(markers->count, chromium.markers[DEVICE]->count);
	chromium.n_frames = n_markers + 1;
	chromium.frames = calloc(chromium.n_frames, sizeof(*chromium.frames));
	if (!chromium.frames)
		return -ENOMEM;

	note_missing_events(&chromium);
	add_service_work(&chromium);
	if (markers->count > 0 && chromium.markers[DEVICE]->count == 0 &&
	    chromium.work[DEVICE].count > 0) {
		pair_device_work(&chromium);
	} else {
		ARRAY_FOR_EACH (work, &chromium.work[DEVICE])
			add_cost(&chromium, DEVICE, work);
	}
	add_frames(&chromium, gives_ticks);
	if (gives_ticks && markers->count > 0)
		foreign_add_rates(foreign, &chromium.marker_ends[SERVICE]);
	return 0;
}
