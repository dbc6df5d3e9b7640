noinst_LTLIBRARIES += libmetrics.la
libmetrics_la_SOURCES = \
	metrics/metric.c metrics/metric.h \
	metrics/pacing.c metrics/pacing.h \
	metrics/report.c metrics/report.h \
	metrics/statistics.c metrics/statistics.h
libmetrics_la_LIBADD = -lm
