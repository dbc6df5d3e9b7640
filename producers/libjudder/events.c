/* The calls behind the macros, and the calls that are about the process. */
#include "producers/libjudder/events.h"

#include <errno.h>

#include "base/clock.h"
#include "ipc/categories.h"
#include "producers/libjudder/link.h"
#include "producers/libjudder/lock.h"
#include "producers/libjudder/names.h"
#include "producers/libjudder/watcher.h"
#include "producers/libjudder/writer.h"

_Static_assert((int)JUDDER_ARG_INT_ == SHM_ARG_INT && (int)JUDDER_ARG_UINT_ == SHM_ARG_UINT &&
		       (int)JUDDER_ARG_BOOL_ == SHM_ARG_BOOL &&
		       (int)JUDDER_ARG_DOUBLE_ == SHM_ARG_DOUBLE &&
		       (int)JUDDER_ARG_STRING_ == SHM_ARG_STRING &&
		       (int)JUDDER_ARG_FLOW_ == SHM_FLOW &&
		       (int)JUDDER_ARG_FLOW_END_ == SHM_FLOW_END && JUDDER_MAX_ARGS == SHM_ARGS_MAX,
	       "args are passed on as they are");

static bool
enter_and_lock(void)
{
	if (!writer_enter())
		return false;
	library_lock();
	return true;
}

static void
unlock_and_leave(void)
{
	library_unlock();
	writer_leave();
}

EXPORT int
judder_ask_(struct judder_site_ *site)
{
	bool is_on;

	if (!enter_and_lock())
		return 0;
	watcher_start();
	is_on = names_add_site(site);
	unlock_and_leave();
	return is_on;
}

/* 0 only inside the library, where the event is about to be dropped anyway. */
static uint16_t
key_id_of(struct judder_key_ *key)
{
	uint16_t id = __atomic_load_n(&key->id, __ATOMIC_ACQUIRE);

	if (UNLIKELY(id == 0) && enter_and_lock()) {
		id = names_add_word(key->text);
		unlock_and_leave();
		__atomic_store_n(&key->id, id, __ATOMIC_RELEASE);
	}
	return id;
}

void
events_add_args(struct payload *payload, const struct judder_arg_ *args, size_t n_args)
{
	unsigned room = n_args > SHM_ARGS_MAX ? link_max_args() : SHM_ARGS_MAX;

	for (size_t i = 0; i < n_args && room > 0; i++) {
		const struct judder_arg_ *arg = &args[i];

		room -= arg->type != 0;
		if (arg->type == SHM_FLOW || arg->type == SHM_FLOW_END)
			payload_add_bits(payload, arg->type, 0, arg->value.bits);
		else if (arg->type == SHM_ARG_STRING)
			payload_add_text(payload, arg->type, key_id_of(arg->key),
					 arg->value.string);
		else if (arg->type != 0)
			payload_add_bits(payload, arg->type, key_id_of(arg->key), arg->value.bits);
	}
}

EXPORT void
judder_event_(struct judder_site_ *site, uint32_t type, const char *dynamic_name, uint64_t id,
	      const struct judder_arg_ *args, size_t n_args)
{
	struct payload payload;

	payload_init(&payload);
	if (type == JUDDER_BEGIN_CPU_ || type == JUDDER_END_CPU_) {
		payload_add_bits(&payload, SHM_THREAD_TIME, 0, clock_ns(CLOCK_THREAD_CPUTIME_ID));
		type = type == JUDDER_BEGIN_CPU_ ? SHM_BEGIN : SHM_END;
	} else if (type == JUDDER_ASYNC_BEGIN_ || type == JUDDER_ASYNC_END_) {
		payload_add_bits(&payload, SHM_ID, 0, id);
		type = type == JUDDER_ASYNC_BEGIN_ ? SHM_ASYNC_BEGIN : SHM_ASYNC_END;
	}
	if (dynamic_name)
		payload_add_text(&payload, SHM_NAME, 0, dynamic_name);
	events_add_args(&payload, args, MIN(n_args, JUDDER_MAX_ARGS));
	writer_write(type, site->name_id, &payload);
}

static void
start_sample(struct payload *payload, double value)
{
	payload_init(payload);
	payload_add_bits(payload, SHM_VALUE, 0, judder_double_arg_(NULL, value).value.bits);
}

EXPORT void
judder_counter_(struct judder_site_ *site, double value)
{
	struct payload payload;

	start_sample(&payload, value);
	writer_write(SHM_LEVEL, site->name_id, &payload);
}

EXPORT void
judder_delta_(struct judder_site_ *site, double value)
{
	uint64_t now_ns = monotonic_ns();
	struct payload payload;

	start_sample(&payload, value);
	payload_add_bits(&payload, SHM_AT, 0, names_swap_sample_time(site, now_ns));
	payload_add_bits(&payload, SHM_UNTIL, 0, now_ns);
	writer_write(SHM_INTERVAL, site->name_id, &payload);
}

EXPORT void
judder_trigger(const char *name)
{
	JUDDER_INSTANT_DYNAMIC(CATEGORY_TRIGGER, name);
	writer_hurry();
}

EXPORT void
judder_set_state(const char *label)
{
	JUDDER_SITE_(CATEGORY_STATE, "");
	struct payload payload;

	label = judder_dynamic_name_(label);
	/* Connect first, or the label would arrive twice: in the greeting and as an event. */
	(void)JUDDER_IS_ON_();
	if (enter_and_lock()) {
		link_set_state(label);
		unlock_and_leave();
	}
	if (!JUDDER_IS_ON_())
		return;
	payload_init(&payload);
	payload_add_text(&payload, SHM_NAME, 0, label);
	writer_write(SHM_STATE, JUDDER_HERE_->name_id, &payload);
}

EXPORT int
judder_flush(void)
{
	int r;

	if (!enter_and_lock())
		return -ETIMEDOUT;
	watcher_start();
	r = link_flush();
	unlock_and_leave();
	return r;
}
