judder-uplink.conf(5)

# NAME

judder-uplink.conf - what leaves the device, and for where

# SYNOPSIS

_/etc/judder/uplink.conf_++
_/etc/judder/uplink.conf.d/\*.conf_

# DESCRIPTION

*judder-uplink*(8) reads these at its start. Their order, their syntax, and
sizes and durations are as in *judder.conf*(5). An unknown section, an unknown
key and a bad value are errors, which *judder-uplink --check-config* lists.

No secret belongs in them. Labels such as the release are set in *[telemetry]*
of *judder.conf*(5).

# [device]

*instance* = *auto* | _name_
	The device's name: the label _instance_, and the folder of its uploads. No
	two devices may share one. *auto* is 16 hex digits of a keyed hash of
	*machine-id*(5), or random ones if there is none. Default: auto.

*job* = _name_
	The label _job_ of what is pushed. Default: judder.

Both are up to 127 bytes of printable UTF-8, without double quotes.

# [metrics]

The header alone turns on _/metrics_. It has no TLS and no authentication.

*listen* = _address_:_port_ | *off*
	A numeric address, such as *0.0.0.0:9977* or *[::]:9977*. Default:
	127.0.0.1:9977.

*timeout* = _duration_
	How long a client has to send its request, and again to take the reply.
	From 100ms to 1h. Default: 5s.

# [remote_write]

This takes the keys of *CONNECTIONS*, and is off without a *url*.

*interval* = _duration_
	The time between readings, from 100ms to 1h. Default: 1m.

*send_every* = _duration_
	The time between requests, and the longest back-off, from 100ms to 1h. A
	request holds at most 60 readings, and fewer if they are large. Beyond
	5m, Prometheus's instant queries miss the device for part of the time.
	Default: 4m.

*spool_size* = _size_
	What readings may take on disk before the oldest are dropped, from 64K to
	256M. Default: 32M.

*clock* = *server* | *device*
	Whose time readings get when the two differ by over 30 s. Default: server.

# [upload]

This takes the keys of *CONNECTIONS*, and is off without a *url*. A snapshot
holds whatever apps trace. The service needs the group _judder_ to read one.

*daily_budget* = _size_
	What may be sent in any 24 hours; at least 32K. Default: 20M.

*kinds* = _kind_,...
	Any of *triggered*, *recovered*, *manual* and *periodic*. Those saved before
	an upgrade are *manual*. Default: the first two.

*earlier* = *yes* | *no*
	Whether snapshots from before the opt-in go too. Default: no.

*check_every* = _duration_
	How often judderd is asked for new ones, from 100ms to 1h. Default: 1m.

*s3_region* = _name_++
*s3_access_key_file* = _file_++
*s3_secret_key_file* = _file_
	Together, these sign requests for S3.

*s3_session_token_file* = _file_
	For S3's temporary keys.

# CONNECTIONS

A _file_ is an absolute path, or the name of one of the service's
*LoadCredential=*. An empty value takes a key back.

*url* = _url_ | *off*
	With *https://* or *http://*, and without a user or a password. Redirects
	are not followed.

*ca_file* = _file_
	PEM certificates to trust in place of the system's. Verification cannot be
	switched off.

*certificate_file* = _file_++
*key_file* = _file_
	A client certificate, as PEM without a passphrase. The first may hold both.

*token_file* = _file_
	A bearer token.

*username* = _name_++
*password_file* = _file_
	Basic authentication.

*header* = _name_: _value_
	A further header, such as a tenant's id; up to 8 times. Not for secrets.

*timeout* = _duration_
	How long a request may make no progress, from 100ms to 1h. Default: 30s.

# EXAMPLE

```
[remote_write]
url = https://metrics.example.com/api/v1/write
token_file = metrics-token
header = X-Scope-OrgID: kiosks
```

# SEE ALSO

*judder-uplink*(8), *judder.conf*(5), *systemd.exec*(5)
