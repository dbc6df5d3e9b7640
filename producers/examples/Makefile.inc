noinst_PROGRAMS += producers/examples/tiles
producers_examples_tiles_SOURCES = producers/examples/tiles.c
producers_examples_tiles_LDADD = libjudder.la
producers_examples_tiles_LDFLAGS = $(helper_ldflags)
