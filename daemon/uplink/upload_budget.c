#include "daemon/uplink/upload_budget.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/log.h"
#include "daemon/store/state_file.h"

#define KEEP_TIME_EVERY_NS (15 * NS_PER_MINUTE)

static uint64_t
age_ns(struct upload_budget *budget)
{
	return age_clock_read(&budget->clock, machine_time_now());
}

void
upload_budget_load(struct upload_budget *budget, const char *directory)
{
	CLEANUP(state_file_deinit) struct state_file file = { 0 };
	char boot_id[BOOT_ID_BYTES];
	int r = state_file_read(&file, directory);

	if (r < 0 && r != -ENOENT)
		log_warning("cannot read %s/" STATE_FILE_NAME ": %s; the day's budget starts anew",
			    directory, r == -EBADMSG ? "it is damaged" : strerror(-r));
	if (read_text_file(BOOT_ID_PATH, boot_id, sizeof(boot_id)) <= 0)
		snprintf(boot_id, sizeof(boot_id), BOOT_ID_UNKNOWN);
	*budget = (struct upload_budget){ .directory = directory };
	age_clock_resume(&budget->clock, state_file_get(&file, "clock"), boot_id,
			 machine_time_now());
	day_tally_parse(&budget->tally, state_file_get(&file, "uploaded"), age_ns(budget));
}

static int
save(struct upload_budget *budget)
{
	CLEANUP(state_file_deinit) struct state_file file = { 0 };
	char clock[AGE_CLOCK_TEXT_BYTES], tally[DAY_TALLY_TEXT_BYTES];
	autofree char *contents = NULL;

	budget->saved_boottime_ns = boottime_ns();
	age_clock_format(&budget->clock, machine_time_now(), clock);
	day_tally_format(&budget->tally, tally);
	if (state_file_set(&file, "clock", clock) < 0 ||
	    state_file_set(&file, "uploaded", tally) < 0 || !(contents = state_file_format(&file)))
		return -ENOMEM;
	return state_file_write(budget->directory, contents);
}

uint64_t
upload_budget_used(struct upload_budget *budget)
{
	return day_tally_total(&budget->tally, age_ns(budget));
}

static void
replace_payment(struct upload_budget *budget, uint64_t bytes)
{
	day_tally_take_back(&budget->tally, budget->paid_age_ns, budget->paid_bytes);
	budget->paid_age_ns = age_ns(budget);
	budget->paid_bytes = bytes;
	day_tally_add(&budget->tally, budget->paid_age_ns, bytes);
}

int
upload_budget_pay(struct upload_budget *budget, uint64_t bytes)
{
	int r;

	replace_payment(budget, bytes);
	r = save(budget);
	if (r < 0)
		replace_payment(budget, 0);
	return r;
}

void
upload_budget_settle(struct upload_budget *budget, uint64_t bytes)
{
	if (bytes != budget->paid_bytes) {
		replace_payment(budget, bytes);
		save(budget); /* if it fails, so does the next payment, which says why */
	}
	budget->paid_bytes = 0;
}

void
upload_budget_keep_time(struct upload_budget *budget, bool is_stopping)
{
	struct machine_time now = machine_time_now();

	if (upload_budget_used(budget) > 0 && !age_clock_trusts_wall(&budget->clock, now) &&
	    (is_stopping || now.boottime_ns - budget->saved_boottime_ns >= KEEP_TIME_EVERY_NS))
		save(budget);
}
