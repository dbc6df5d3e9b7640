/* PresentMon's and MangoHud's logs, in UTF-8 or UTF-16, gzipped or not. */
#include "tests/fuzz/commands.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_reports(data, size);
	return 0;
}
