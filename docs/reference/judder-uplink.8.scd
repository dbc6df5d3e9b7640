judder-uplink(8)

# NAME

judder-uplink - send judderd's metrics and snapshots to a fleet's servers

# SYNOPSIS

*judder-uplink* [*--config* _FILE_] [*--state-dir* _DIR_] [*--check-config*]

# DESCRIPTION

*judderd*(8) has no network. *judder-uplink* is a separate, unprivileged service
that can do three things, each off until *judder-uplink.conf*(5) turns it on:

- serve the metrics of *judder telemetry* at _/metrics_, for Prometheus to
  scrape;
- push them by Prometheus's remote write, through a spool on disk that outlasts
  outages and restarts;
- upload saved snapshots by HTTP PUT, plain or signed for S3.

With nothing turned on, it says so and exits. Otherwise it stays in the
foreground and logs to standard error. judderd never waits for it, and either
may start first. *judder status* shows its backlog and its last error.

In judder's documentation, _fleet.md_ has the servers' set-up and lists what
leaves the device, and _uplink.md_ says what happens when things fail.

# OPTIONS

*--config* _FILE_
	Read _FILE_ and _FILE.d/\*.conf_. Default: _/etc/judder/uplink.conf_.

*--state-dir* _DIR_
	Keep the spool and the record of uploads here. One uplink at a time can
	use it. Default: _/var/lib/judder-uplink_.

*--check-config*
	Print the settings in force, or the errors with their files and lines,
	and exit. No server is asked, and no secret is read.

*--help*, *--version*
	Print that, and exit.

# SIGNALS

*SIGTERM* and *SIGINT* make it put a last reading in the spool, and stop. There
is no reload: restart it.

# ENVIRONMENT

*JUDDER_RUNTIME_DIR*
	Where judderd's sockets are. Default: _/run/judder_.

*CREDENTIALS_DIRECTORY*
	Where systemd has put the files of *LoadCredential=*.

*https_proxy*, *http_proxy*, *no_proxy*
	As for *curl*(1).

# FILES

_/var/lib/judder-uplink/spool/_
	Readings that wait to be pushed.

_/var/lib/judder-uplink/upload/_
	Which snapshots have gone, and the day's bytes.

_/var/lib/judder-uplink/instance_
	The device's name, if it had to be made up.

# EXIT STATUS

0 after a requested stop or with nothing to do, 1 for a failure, and 2 for bad
usage. A server's failure does not end it.

# SEE ALSO

*judder-uplink.conf*(5), *judderd*(8), *judder*(1), *systemd.exec*(5)
