/* For a judderd without libsystemd. */
#include "daemon/bus/bus.h"

int
bus_start(struct daemon *daemon)
{
	return 0;
}

void
bus_stop(struct daemon *daemon)
{
}

Control__Bus
bus_describe(const struct daemon *daemon)
{
	Control__Bus status = CONTROL__BUS__INIT;

	status.state = (char *)"off";
	status.detail = (char *)"judderd was built with --disable-systemd";
	return status;
}
