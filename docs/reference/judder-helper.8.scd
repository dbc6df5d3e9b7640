judder-helper(8)

# NAME

judder-helper - other users' GPU usage and kernel events, for judderd

# SYNOPSIS

*judder-helper* [*--for* _USER_] [*--user* _USER_]

# DESCRIPTION

*judderd*(8) holds no capability, so by itself it sees neither other users' GPU
clients nor tracefs. *judder-helper* runs the sources *fdinfo* and *tracefs* for
it, while some session wants them, and sends it what they measure. It takes no
path, pid or text from judderd, and has no contact with apps or with
*judder*(1).

It is optional. judderd uses it whenever it answers, and otherwise reads with
its own rights. *judder status* says which.

Under systemd, _judder-helper.socket_ starts it, and it exits within 30 s of its
last use. Mask that unit to do without it. Elsewhere, start it as root, before
or after judderd. It makes its socket, becomes another user, and keeps only
*CAP_SYS_PTRACE* and *CAP_DAC_OVERRIDE*. It stays in the foreground and logs to
standard error.

# OPTIONS

The first two are for root only.

*--for* _USER_
	The user that judderd runs as, who alone may open the socket. Default:
	_judder_.

*--user* _USER_
	The user to become. Default: _judder-helper_.

*--help*, *--version*
	Print that, and exit.

# SIGNALS

*SIGTERM* and *SIGINT* stop it.

# ENVIRONMENT

*JUDDER_HELPER_SOCKET*
	The socket to make. Default: _/run/judder-helper.sock_. judderd needs the
	same value.

*JUDDER_GPU_ROOT*
	As in *judderd*(8).

# EXIT STATUS

0 after a requested stop or for lack of use, 1 for a failure, and 2 for bad
usage.

# SEE ALSO

*judderd*(8), *judder*(1), *judder.conf*(5), *capabilities*(7)
