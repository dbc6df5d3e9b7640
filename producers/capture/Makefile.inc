noinst_LTLIBRARIES += libcapture.la
libcapture_la_SOURCES = \
	producers/capture/announce.c producers/capture/announce.h \
	producers/capture/capture.c producers/capture/capture.h

# For the shim and the layer, which also link libjudder.la.
capture_libs = libdisplay.la libcapture.la libbase.la
