#include "cli/top/screen.h"

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/log.h"
#include "cli/top/page.h"
#include "cli/top/saving.h"
#include "cli/top/stream.h"
#include "cli/top/waiting.h"

/* Last, since they define macros with everyday names. */
#include <curses.h>
#include <term.h>

#define KEY_ESCAPE 27
#define KEY_CONTROL_L 12
/* For the rest of a key's sequence. The default of a second would hold up the screen. */
#define ESCAPE_DELAY_MS 50
/* A shell sends no signal when it brings a running job to the foreground. */
#define BACKGROUND_LOOK_NS (250 * NS_PER_MS)

struct session {
	struct top_link *link;
	struct top_saving saving;
	struct top_view view;
	SCREEN *screen;
	attr_t attributes[N_STYLES];
	struct pen pen;
	bool is_shown, needs_drawing, is_over;
};

bool
top_screen_is_possible(void)
{
	const char *type = getenv("TERM");
	bool can_move;
	int error;

	if (!isatty(STDOUT_FILENO) || !type || !type[0] || strcmp(type, "dumb") == 0)
		return false;
	if (setupterm(NULL, STDOUT_FILENO, &error) != OK) {
		log_warning(
			"the terminal type '%s' is unknown here, so this is plain text: set TERM "
			"to another, such as xterm",
			type);
		return false;
	}
	can_move = cursor_address != NULL;
	del_curterm(cur_term);
	return can_move;
}

static void
choose_attributes(attr_t *attributes)
{
	/* Yellow cannot be read on a light background. */
	static const short colours[N_STYLES] = {
		[STYLE_GOOD] = COLOR_GREEN, [STYLE_WARNING] = COLOR_MAGENTA, [STYLE_BAD] = COLOR_RED
	};
	const char *no_colour = getenv("NO_COLOR");

	attributes[STYLE_FAINT] = A_DIM;
	attributes[STYLE_STRONG] = attributes[STYLE_WARNING] = attributes[STYLE_BAD] = A_BOLD;
	attributes[STYLE_HEADING] = A_REVERSE;
	/* The user's own background stays, be it light or dark. */
	if ((no_colour && no_colour[0]) || !has_colors() || start_color() != OK ||
	    use_default_colors() != OK)
		return;
	for (short style = 0; style < (short)N_STYLES; style++)
		if (colours[style] && init_pair(style, colours[style], -1) == OK)
			attributes[style] |= (attr_t)COLOR_PAIR(style);
}

static void
put(struct pen *pen, enum style style, const char *text, int width)
{
	attrset(CONTAINER_OF(pen, struct session, pen)->attributes[style]);
	mvaddstr(pen->row, pen->column, text);
}

static void
draw(struct session *session)
{
	session->pen = pen_new(COLS, LINES);
	session->pen.put = put;
	session->pen.fills_headings = true;
	session->view.message = session->saving.message;
	session->view.is_message_bad = session->saving.has_failed;
	erase();
	top_page_draw(&session->view, &session->pen);
	refresh();
	session->needs_drawing = false;
}

static void
redraw_all(struct session *session)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
	session->needs_drawing = true;
}

static bool
is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

static int
show(struct session *session)
{
	if (!session->screen) {
		session->screen = newterm(NULL, stdout, stdin);
		if (!session->screen)
			return -ENOTTY;
		cbreak();
		noecho();
		nodelay(stdscr, TRUE);
		keypad(stdscr, TRUE);
		leaveok(stdscr, TRUE);
		typeahead(-1);
		set_escdelay(ESCAPE_DELAY_MS);
		curs_set(0);
		choose_attributes(session->attributes);
	}
	reset_prog_mode();
	redraw_all(session);
	session->is_shown = true;
	return 0;
}

static void
hide(struct session *session)
{
	if (session->is_shown)
		endwin();
	session->is_shown = false;
}

/* ncurses's own handler would take the terminal back in the background, where `kill %1` wakes us.
 */
static void
suspend(struct session *session)
{
	struct sigaction ours;

	hide(session);
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &ours, NULL);
}

static void
dismiss(struct session *session)
{
	session->view.selected_id = 0;
	if (session->saving.client.channel.fd < 0)
		session->saving.message[0] = '\0';
}

static void
obey(struct session *session, int key)
{
	const Control__Top *top = session->link->model.top;
	int page = MAX(session->view.n_rows_shown, 1);

	if (key == 'q' || key == 'Q')
		session->is_over = true;
	else if (key == 's' || key == 'S')
		top_saving_start(&session->saving, session->link->client.directory,
				 top ? top->session : NULL);
	else if (key == KEY_DOWN || key == 'j')
		top_view_move(&session->view, 1);
	else if (key == KEY_UP || key == 'k')
		top_view_move(&session->view, -1);
	else if (key == KEY_NPAGE || key == KEY_PPAGE)
		top_view_move(&session->view, key == KEY_NPAGE ? page : -page);
	else if (key == KEY_END || key == KEY_HOME)
		top_view_move(&session->view, key == KEY_END ? INT16_MAX : -INT16_MAX);
	else if (key == KEY_ESCAPE)
		dismiss(session);
	else if (key == KEY_CONTROL_L)
		redraw_all(session);
	session->needs_drawing = true;
}

static void
wait_and_serve(struct session *session)
{
	struct pollfd fds[] = {
		{ session->is_shown && session->view.has_keys ? STDIN_FILENO : -1, POLLIN, 0 },
		{ STDOUT_FILENO, 0, 0 },
		{ session->link->client.channel.fd, POLLIN, 0 },
		{ session->saving.client.channel.fd, POLLIN, 0 },
	};
	uint64_t look_ns = session->is_shown ? UINT64_MAX : monotonic_ns() + BACKGROUND_LOOK_NS;

	top_wait(fds, ARRAY_SIZE(fds), MIN(session->link->due_ns, look_ns));
	/* Under nohup, no signal says that the terminal is gone. */
	if ((fds[0].revents | fds[1].revents) & ~POLLIN)
		session->is_over = true;
	for (int key; !session->is_over && fds[0].revents && (key = getch()) != ERR;)
		obey(session, key);
	session->needs_drawing |= top_link_serve(session->link);
	/* The next connection gives the same ids to other surfaces. */
	if (!session->link->model.top)
		session->view.selected_id = 0;
	session->needs_drawing |= top_saving_serve(&session->saving);
}

static int
run(struct session *session, uint64_t count)
{
	while (!session->is_over && !top_is_asked_to_end() && session->link->n_intervals < count) {
		if (top_signal_take(SIGTSTP)) {
			suspend(session);
			continue;
		}
		/* SIGSTOP gave no chance to hand the terminal back, and the shell has taken it. */
		if (top_signal_take(SIGCONT))
			session->is_shown = false;
		if (!session->is_shown && !is_in_background() && show(session) < 0)
			return -ENOTTY;
		if (top_signal_take(SIGWINCH) && session->is_shown)
			redraw_all(session);
		if (session->is_shown && session->needs_drawing)
			draw(session);
		wait_and_serve(session);
	}
	return 0;
}

int
top_screen_run(struct top_link *link, uint64_t count)
{
	struct session session = { .link = link,
				   .saving = TOP_SAVING_INIT,
				   .view = { .model = &link->model,
					     .interval_ns = link->interval_ns,
					     .has_keys = isatty(STDIN_FILENO) } };
	int r;

	/* First, or ncurses would install handlers of its own. */
	top_signals_catch(true);
	r = run(&session, count);
	if (!is_in_background())
		hide(&session);
	if (session.screen)
		delscreen(session.screen);
	top_signals_release();
	if (r < 0)
		log_error("cannot set up the terminal: pipe this through cat, or use --json");
	/* The screen has vanished, and with it all that was asked for. */
	if (link->n_intervals >= count)
		top_print_page(link, stdout);
	return top_saving_finish(&session.saving) < 0 || r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
