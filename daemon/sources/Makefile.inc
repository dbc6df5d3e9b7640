noinst_LTLIBRARIES += libsources.la
libsources_la_SOURCES = \
	daemon/sources/gpu_sysfs.c daemon/sources/gpu_sysfs.h \
	daemon/sources/polled_source.c daemon/sources/polled_source.h \
	daemon/sources/source.c daemon/sources/source.h \
	daemon/sources/source_types.h
libsources_la_LIBADD = $(LIBEVENT_LIBS)

if WITH_VBLANK
libsources_la_SOURCES += \
	daemon/sources/vblank.c \
	daemon/sources/vblank_node.c daemon/sources/vblank_node.h
libsources_la_LIBADD += $(LIBDRM_LIBS)
endif

if WITH_FDINFO
libsources_la_SOURCES += \
	daemon/sources/fdinfo.c \
	daemon/sources/fdinfo_parser.c daemon/sources/fdinfo_parser.h \
	daemon/sources/fdinfo_reader.c daemon/sources/fdinfo_reader.h \
	daemon/sources/fdinfo_tracker.c daemon/sources/fdinfo_tracker.h
endif
