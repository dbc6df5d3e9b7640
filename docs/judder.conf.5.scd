judder.conf(5)

# NAME

judder.conf - the sessions that judderd records

# SYNOPSIS

_/etc/judder/judder.conf_++
_/etc/judder/judder.conf.d/\*.conf_

# DESCRIPTION

*judderd*(8) reads _judder.conf_, then the files in _judder.conf.d_ whose names
end in _.conf_, in byte order of their names. With *--config* _FILE_ it reads
_FILE_ and _FILE.d_ instead (_/etc_ stands for the build's *--sysconfdir*).
A section may appear many times, and a later value
replaces an earlier one. If no file names a session, there is one, *default*.

*judderd --check-config* prints the sessions, or the errors with their files
and lines. An unknown section, an unknown key and a bad value are errors, and
keep judderd from starting.

# SYNTAX

Files are UTF-8. A line is a *[section]* header, _key_ *=* _value_, or a
comment, and is at most 4096 bytes. A comment starts with *#* or *;*, at the
start of a line or after a space. Values take no quotes and end with their line.

Spaces around words, the kind of line ending and a byte order mark do not
matter. Nor does letter case, except in categories; a session keeps the first
spelling of its name.

A size is a number with *K*, *M*, *G* or *T* (also *KB* or *KiB*; all are
powers of 1024), or bytes. A duration is a number with *ns*, *us*, *ms*, *s*,
*m*, *h* or *d*, or seconds. Both may have a decimal point.

# [daemon]

*continuous* = _pattern_,...
	The surfaces that never rest, by name or shell pattern; *\** is all. A pause
	between their frames is then a slow frame, and not idle time. Every trace
	carries the list, and *judder report* follows it. Default: none.

# [session NAME]

Starts a session, even with no keys. _NAME_ is 1 to 63 letters, digits, *\_*,
*-* or *.*, and does not start with *-* or *.*. There can be 32 sessions.

*buffer* = _size_
	The memory that holds the most recent events, 64K to 2G. Default: 8M.

*categories* = _pattern_,...
	The categories to record, as shell patterns. One with a leading *-*
	excludes, and always wins; a list of exclusions alone starts from *\**.
	Categories that start with *debug.* match only patterns that start so too.
	Frames are recorded unless *-frame* is given. Default: *\**.

*sources* = _source_,...
	What judderd measures by itself: *vblank* (each output's vsyncs), *fdinfo*
	(each process's GPU time and memory), *sysfs* (each GPU's load, clocks,
	memory, temperature, power and throttling), *nvml* (both of those for
	NVIDIA's driver), *tracefs* (the kernel's GPU jobs and fence waits), *all*
	or *none*. Default: *all*.

*sample_period* = _duration_
	How often the session gets GPU counters, from 1ms to 1h. A sensor that is
	slow, or that measures less often, is read less often. Default: *100ms*.

# RESERVED SETTINGS

These are checked, but this version does not act on them, and warns of that.

- *[daemon]*: *disk_budget* (a size).
- *[session* _NAME_*]*: *snapshot_every* (a duration).
- *[trigger* _NAME_*]*: *session* (a session's name), *when* (any text), and
  *before*, *after* and *cooldown* (durations).

# EXAMPLE

```
[session default]
buffer = 16M
categories = *,-noisy

[session frames]
buffer = 2M
categories = frame
sources = vblank
```

# SEE ALSO

*judder*(1), *judderd*(8)
