#include "daemon/sources/tracefs_events.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/sources/tracefs_library.h"

struct event_row {
	const char *name;
	const char *fields[N_KERNEL_FIELDS];
};

#define TID [FIELD_TID] = "common_pid"
#define JOB_FENCE [FIELD_CONTEXT] = "fence_context", [FIELD_SEQNO] = "fence_seqno"
#define JOB \
	TID, JOB_FENCE, [FIELD_RING] = "name", [FIELD_DEVICE] = "dev", [FIELD_CLIENT] = "client_id"
#define OLD_JOB TID, [FIELD_FENCE_POINTER] = "fence", [FIELD_RING] = "name", [FIELD_JOB] = "id"
#define FENCE TID, [FIELD_CONTEXT] = "context", [FIELD_SEQNO] = "seqno"
#define REQUEST                                                                      \
	TID, [FIELD_CONTEXT] = "ctx", [FIELD_SEQNO] = "seqno", [FIELD_CARD] = "dev", \
	     [FIELD_ENGINE_CLASS] = "class", [FIELD_ENGINE_INSTANCE] = "instance"

/* clang-format off */
static const struct family_row {
	const char *title, *system;
	struct event_row events[N_KERNEL_STEPS];
} families[N_KERNEL_FAMILIES] = {
	[FAMILY_SCHEDULER] = { "scheduler jobs", "gpu_scheduler", {
		[STEP_BEGIN] = { "drm_sched_job_queue", { JOB } },
		[STEP_RUN] = { "drm_sched_job_run", { JOB } },
		[STEP_END] = { "drm_sched_job_done", { JOB_FENCE } } } },
	[FAMILY_OLD_SCHEDULER] = { "scheduler jobs without client ids", "gpu_scheduler", {
		[STEP_BEGIN] = { "drm_sched_job", { OLD_JOB } },
		[STEP_RUN] = { "drm_run_job", { OLD_JOB } },
		[STEP_END] = { "drm_sched_process_job", { [FIELD_FENCE_POINTER] = "fence" } } } },
	[FAMILY_I915_REQUESTS] = { "i915 requests", "i915", {
		[STEP_BEGIN] = { "i915_request_add", { REQUEST } },
		[STEP_END] = { "i915_request_retire", { REQUEST } } } },
	[FAMILY_FENCE_WAITS] = { "fence waits", "dma_fence", {
		[STEP_BEGIN] = { "dma_fence_wait_start",
				 { FENCE, [FIELD_DRIVER] = "driver", [FIELD_TIMELINE] = "timeline" } },
		[STEP_END] = { "dma_fence_wait_end", { FENCE } } } },
	[FAMILY_I915_WAITS] = { "i915 waits", "i915", {
		[STEP_BEGIN] = { "i915_request_wait_begin", { REQUEST } },
		[STEP_END] = { "i915_request_wait_end", { REQUEST } } } },
	[FAMILY_VBLANKS] = { "vblanks", "drm", {
		[STEP_END] = { "drm_vblank_event",
			       { [FIELD_CRTC] = "crtc", [FIELD_SEQNO] = "seq", [FIELD_TIME] = "time",
				 [FIELD_IS_PRECISE] = "high_prec" } } } },
};
/* clang-format on */

static void
say_left_out(const struct family_row *family, const struct event_row *row, const char *why,
	     const char *what)
{
	log_warning_once(row->name, "recording without the kernel's event %s/%s: %s%s",
			 family->system, row->name, why, what);
}

static bool
find_place(struct tep_event *event, enum kernel_field which, const char *name,
	   struct kernel_place *place)
{
	const struct tep_format_field *field = libtracefs.tep_find_any_field(event, name);

	if (!field || field->offset < 0 || field->size <= 0)
		return false;
	*place = (struct kernel_place){ field->offset, field->size, field->flags };
	if (which < FIELD_RING)
		return !(field->flags & TEP_FIELD_IS_ARRAY) && field->size <= 8 &&
		       powerof2(field->size);
	/* Older kernels give a pointer to the ring's name. The job is worth having without. */
	if (!(field->flags & TEP_FIELD_IS_STRING))
		place->size = 0;
	return !(field->flags & TEP_FIELD_IS_DYNAMIC) || field->size == sizeof(uint32_t);
}

static bool
read_format(struct kernel_format *format, struct tracefs_instance *instance,
	    const struct family_row *family, const struct event_row *row)
{
	CLEANUP(tep_freep) struct tep_handle *parser = libtracefs.tep_alloc();
	int size = 0;
	autofree char *text = libtracefs.tracefs_event_file_read(instance, family->system,
								 row->name, "format", &size);
	struct tep_event *event = NULL;

	/* It also fails for a print format that it cannot parse, which we do not need. */
	if (parser && text)
		libtracefs.tep_parse_format(parser, &event, text, (unsigned long)size,
					    family->system);
	if (!event) {
		say_left_out(family, row, "its format cannot be read", "");
		return false;
	}
	format->id = (unsigned)event->id;
	for (enum kernel_field i = 0; i < N_KERNEL_FIELDS; i++) {
		if (row->fields[i] && !find_place(event, i, row->fields[i], &format->places[i])) {
			say_left_out(family, row, "it has no usable field ", row->fields[i]);
			return false;
		}
	}
	return true;
}

/* True if it was on, and no longer is. A module that is loaded again has its events off. */
static bool
update_format(struct kernel_format *format, struct tracefs_instance *instance,
	      const struct family_row *family, const struct event_row *row)
{
	autofree char *enabled = libtracefs.tracefs_event_file_read(instance, family->system,
								    row->name, "enable", NULL);
	bool has_gone = format->is_on && (!enabled || enabled[0] != '1');

	if (has_gone || !enabled)
		*format = (struct kernel_format){ .state = FORMAT_ABSENT };
	if (enabled && format->state == FORMAT_ABSENT)
		format->state =
			read_format(format, instance, family, row) ? FORMAT_KNOWN : FORMAT_UNUSABLE;
	return has_gone;
}

/* Any two steps make a span. */
static unsigned
usable_steps(const struct kernel_format formats[N_KERNEL_STEPS], enum kernel_family which)
{
	unsigned steps = 0;

	for (unsigned step = 0; step < N_KERNEL_STEPS; step++)
		steps |= (unsigned)(formats[step].state == FORMAT_KNOWN) << step;
	return which == FAMILY_VBLANKS || !powerof2(steps) ? steps : 0;
}

static void
say_what_is_absent(const struct kernel_format formats[N_KERNEL_STEPS],
		   const struct family_row *family)
{
	bool has_any = false;

	for (unsigned step = 0; step < N_KERNEL_STEPS; step++)
		has_any |= formats[step].state != FORMAT_ABSENT;
	for (unsigned step = 0; has_any && step < N_KERNEL_STEPS; step++)
		if (family->events[step].name && formats[step].state == FORMAT_ABSENT)
			say_left_out(family, &family->events[step], "this kernel lacks it", "");
}

/* Ends come first, so that nothing begins whose end could be missed. */
static void
turn_on(struct kernel_format formats[N_KERNEL_STEPS], struct tracefs_instance *instance,
	const struct family_row *family)
{
	for (unsigned step = N_KERNEL_STEPS; step-- > 0;) {
		const struct event_row *row = &family->events[step];
		struct kernel_format *format = &formats[step];

		if (format->state != FORMAT_KNOWN || format->is_on)
			continue;
		format->is_on = libtracefs.tracefs_event_file_write(instance, family->system,
								    row->name, "enable", "1") > 0;
		if (!format->is_on) {
			say_left_out(family, row, "it cannot be enabled: ", strerror(errno));
			format->state = FORMAT_UNUSABLE;
		}
	}
}

bool
kernel_formats_update(struct kernel_formats *formats, struct tracefs_instance *instance,
		      bool enable)
{
	bool has_any_gone = false;

	for (enum kernel_family i = 0; i < N_KERNEL_FAMILIES; i++) {
		const struct family_row *family = &families[i];

		for (unsigned step = 0; step < N_KERNEL_STEPS; step++)
			if (family->events[step].name)
				has_any_gone |= update_format(&formats->of[i][step], instance,
							      family, &family->events[step]);
		say_what_is_absent(formats->of[i], family);
		if (enable && usable_steps(formats->of[i], i))
			turn_on(formats->of[i], instance, family);
		formats->steps[i] = usable_steps(formats->of[i], i);
	}
	return has_any_gone;
}

void
kernel_formats_describe(const struct kernel_formats *formats, char *text, size_t size)
{
	text[0] = '\0';
	for (size_t i = 0; i < N_KERNEL_FAMILIES; i++) {
		size_t used = strlen(text);

		if (formats->steps[i])
			snprintf(text + used, size - used, "%s%s", used ? ", " : "",
				 families[i].title);
	}
}

static uint64_t
read_number(const uint8_t *bytes, size_t size)
{
	union {
		uint8_t u8;
		uint16_t u16;
		uint32_t u32;
		uint64_t u64;
	} number;

	memcpy(&number, bytes, size);
	return size == 1 ? number.u8 : size == 2 ? number.u16 : size == 4 ? number.u32 : number.u64;
}

static bool
read_text(const uint8_t *record, size_t size, const struct kernel_place *place,
	  char text[KERNEL_TEXT_SIZE])
{
	size_t start = place->offset, length = place->size;

	if (place->flags & TEP_FIELD_IS_DYNAMIC) {
		uint64_t location = read_number(record + start, length);

		start = place->flags & TEP_FIELD_IS_RELATIVE ? start + length : 0;
		start += location & 0xffff;
		length = location >> 16;
	}
	if (start + length > size)
		return false;
	snprintf(text, KERNEL_TEXT_SIZE, "%.*s", (int)length, (const char *)record + start);
	return true;
}

static bool
read_fields(const struct kernel_format *format, const uint8_t *record, size_t size,
	    struct kernel_event *event)
{
	char *texts[] = { event->ring, event->device, event->driver, event->timeline };

	for (enum kernel_field i = 0; i < N_KERNEL_FIELDS; i++) {
		const struct kernel_place *place = &format->places[i];

		if (place->size == 0)
			continue;
		if ((size_t)place->offset + place->size > size)
			return false;
		if (i < FIELD_RING)
			event->numbers[i] = read_number(record + place->offset, place->size);
		else if (!read_text(record, size, place, texts[i - FIELD_RING]))
			return false;
	}
	return true;
}

/* i915 gives numbers for what the others name. */
static void
name_i915_engine(struct kernel_event *event)
{
	static const char *const classes[] = { "rcs", "bcs", "vcs", "vecs", "ccs" };
	uint64_t class = event->numbers[FIELD_ENGINE_CLASS];

	snprintf(event->ring, sizeof(event->ring), "%s%u",
		 class < ARRAY_SIZE(classes) ? classes[class] : "other",
		 (unsigned)event->numbers[FIELD_ENGINE_INSTANCE]);
	snprintf(event->device, sizeof(event->device), "card%u",
		 (unsigned)event->numbers[FIELD_CARD]);
	text_copy(event->driver, sizeof(event->driver), "i915");
	memcpy(event->timeline, event->ring, sizeof(event->timeline));
}

bool
kernel_event_decode(const struct kernel_formats *formats, const void *record, size_t size,
		    struct kernel_event *event)
{
	/* Every record starts with its event's id. */
	uint64_t id = size >= sizeof(uint16_t) ? read_number(record, sizeof(uint16_t)) : UINT64_MAX;

	for (enum kernel_family family = 0; family < N_KERNEL_FAMILIES; family++) {
		for (enum kernel_step step = 0; step < N_KERNEL_STEPS; step++) {
			const struct kernel_format *format = &formats->of[family][step];

			if (!format->is_on || format->id != id)
				continue;
			*event = (struct kernel_event){ .family = family,
							.step = step,
							.family_steps = formats->steps[family] };
			if (!read_fields(format, record, size, event))
				return false;
			if (format->places[FIELD_ENGINE_CLASS].size)
				name_i915_engine(event);
			return true;
		}
	}
	return false;
}
