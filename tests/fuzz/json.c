/* Chrome JSON traces, saved reports and the results of benchmarks, gzipped or not. */
#include "tests/fuzz/commands.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_reports_and_conversions(data, size);
	return 0;
}
