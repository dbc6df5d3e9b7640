/* Triggers on the control socket. */
#pragma once

#include "daemon/client.h"

/* For a Status. One block, which the caller frees; NULL without triggers or memory. */
Control__Triggers *triggers_describe(struct daemon *daemon);

/* On success a reply has been sent. */
int triggers_run_request(struct client *client, const Control__Fire *request,
			 struct problem *problem);
