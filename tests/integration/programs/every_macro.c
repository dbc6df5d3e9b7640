/* Uses all of <judder.h>. The tests compile it as strict C and C++, with and without tracing. */
#include <judder.h>

#ifdef __cplusplus
#include <string>
#define RUN_TIME_NAME (std::string(40, 'x') + "y").c_str()
#define ONE [] { return 1; }()
#else
#define ONE 1
#define RUN_TIME_NAME "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxy"
#endif

int
main(int argc, char **argv)
{
	struct judder_surface *surface = judder_surface_new(argv[0]);
	uint64_t frame = judder_frame_begin(surface, 0);
	int only_traced = argc;
	JUDDER_SCOPE("gfx", "scope");
	JUDDER_SCOPE_CPU("gfx", "cpu", JUDDER_INT("n", only_traced));
	JUDDER_SCOPE_DYNAMIC("gfx", RUN_TIME_NAME, JUDDER_STR("text", RUN_TIME_NAME));

	if (JUDDER_ENABLED("gfx"))
		JUDDER_BEGIN("gfx", "begin", JUDDER_DOUBLE("x", 1.5F), JUDDER_FLOW(1));
	else
		JUDDER_BEGIN_DYNAMIC("gfx", argv[0]);
	JUDDER_END("gfx");
	JUDDER_INSTANT("gfx", "instant", JUDDER_UINT("u", sizeof(frame)), JUDDER_BOOL("b", argv));
	JUDDER_INSTANT_DYNAMIC("gfx", RUN_TIME_NAME, JUDDER_FLOW_END(1));
	JUDDER_ASYNC_BEGIN("gfx", "async", frame);
	JUDDER_ASYNC_END("gfx", "async", frame, JUDDER_INT("n", ONE));
	JUDDER_COUNTER("gfx", "level", argc);
	JUDDER_DELTA("gfx", "delta", 0.5);

	judder_surface_set_output(surface, "DSI-1");
	judder_frame_submit(surface, frame);
	judder_frame_cancel(surface, judder_frame_begin(surface, 0));
	judder_frame_latched(surface, frame, 0);
	judder_frame_gpu(surface, frame, "queue", "pass", 0, 0);
	judder_frame_presented(surface, frame, 0, 0, JUDDER_PRESENTED_VARIABLE_REFRESH);
	judder_frame_dropped(surface, frame);
	judder_surface_free(surface);
	judder_set_state("state");
	judder_trigger("trigger");
	return judder_flush();
}
