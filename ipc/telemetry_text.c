#include "ipc/telemetry_text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "ipc/telemetry_samples.h"

#define COUNTER_SUFFIX "_total"

struct writer {
	FILE *out;
	bool is_openmetrics;
	const Control__Family *family; /* whose heading was written last */
};

const char *
telemetry_content_type(enum telemetry_format format)
{
	return format == TELEMETRY_OPENMETRICS
		       ? "application/openmetrics-text; version=1.0.0; charset=utf-8"
		       : "text/plain; version=0.0.4; charset=utf-8";
}

const char *
telemetry_type_name(Control__Family__Type type)
{
	if (type == TELEMETRY_HISTOGRAM)
		return "histogram";
	return type == TELEMETRY_COUNTER ? "counter" : "gauge";
}

static void
write_escaped(FILE *out, const char *text, const char *special)
{
	for (;; text++) {
		size_t plain = strcspn(text, special);

		fwrite(text, 1, plain, out);
		text += plain;
		if (!*text)
			return;
		fputc('\\', out);
		fputc(*text == '\n' ? 'n' : *text, out);
	}
}

static void
write_labels(FILE *out, const struct telemetry_label *labels, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		fprintf(out, "%c%s=\"", i == 0 ? '{' : ',', labels[i].name);
		write_escaped(out, labels[i].value, "\\\n\"");
		fputs(i + 1 == count ? "\"}" : "\"", out);
	}
}

static void
write_number(FILE *out, double value)
{
	char text[DECIMAL_SIZE];

	if (isfinite(value)) {
		decimal_from_double(text, value);
		fprintf(out, " %s", text);
	} else if (isnan(value)) {
		fputs(" NaN", out);
	} else {
		fputs(value > 0 ? " +Inf" : " -Inf", out);
	}
}

static void
write_heading(const struct writer *writer, const Control__Family *family)
{
	const char *suffix = strrchr(family->name, '_');
	int length = (int)strlen(family->name);

	if (writer->is_openmetrics && family->type == TELEMETRY_COUNTER && suffix &&
	    strcmp(suffix, COUNTER_SUFFIX) == 0)
		length -= (int)strlen(COUNTER_SUFFIX);
	fprintf(writer->out, "# HELP %.*s ", length, family->name);
	write_escaped(writer->out, family->help, writer->is_openmetrics ? "\\\n\"" : "\\\n");
	fprintf(writer->out, "\n# TYPE %.*s %s\n", length, family->name,
		telemetry_type_name(family->type));
}

static void
write_exemplar(FILE *out, const Control__Exemplar *exemplar)
{
	const struct telemetry_label label = { TELEMETRY_EXEMPLAR_LABEL, exemplar->incident };

	fputs(" # ", out);
	write_labels(out, &label, 1);
	write_number(out, exemplar->value);
	fprintf(out, " %" PRIu64 ".%03" PRIu64, exemplar->wall_ns / NS_PER_S,
		exemplar->wall_ns % NS_PER_S / NS_PER_MS);
}

static int
write_sample(void *data, const struct telemetry_sample *sample)
{
	struct writer *writer = data;

	if (sample->family != writer->family)
		write_heading(writer, sample->family);
	writer->family = sample->family;
	fputs(sample->name, writer->out);
	write_labels(writer->out, sample->labels, sample->n_labels);
	write_number(writer->out, sample->value);
	if (sample->exemplar && writer->is_openmetrics)
		write_exemplar(writer->out, sample->exemplar);
	fputc('\n', writer->out);
	return 0;
}

int
telemetry_write_text(FILE *out, const Control__Telemetry *telemetry, enum telemetry_format format)
{
	struct writer writer = { .out = out, .is_openmetrics = format == TELEMETRY_OPENMETRICS };
	int r = telemetry_walk(telemetry, write_sample, &writer);

	if (r < 0)
		return r;
	if (writer.is_openmetrics)
		fputs("# EOF\n", out);
	return ferror(out) ? -EIO : 0;
}
