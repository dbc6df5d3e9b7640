/* Perfetto traces, compressed or not, and the label that a saved snapshot starts with. */
#include <string.h>

#include "daemon/store/label.h"
#include "tests/fuzz/commands.h"

static void
try_label(const uint8_t *data, size_t size)
{
	uint8_t encoded[LABEL_MAX_BYTES];
	struct label label, again;

	if (!label_decode(data, size, &label))
		return;
	REQUIRE(label.incident.severity >= 0);
	REQUIRE(label_decode(encoded, label_encode(&label, encoded), &again));
	REQUIRE(again.serial == label.serial && strcmp(again.file_name, label.file_name) == 0);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	try_label(data, size);
	fuzz_reports_and_conversions(data, size);
	return 0;
}
