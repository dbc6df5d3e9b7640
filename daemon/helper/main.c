#include <pwd.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#ifdef WITH_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

#include "base/cleanup.h"
#include "base/log.h"
#include "base/options.h"
#include "daemon/helper/privileges.h"
#include "daemon/helper/protocol.h"
#include "daemon/helper/server.h"
#include "ipc/sockets.h"

#define CLIENT_DEFAULT "judder"
#define USER_DEFAULT "judder-helper"
#define BACKLOG 16

static const char usage[] =
	"Usage: judder-helper [--for USER] [--user USER]\n"
	"\n"
	"Gives judderd other users' GPU usage and the kernel's events. Started by root:\n"
	"\n"
	"  --for USER    only this user may connect (default " CLIENT_DEFAULT ")\n"
	"  --user USER   run as this user, with two capabilities (default " USER_DEFAULT ")\n"
	"  --help, --version\n"
	"\n"
	"The socket is $" HELPER_SOCKET_VARIABLE " (default " HELPER_SOCKET_DEFAULT ").\n";

struct account {
	const char *option, *name;
	uid_t uid;
	gid_t gid;
};

static bool
look_up(struct account *account)
{
	const struct passwd *entry = getpwnam(account->name);

	if (!entry) {
		log_error("there is no user '%s'; run 'useradd --system %s', or name one with %s",
			  account->name, account->name, account->option);
		return false;
	}
	account->uid = entry->pw_uid;
	account->gid = entry->pw_gid;
	return true;
}

/* A descriptor, or -1. */
static int
passed_socket(void)
{
#ifdef WITH_SYSTEMD
	if (sd_listen_fds(0) == 1)
		return SD_LISTEN_FDS_START;
#endif
	return -1;
}

static int
make_socket(const struct sockaddr_un *address, uid_t owner)
{
	autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const char *path = address->sun_path;
	struct stat old;
	mode_t mask;
	int r;

	if (fd < 0)
		return -errno;
	if (lstat(path, &old) == 0 && S_ISSOCK(old.st_mode) && !socket_is_in_use(address))
		unlink(path);
	mask = umask(0177);
	r = bind(fd, (const struct sockaddr *)address, sizeof(*address));
	umask(mask);
	if (r < 0 || lchown(path, owner, (gid_t)-1) < 0 || listen(fd, BACKLOG) < 0)
		return -errno;
	return steal_fd(&fd);
}

static int
listen_at(const char *path, uid_t owner)
{
	struct sockaddr_un address;
	int r = socket_address_of(path, &address) ?: make_socket(&address, owner);

	if (r == -EADDRINUSE)
		log_error("%s is in use; stop the other helper, or set " HELPER_SOCKET_VARIABLE,
			  path);
	else if (r < 0)
		log_error("cannot listen on %s: %s; start as root, or set " HELPER_SOCKET_VARIABLE,
			  path, strerror(-r));
	return r;
}

static int
drop_and_serve(int listener, bool is_activated, const struct account *user)
{
	int r = geteuid() == 0 ? privileges_drop(user->uid, user->gid) : 0;

	if (r < 0) {
		log_error("cannot become %s: %s; that takes CAP_SETUID and CAP_SETGID", user->name,
			  strerror(-r));
		return EXIT_FAILURE;
	}
	r = helper_serve(listener, is_activated);
	if (r < 0)
		log_error("cannot serve: %s", strerror(-r));
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int
run(struct account *client, struct account *user)
{
	const char *variable = secure_getenv(HELPER_SOCKET_VARIABLE);
	const char *path = variable && variable[0] ? variable : HELPER_SOCKET_DEFAULT;
	autoclose int listener = passed_socket();
	int status;

	if (geteuid() == 0 && (!look_up(user) || (listener < 0 && !look_up(client))))
		return EXIT_FAILURE;
	if (listener >= 0)
		return drop_and_serve(listener, true, user);
	listener = listen_at(path, client->uid);
	if (listener < 0)
		return EXIT_FAILURE;
	status = drop_and_serve(listener, false, user);
	unlink(path);
	return status;
}

int
main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "for", required_argument, NULL, 'f' },
		{ "user", required_argument, NULL, 'u' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	struct account client = { "--for", CLIENT_DEFAULT, .uid = geteuid() };
	struct account user = { "--user", USER_DEFAULT, .uid = geteuid() };
	int option;

	options_set_program("judder-helper");
	while ((option = options_next(argc, argv, "", options, usage)) != -1) {
		if (option == 'V')
			options_print_version();
		if (geteuid() != 0)
			usage_error("only root can use --for and --user");
		(option == 'f' ? &client : &user)->name = optarg;
	}
	options_end(argc, argv);
	return run(&client, &user);
}
