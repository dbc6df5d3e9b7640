#include "cli/top/stream.h"

#include <string.h>
#include <sys/ioctl.h>

#include "base/log.h"
#include "cli/top/json.h"
#include "cli/top/page.h"
#include "cli/top/waiting.h"

#define PIPE_COLUMNS 120

struct text_pen {
	struct pen pen;
	FILE *out;
	int row, column; /* of the stream */
};

static void
put(struct pen *pen, enum style style, const char *text, int width)
{
	struct text_pen *own = CONTAINER_OF(pen, struct text_pen, pen);

	for (; own->row < pen->row; own->row++, own->column = 0)
		fputc('\n', own->out);
	fprintf(own->out, "%*s%s", pen->column - own->column, "", text);
	own->column = pen->column + width;
}

void
top_print_page(const struct top_link *link, FILE *out)
{
	struct text_pen own = { .pen = pen_new(PIPE_COLUMNS, PEN_ENDLESS), .out = out };
	struct top_view view = { .model = &link->model, .interval_ns = link->interval_ns };
	struct winsize size;

	/* Some terminals wrap as soon as the last column is written. */
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
		own.pen.n_columns = (size.ws_col > 1 ? size.ws_col : 80) - 1;
	own.pen.put = put;
	top_page_draw(&view, &own.pen);
	fputs("\n\n", out);
}

/* Not write_all(): a signal must end the wait for a reader that has stopped reading. */
static int
write_unless_ended(const char *text, size_t size)
{
	do {
		ssize_t written = write(STDOUT_FILENO, text, size);

		if (written < 0 && errno != EINTR && errno != EAGAIN)
			return -errno;
		if (written < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, -1);
		text += MAX(written, 0);
		size -= (size_t)MAX(written, 0);
	} while (size > 0 && !top_is_asked_to_end());
	return 0;
}

static int
print_interval(const struct top_link *link, bool as_json)
{
	autofree char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	int r = 0;

	if (!out)
		return -ENOMEM;
	if (as_json)
		r = top_print_json(&link->model, out);
	else
		top_print_page(link, out);
	if (fclose(out) != 0)
		r = -ENOMEM;
	return r < 0 ? r : write_unless_ended(text, size);
}

int
top_stream(struct top_link *link, uint64_t count, bool as_json)
{
	if (as_json && !link->model.top->records_frames)
		log_warning(TOP_NO_FRAMES_RECORDED);
	top_signals_catch(false);
	while (link->n_intervals < count && !top_is_asked_to_end()) {
		uint64_t n_before = link->n_intervals;
		int r;

		top_wait(&(struct pollfd){ .fd = link->client.channel.fd, .events = POLLIN }, 1,
			 link->due_ns);
		top_link_serve(link);
		r = link->n_intervals > n_before ? print_interval(link, as_json) : 0;
		if (r < 0) {
			log_error("cannot write to standard output: %s", strerror(-r));
			return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}
