noinst_LTLIBRARIES += libtrace.la
libtrace_la_SOURCES = \
	trace/event.h \
	trace/perfetto_fields.h \
	trace/perfetto_intern.c trace/perfetto_intern.h \
	trace/perfetto_wire.h \
	trace/perfetto_writer.c trace/perfetto_writer.h
