/* amdgpu's gpu_metrics table. */
#include "daemon/sources/gpu_metrics.h"

#include <errno.h>

#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sysfs_result result = { 0 };
	int r = gpu_metrics_decode(data, size, &result);

	REQUIRE(r == 0 || r == -EBADMSG || (r == -EPROTONOSUPPORT && result.version[0]));
	REQUIRE((r == 0) == (result.count > 0));
	for (size_t i = 0; i < result.count; i++)
		REQUIRE(result.readings[i].error || result.readings[i].raw >= 0);
	return 0;
}
