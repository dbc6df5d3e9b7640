bin_PROGRAMS += judder
judder_SOURCES = \
	cli/analysis.c cli/analysis.h \
	cli/announce_listener.c cli/announce_listener.h \
	cli/bench.c \
	cli/child.c cli/child.h \
	cli/child_environment.c cli/child_environment.h \
	cli/client.c cli/client.h \
	cli/commands.h \
	cli/commentary.c cli/commentary.h \
	cli/compare.c \
	cli/compare_json.c \
	cli/compare_rule.c cli/compare_rule.h \
	cli/compare_side.c cli/compare_side.h \
	cli/compare_text.c \
	cli/comparison.c cli/comparison.h \
	cli/convert.c \
	cli/descendants.c cli/descendants.h \
	cli/doctor.c \
	cli/doctor_checks.h \
	cli/doctor_daemon.c \
	cli/doctor_installation.c \
	cli/doctor_kernel.c \
	cli/doctor_report.c cli/doctor_report.h \
	cli/doctor_sources.c \
	cli/executable.c cli/executable.h \
	cli/gpu.c \
	cli/gpu_capture.c cli/gpu_capture.h \
	cli/gpu_formats.h \
	cli/gpu_json.c \
	cli/gpu_live.c cli/gpu_live.h \
	cli/gpu_model.c cli/gpu_model.h \
	cli/gpu_observer.c cli/gpu_observer.h \
	cli/gpu_replay.c \
	cli/gpu_saved.c cli/gpu_saved.h \
	cli/gpu_survey.c cli/gpu_survey.h \
	cli/gpu_text.c \
	cli/gunzip.c cli/gunzip.h \
	cli/incidents.c \
	cli/input.c cli/input.h \
	cli/input_format.c cli/input_format.h \
	cli/json_walk.c cli/json_walk.h \
	cli/locate.c cli/locate.h \
	cli/main.c \
	cli/miss_text.c cli/miss_text.h \
	cli/no_frames.c cli/no_frames.h \
	cli/options.h \
	cli/output.c cli/output.h \
	cli/output_format.c cli/output_format.h \
	cli/paragraph.c cli/paragraph.h \
	cli/private_daemon.c cli/private_daemon.h \
	cli/progress.c cli/progress.h \
	cli/record.c \
	cli/recording.c cli/recording.h \
	cli/report.c \
	cli/report_csv.c \
	cli/report_formats.h \
	cli/report_frame.c cli/report_frame.h \
	cli/report_fuchsiaperf.c \
	cli/report_json.c \
	cli/report_text.c \
	cli/run.c \
	cli/saved_benchmarks.c cli/saved_benchmarks.h \
	cli/saved_report.c cli/saved_report.h \
	cli/saved_report_parser.c cli/saved_report_parser.h \
	cli/second_look.c cli/second_look.h \
	cli/secure_execution.c cli/secure_execution.h \
	cli/session_options.c cli/session_options.h \
	cli/signals.c cli/signals.h \
	cli/snapshot.c \
	cli/start.c \
	cli/state_json.c cli/state_json.h \
	cli/status.c \
	cli/stop.c \
	cli/summary.c cli/summary.h \
	cli/telemetry.c \
	cli/telemetry_json.c cli/telemetry_json.h \
	cli/telemetry_status.c cli/telemetry_status.h \
	cli/transfer.c cli/transfer.h \
	cli/trigger.c \
	cli/trigger_status.c cli/trigger_status.h \
	cli/uplink_status.c cli/uplink_status.h \
	cli/verdict.c cli/verdict.h \
	cli/workers.c cli/workers.h
judder_LDADD = libexposition.la libjson.la libmetrics.la libtrace.la libsources.la libipc.la \
	libbase.la $(YAJL_LIBS) $(ZLIB_LIBS)

check_PROGRAMS += tests/draw_frames
tests_draw_frames_SOURCES = tests/integration/programs/draw_frames.c
tests_draw_frames_LDADD = libjudder.la
tests_draw_frames_LDFLAGS = $(helper_ldflags)

check_PROGRAMS += tests/capture_app
tests_capture_app_SOURCES = tests/integration/programs/capture_app.c
tests_capture_app_LDADD = $(capture_libs) libjudder.la
tests_capture_app_LDFLAGS = $(helper_ldflags)

check_PROGRAMS += tests/integration/programs/dump_timeline
tests_integration_programs_dump_timeline_SOURCES = tests/integration/programs/dump_timeline.c \
	cli/gunzip.c cli/input.c cli/input_format.c cli/progress.c
tests_integration_programs_dump_timeline_LDADD = libtrace.la libbase.la $(ZLIB_LIBS)
tests_integration_programs_dump_timeline_LDFLAGS = $(helper_ldflags)
