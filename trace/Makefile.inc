noinst_LTLIBRARIES += libtrace.la
libtrace_la_SOURCES = \
	trace/counters_before.c trace/counters_before.h \
	trace/csv_number.c trace/csv_number.h \
	trace/csv_row.c trace/csv_row.h \
	trace/event.h \
	trace/event_copy.c trace/event_copy.h \
	trace/frame_log.h \
	trace/frame_log_chains.c \
	trace/frame_log_header.c \
	trace/frame_log_marks.c \
	trace/frame_log_private.h \
	trace/frame_log_reader.c trace/frame_log_reader.h \
	trace/id_map.c trace/id_map.h \
	trace/input.h \
	trace/json_chunks.c trace/json_chunks.h \
	trace/json_clocks.c trace/json_clocks.h \
	trace/json_flows.c trace/json_flows.h \
	trace/json_lines.c trace/json_lines.h \
	trace/json_number.c trace/json_number.h \
	trace/json_reader.c trace/json_reader.h \
	trace/json_reader_event.c \
	trace/json_reader_parse.c \
	trace/json_reader_private.h \
	trace/json_reader_track.c \
	trace/json_writer.c trace/json_writer.h \
	trace/judged_frame.h \
	trace/merge.c trace/merge.h \
	trace/merge_duplicates.c \
	trace/merge_place.c \
	trace/merge_private.h \
	trace/merge_tracks.c \
	trace/notes.h \
	trace/perfetto_compressor.c trace/perfetto_compressor.h \
	trace/perfetto_fields.h \
	trace/perfetto_intern.c trace/perfetto_intern.h \
	trace/perfetto_reader.c trace/perfetto_reader.h \
	trace/perfetto_reader_arg.c \
	trace/perfetto_reader_clock.c \
	trace/perfetto_reader_event.c \
	trace/perfetto_reader_gpu.c \
	trace/perfetto_reader_held.c \
	trace/perfetto_reader_legacy.c \
	trace/perfetto_reader_plain.c \
	trace/perfetto_reader_private.h \
	trace/perfetto_reader_queue.c \
	trace/perfetto_reader_sequence.c \
	trace/perfetto_reader_stage.c \
	trace/perfetto_reader_stream.c \
	trace/perfetto_reader_track.c \
	trace/perfetto_wire.h \
	trace/perfetto_writer.c trace/perfetto_writer.h \
	trace/perfetto_writer_frame.c \
	trace/perfetto_writer_private.h \
	trace/perfetto_writer_stage.c \
	trace/replay.c trace/replay.h \
	trace/text_lines.c trace/text_lines.h \
	trace/text_hash.h \
	trace/text_table.c trace/text_table.h \
	trace/timeline.c trace/timeline.h \
	trace/timeline_builder.c trace/timeline_builder.h \
	trace/timeline_details.h \
	trace/timeline_flows.c \
	trace/timeline_pairing.c trace/timeline_pairing.h \
	trace/timeline_sink.c \
	trace/timeline_sort.c \
	trace/timeline_store.h
libtrace_la_LIBADD = $(YAJL_LIBS) $(CSV_LIBS) $(ZLIB_LIBS) -lm

check_PROGRAMS += tests/integration/programs/write_trace
tests_integration_programs_write_trace_LDADD = libmetrics.la libtrace.la libbase.la
tests_integration_programs_write_trace_LDFLAGS = $(helper_ldflags)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_perfetto
TESTS += tests/unit/test_perfetto
tests_unit_test_perfetto_LDADD = libtrace.la $(unit_ldadd)

check_PROGRAMS += tests/unit/test_json_reader
TESTS += tests/unit/test_json_reader
tests_unit_test_json_reader_LDADD = libtrace.la $(unit_ldadd)
endif
