#include "daemon/snapshot.h"

#include "daemon/producers.h"
#include "daemon/source_hub.h"

int
snapshot_start(struct session *session, const struct exporter_options *options,
	       struct exporter **out)
{
	struct exporter *exporter;
	struct chunk_list chunks;
	int r = exporter_new(session, options, &exporter);

	if (r < 0)
		return r;
	source_hub_prepare_snapshot(session->daemon, session);
	producers_prepare_snapshot(session->daemon, session);
	r = ring_reference_all(session->ring, &chunks);
	if (r == 0)
		r = exporter_finish(exporter, chunks, session);
	if (r < 0)
		exporter_free(exporter);
	else
		*out = exporter;
	return r;
}
