/* A traced plugin, for plugin_host. */
#include <judder.h>

__attribute__((visibility("default"))) void plugin_run(void);

void
plugin_run(void)
{
	JUDDER_SCOPE("plugin", "run", JUDDER_INT("answer", 42));
}
