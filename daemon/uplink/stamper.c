#include "daemon/uplink/stamper.h"

#include <string.h>

#include "base/text.h"

int64_t
stamper_present_offset_ms(const struct stamper *stamper)
{
	return best_offset_ms(&stamper->server, device_offset_ms());
}

static int
place_oldest_boot(struct stamper *stamper, const struct spool *spool, int64_t sent_until_ms)
{
	ARRAY_OF(struct past_boot) boots = { 0 };
	char boot_id[BOOT_ID_SIZE] = "";
	int r = 0;

	for (size_t i = 0; r == 0 && i < spool_count(spool); i++) {
		CLEANUP(batch_deinit) struct batch batch = { 0 };
		struct past_boot boot;

		r = spool_load(spool, i, &batch);
		if (r < 0 || batch.readings.count == 0)
			continue;
		if (strcmp(batch_last(&batch)->boot_id, stamper->boot_id) == 0)
			break;
		boot = (struct past_boot){ .first_ms = reading_time_ms(batch.readings.items[0]),
					   .last_ms = reading_time_ms(batch_last(&batch)),
					   .offset_ms = batch_last(&batch)->offset_ms };
		if (boots.count > 0 && strcmp(batch_last(&batch)->boot_id, boot_id) == 0)
			boot.first_ms = boots.items[--boots.count].first_ms;
		text_copy(boot_id, sizeof(boot_id), batch_last(&batch)->boot_id);
		r = ARRAY_APPEND(&boots, boot);
	}
	if (r == 0)
		stamper->placed_offset_ms =
			place_first_boot(boots.items, boots.count, sent_until_ms,
					 stamper_present_offset_ms(stamper));
	free(boots.items);
	return r;
}

int
stamper_stamp(struct stamper *stamper, struct spool *spool, struct batch *oldest,
	      int64_t sent_until_ms)
{
	const Spool__Reading *first = oldest->readings.items[0];
	int64_t offset_ms = stamper_present_offset_ms(stamper), overlap_ms;
	int r;

	if (offset_ms < TIME_EARLIEST_MS)
		return -EAGAIN;
	if (strcmp(first->boot_id, stamper->boot_id) != 0) {
		if (strcmp(first->boot_id, stamper->placed_boot_id) != 0 &&
		    (r = place_oldest_boot(stamper, spool, sent_until_ms)) < 0)
			return r;
		text_copy(stamper->placed_boot_id, sizeof(stamper->placed_boot_id), first->boot_id);
		offset_ms = stamper->placed_offset_ms;
	}
	/* After a small step back, time only creeps on until the clock has caught up. */
	overlap_ms = sent_until_ms + 2 - (reading_time_ms(first) + offset_ms);
	if (overlap_ms > 0 && overlap_ms <= CLOCK_TOLERANCE_MS)
		offset_ms += overlap_ms;
	oldest->is_stamped = true;
	oldest->offset_ms = offset_ms;
	return spool_stamp_oldest(spool, offset_ms);
}
