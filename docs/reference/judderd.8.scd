judderd(8)

# NAME

judderd - the flight recorder for graphics

# SYNOPSIS

*judderd* [*--config* _FILE_] [*--state-dir* _DIR_] [*--check-config*]

# DESCRIPTION

*judderd* keeps the last stretch of what apps, the GPU and the display did. It
collects the events of programs that use libjudder, the GL shim or the Vulkan
layer. It measures vblanks, GPU counters and kernel events itself, and stores it
all in a ring of fixed size for each session. *judder*(1) starts and stops
sessions, and saves a ring as a Perfetto trace.

It stays in the foreground and logs to standard error, or with fields to the
journal if that is where standard error leads. Under systemd it takes its sockets
from _judderd.socket_, reports when it is ready and feeds the watchdog. Apps may
start before it, and join when it appears. On a machine with no GPU it says so
once and records the rest.

*judder record* needs no running judderd: it starts a private one if it must.

# OPTIONS

*--config* _FILE_
	Read _FILE_, which must exist, and _FILE.d/\*.conf_. See *judder.conf*(5).

*--state-dir* _DIR_
	Save snapshots in _DIR/snapshots_. Default: _/var/lib/judder_.

*--check-config*
	Print the sessions, triggers and budgets that the config gives, or its errors,
	and exit.

*--help*, *--version*
	Print that, and exit.

# ACCESS

Any local user's programs may send events, within limits for each user. Only
root, the user that judderd runs as and the group *judder* may control it and
take snapshots.

The same holds on the system bus, where judderd is *org.judder.Recorder1*; see
_dbus.md_ in its documentation. It needs no bus, and joins one that appears.

# SIGNALS

*SIGTERM* and *SIGINT* stop it. It first saves the incidents that are under way;
the rest of what the rings hold is not saved. A client's snapshot gets 5 s to end.

*SIGUSR1* saves a snapshot of every session, by the rules of *[trigger SIGUSR1]*
in *judder.conf*(5).

*SIGHUP* reads the config again, whole or not at all. If judderd is killed, the
next one saves what each ring held. _service.md_ has the details of both.

# ENVIRONMENT

*JUDDER_RUNTIME_DIR*
	Where the sockets and rings are. Default: _/run/judder_. Apps and
	*judder*(1) need the same value. One judderd at a time can use a directory.

*JUDDER_HELPER_SOCKET*
	Where *judder-helper*(8) listens; if empty, none is used. Default:
	_/run/judder-helper.sock_, but none with another runtime directory or with
	*JUDDER_GPU_ROOT*.

*DBUS_SYSTEM_BUS_ADDRESS*
	The system bus, as *unix:path=*_FILE_; if empty, none is used. Default:
	_/run/dbus/system_bus_socket_.

*JUDDER_GPU_ROOT*
	A directory whose _proc_ and _sys_ are read instead of the machine's, for
	testing without a GPU. The *vblank* source ignores it.

# FILES

_/etc/judder/judder.conf_, _/etc/judder/judder.conf.d/\*.conf_
	The config, which need not exist. _/etc_ stands for the build's
	*--sysconfdir*; *--help* prints the path.

_/run/judder/producer.sock_, _/run/judder/control.sock_, _/run/judder/uplink.sock_
	The sockets for apps, for *judder*(1) and for *judder-uplink*(8).

_/run/judder/rings/_
	A file for each session's ring, and for each that is yet to be recovered.

_/var/lib/judder/snapshots/\*.pftrace_
	Snapshots that were taken without *-o*. Rename one to keep it from eviction.

_/var/lib/judder/state_
	Cooldowns, counts and the day's writes. Without it they start afresh.

# EXIT STATUS

0 after a requested stop or a good check, 1 for a bad config or another failure,
and 2 for bad usage.

# SEE ALSO

*judder*(1), *judder.conf*(5), *judder-helper*(8), *judder-uplink*(8)
