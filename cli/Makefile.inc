bin_PROGRAMS += judder
judder_SOURCES = \
	cli/client.c cli/client.h \
	cli/commands.h \
	cli/main.c \
	cli/options.c cli/options.h \
	cli/output.c cli/output.h \
	cli/session_options.c cli/session_options.h \
	cli/snapshot.c \
	cli/start.c \
	cli/state_json.c cli/state_json.h \
	cli/status.c \
	cli/stop.c \
	cli/summary.c cli/summary.h \
	cli/transfer.c cli/transfer.h
judder_LDADD = libsources.la libipc.la libbase.la $(YAJL_LIBS)
