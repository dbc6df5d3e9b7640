#include "cli/gpu_saved.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define FORMAT "1"
#define MAX_FIELDS 9
#define MAX_FILE_SIZE (2 * MIB)
#define MAX_ERRNO 4095
/* So that a round's time and a read's delay can be added. */
#define MAX_TIME_NS (UINT64_MAX / 2)

struct line {
	char *fields[MAX_FIELDS];
	size_t count;
};

struct saved_file {
	const char *name;
	const char *form; /* of a line, for an error message */
	/* 0, -EINVAL, -ENOMEM, or -EPROTO for a later format. */
	int (*parse)(const struct line *line, void *into);
};

/* Text that is anyone's must not end its field. */
static void
print_field(FILE *out, const char *text)
{
	fputc('\t', out);
	for (; *text; text++)
		fputc(strchr("\t\r\n", *text) ? '?' : *text, out);
}

static bool
parse_number(const char *text, const char *unit, uint64_t max, uint64_t *number)
{
	return take_whole_number(&text, 0, max, number) == 0 && strcmp(text, unit) == 0;
}

void
saved_print_about(FILE *out, const struct gpu_survey *survey)
{
	struct utsname system = { 0 };

	uname(&system);
	fprintf(out, "format\t" FORMAT "\njudder\t" PACKAGE_VERSION "\nkernel\t%s %s %s\n",
		system.sysname, system.release, system.machine);
	fprintf(out, "processes\t%s\n", survey->has_hidden_processes ? "some" : "all");
}

static int
parse_about(const struct line *line, void *into)
{
	struct gpu_survey *survey = into;
	const char *key = line->fields[0], *value = line->fields[1];
	size_t used = strlen(survey->origin);

	if (line->count != 2)
		return -EINVAL;
	if (strcmp(key, "format") == 0 && strcmp(value, FORMAT) != 0)
		return -EPROTO;
	if (strcmp(key, "processes") == 0)
		survey->has_hidden_processes = strcmp(value, "all") != 0;
	if (strcmp(key, "judder") == 0 || strcmp(key, "kernel") == 0)
		snprintf(survey->origin + used, sizeof(survey->origin) - used, "%s%s%s",
			 used ? " " : "", key[0] == 'j' ? "by judder " : "on ", value);
	return 0;
}

/* The unit shows that the number is whole. */
void
saved_print_time(FILE *out, uint64_t at_ns)
{
	fprintf(out, "%" PRIu64 " ns\n", at_ns);
}

static int
parse_time(const struct line *line, void *into)
{
	struct saved_round *round = into;

	if (round->at_ns != 0 || line->count != 1 ||
	    !parse_number(line->fields[0], " ns", MAX_TIME_NS, &round->at_ns))
		return -EINVAL;
	return round->at_ns > 0 ? 0 : -EINVAL;
}

void
saved_print_read(FILE *out, const struct saved_read *read)
{
	fprintf(out, "%s\t%" PRIu64 "\t%d\t%u", read->observer, read->after_ns, -read->error,
		read->copy);
	print_field(out, read->path);
	fputc('\n', out);
}

static int
parse_read(const struct line *line, void *into)
{
	struct saved_round *round = into;
	struct saved_read read = { 0 };
	uint64_t error, copy;

	if (line->count != 5 || !parse_number(line->fields[1], "", MAX_TIME_NS, &read.after_ns) ||
	    !parse_number(line->fields[2], "", MAX_ERRNO, &error) ||
	    !parse_number(line->fields[3], "", UINT_MAX, &copy))
		return -EINVAL;
	text_copy(read.observer, sizeof(read.observer), line->fields[0]);
	read.error = -(int)error;
	read.copy = (unsigned)copy;
	if (ARRAY_RESERVE(&round->reads, round->reads.count + 1) < 0 ||
	    !(read.path = strdup(line->fields[4])))
		return -ENOMEM;
	round->reads.items[round->reads.count++] = read;
	return 0;
}

void
saved_print_fact(FILE *out, const struct survey_fact *fact)
{
	const struct survey_counter *counter = &fact->counter;

	if (fact->subject == FACT_HIDDEN_PROCESSES)
		return;
	if (fact->subject == FACT_DEVICE) {
		fputs("device", out);
		print_field(out, fact->device.identity.label);
	} else {
		fputs("client", out);
		print_field(out, fact->client.driver);
		print_field(out, fact->client.pdev);
		print_field(out, fact->client.process);
		fprintf(out, "\t%d", fact->client.pid);
	}
	if (fact->has_counter) {
		print_field(out, counter->part);
		fprintf(out, "\t%s\t%s\t%.17g", gpu_quantity_name(counter->quantity),
			counter->is_interval ? "interval" : "level", counter->value);
	}
	fputc('\n', out);
}

static bool
parse_counter(char *const *fields, struct survey_counter *counter)
{
	char *end;

	text_copy(counter->part, sizeof(counter->part), fields[0]);
	while (counter->quantity < GPU_N_QUANTITIES &&
	       strcmp(gpu_quantity_name(counter->quantity), fields[1]) != 0)
		counter->quantity++;
	counter->is_interval = strcmp(fields[2], "interval") == 0;
	counter->value = strtod(fields[3], &end);
	return counter->quantity < GPU_N_QUANTITIES &&
	       (counter->is_interval || strcmp(fields[2], "level") == 0) && end != fields[3] &&
	       *end == '\0' && isfinite(counter->value);
}

static int
parse_fact(const struct line *line, void *into)
{
	struct saved_round *round = into;
	struct survey_fact fact = { .subject = FACT_DEVICE };
	struct survey_client *client = &fact.client;
	char *const *fields = line->fields;
	size_t n_taken;
	uint64_t pid;

	if (strcmp(fields[0], "device") == 0 && line->count >= 2) {
		text_copy(fact.device.identity.label, GPU_LABEL_SIZE, fields[1]);
		n_taken = 2;
	} else if (strcmp(fields[0], "client") == 0 && line->count >= 5 &&
		   parse_number(fields[4], "", INT32_MAX, &pid)) {
		fact.subject = FACT_CLIENT;
		*client = (struct survey_client){ .pid = (int32_t)pid };
		text_copy(client->driver, sizeof(client->driver), fields[1]);
		text_copy(client->pdev, sizeof(client->pdev), fields[2]);
		text_copy(client->process, sizeof(client->process), fields[3]);
		n_taken = 5;
	} else {
		return -EINVAL;
	}
	fact.has_counter = line->count > n_taken;
	if (fact.has_counter &&
	    (line->count != n_taken + 4 || !parse_counter(fields + n_taken, &fact.counter)))
		return -EINVAL;
	return ARRAY_APPEND(&round->facts, fact);
}

/* A capture may have passed through an editor or a mail program. */
static int
parse_line(const struct saved_file *file, char *text, void *into)
{
	struct line line = { 0 };
	size_t length = strlen(text);

	while (length > 0 && strchr(" \r", text[length - 1]))
		text[--length] = '\0';
	if (length == 0)
		return 0;
	while (text && line.count < MAX_FIELDS)
		line.fields[line.count++] = strsep(&text, "\t");
	return text ? -EINVAL : file->parse(&line, into);
}

static int
parse_text(const struct saved_file *file, const char *path, char *text, size_t size, void *into)
{
	bool is_text = strlen(text) == size;
	unsigned number = 0;
	int r = 0;

	if (strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) == 0)
		text += strlen(UTF8_BOM);
	for (char *line; r == 0 && (line = strsep(&text, "\n")); number++) {
		/* Without its newline, a line may have lost anything. */
		if (!is_text || (!text && line[0] && file->parse != parse_time))
			r = -EINVAL;
		else
			r = parse_line(file, line, into);
	}
	if (r == -EINVAL)
		log_error("%s:%u is damaged or cut short: it should be %s; get the capture again",
			  path, number, file->form);
	else if (r == -EPROTO)
		log_error("%s: this capture is in a later format: replay it with a later judder",
			  path);
	else if (r < 0)
		log_error("out of memory");
	return r;
}

/* 1, 0 if it is missing, or a negative errno. */
static int
load(const char *directory, const struct saved_file *file, void *into)
{
	autofree char *text = malloc(MAX_FILE_SIZE);
	char path[PATH_MAX];
	ssize_t size;

	snprintf(path, sizeof(path), "%s/%s", directory, file->name);
	size = text ? read_file(path, text, MAX_FILE_SIZE) : -ENOMEM;
	if (size == -ENOENT)
		return 0;
	if (size == MAX_FILE_SIZE)
		size = -EFBIG;
	if (size < 0) {
		log_error("cannot read %s: %s", path, gpu_files_explain((int)size));
		return (int)size;
	}
	text[size] = '\0';
	return parse_text(file, path, text, (size_t)size, into) ?: 1;
}

int
saved_load_about(const char *directory, struct gpu_survey *survey)
{
	static const struct saved_file about = { SAVED_ABOUT, "a key, a tab and a value",
						 parse_about };

	return load(directory, &about, survey);
}

int
saved_load_round(const char *round_directory, struct saved_round *round)
{
	static const struct saved_file files[] = {
		{ SAVED_TIME, "one time above zero, such as '1500000000 ns'", parse_time },
		{ SAVED_READS, "a source, three numbers and a path, with tabs between them",
		  parse_read },
		{ GPU_LIBRARY_SOURCE, "a device or a client, and one of its counters", parse_fact },
	};
	int r = load(round_directory, &files[0], round);

	if (r > 0 && round->at_ns == 0) {
		log_error("%s/" SAVED_TIME " is empty: it should be %s; get the capture again",
			  round_directory, files[0].form);
		return -EINVAL;
	}
	for (size_t i = 1; i < ARRAY_SIZE(files) && r >= 0; i++)
		r = load(round_directory, &files[i], round);
	return r;
}

void
saved_round_clear(struct saved_round *round)
{
	ARRAY_FOR_EACH (read, &round->reads)
		free(read->path);
	free(round->reads.items);
	free(round->facts.items);
	*round = (struct saved_round){ 0 };
}
