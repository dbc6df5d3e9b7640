judder.conf(5)

# NAME

judder.conf - what judderd records, and when it saves it

# SYNOPSIS

_/etc/judder/judder.conf_++
_/etc/judder/judder.conf.d/\*.conf_

# DESCRIPTION

*judderd*(8) reads _judder.conf_, then the files in _judder.conf.d_ whose names
end in _.conf_, in byte order of their names. With *--config* _FILE_ it reads
_FILE_ and _FILE.d_ instead (_/etc_ stands for the build's *--sysconfdir*).
A section may appear many times, and a later value
replaces an earlier one. If no file names a session, there is one, *default*.

*judderd --check-config* prints the sessions, triggers and budgets, or the
errors with their files and lines. An unknown section, an unknown key and a bad
value are errors. They keep judderd from starting, and on a reload leave it with
the old config.

# SYNTAX

Files are UTF-8. A line is a *[section]* header, _key_ *=* _value_, or a
comment, and is at most 4096 bytes. A comment starts with *#* or *;*, at the
start of a line or after a space. Values end with their line, and take no quotes
except around a name in a condition.

Spaces around words, the kind of line ending and a byte order mark do not
matter. Nor does letter case, except in categories and other patterns; a session
or trigger keeps the first spelling of its name.

A size is a number with *K*, *M*, *G* or *T* (also *KB* or *KiB*; all are
powers of 1024), or bytes. A duration is a number with *ns*, *us*, *ms*, *s*,
*m*, *h* or *d*, or seconds. Both may have a decimal point.

# [daemon]

*continuous* = _pattern_,...
	The surfaces that never rest, by name or shell pattern; *\** is all. A pause
	between their frames is then a slow frame, and not idle time. Every trace
	carries the list, and *judder report* follows it. Default: none.

*disk_budget* = _size_
	What the saved snapshots may take together. _storage.md_ says which make
	room. 0 is no limit. Default: 200M.

*min_free_space* = _size_
	What snapshots leave free on their filesystem. Default: 100M.

*daily_write_budget* = _size_
	What judderd may write in a day, to spare the flash. With 0, it saves only
	the snapshots that a person asks for. No one user's apps get the last
	quarter. Default: 100M.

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

*idle_period* = _duration_
	The same once nothing has rendered and no GPU has worked for 3 s, from 1s to
	1h. It is also how late a trigger may then see a counter, or an event outside
	a frame. With 0, judderd is never idle. Default: *10s*, or 0 if
	*sample_period* is set.

*snapshot_every* = _duration_
	How often to save what has happened since the last such snapshot, from 1s to
	365d. It is skipped if no app wrote an event and no GPU worked. Default: 0,
	which is never.

# [trigger NAME]

Saves a snapshot when its condition holds, or when *judder_trigger*(), *judder
trigger* or D-Bus calls its name. _NAME_ is 1 to 63 bytes. There can be 64
triggers. Two more exist even without a section, and take no *when*:

- *[trigger \*]* is for all names that no trigger has. They share its cooldown
  and its cap.
- *[trigger SIGUSR1]* is for that signal. It saves every session, and its
  *cooldown* is 0 by default.

*session* = _name_
	The session to watch and to save. Default: *default*, or else the first.

*when* = _condition_
	See *CONDITIONS*. Default: *never*, so that it fires only by name.

*app* = _pattern_,...
	The apps that can fire it, by program name or shell pattern. Default: all.

*surface* = _pattern_,...
	The same for surfaces, in conditions on frames. Default: all.

*causes* = _pattern_,...
	Only misses with these causes count: *app_cpu*, *app_blocked*,
	*cpu_contention*, *gpu*, *gpu_contention*, *gpu_throttled*, *compositor* or
	*unknown*. A pattern that matches none is an error. It applies to conditions
	on frames other than *unfinished_frame*, which then fire about 0.3 s later.
	Default: any frame.

*before* = _duration_
	How far the snapshot reaches back from where the trouble began, if the
	session's *buffer* holds that much. Default: 10s.

*after* = _duration_
	How long to go on recording first. Firings in that time join the incident,
	and a worse one extends it, up to three times this. Default: 2s.

*cooldown* = _duration_
	From one incident's start until the next may start. Default: 5m.

*max_per_day* = _count_
	The most snapshots in any 24 hours, up to 100000; 0 allows none. Default: 24.
	When one user's apps have used up this or the cooldown, each other user's
	still get one snapshot a day.

A duration over 365d counts as 365d, with a warning. Cooldowns and caps survive
restarts.

# [telemetry]

The running totals that *judder telemetry* prints. _telemetry.md_ lists them.

*enabled* = *yes*|*no*
	Default: yes.

*label* = _name_=_value_
	A label for every series, such as *release=1.5*. Repeat the key for each, up
	to 16. A later line replaces one of the same name, and an empty value removes
	it. A name is a letter and then letters, digits or underscores, and none that
	the metrics use themselves. A reload that changes a label starts the totals at
	0 again.

*max_series* = _count_
	The most series for apps' frames, from 100 to 50000. Further frames are
	counted together. Default: 5000.

# CONDITIONS

*>* may be *>=*, and *<* may be *<=*. A _limit_ is a duration with its unit. A
_period_ is a duration from 1ms to 1h.

_length_ *>* _limit_
	One frame's *frame_time*, *cpu_time*, *gpu_time*, *unaccounted*,
	*submit_to_gpu_finish*, *display_latency*, *target_to_display*,
	*submit_to_latch* or *latch_to_display*, as in *judder report*. Idle time and
	suspend are no frame time.

*missed_frames >* _count_ [*in* _period_]
	A surface's late and dropped frames within the period, 1s by default. It fires
	at each miss that makes so many. The count is at most 1000. _triggers.md_ says
	which misses do not count.

*fps <* _rate_ [*for* _period_]
	A surface's rate over its last _period_ of frame times, 1s by default. It fires
	at each frame. Idle gaps are cut out, and one longer than the period starts it
	anew.

*unfinished_frame >* _limit_
	A frame has begun, and after that long is not submitted or still in its swap,
	while no later one was submitted. It fires once for the frame.

*span* _pattern_ *>* _limit_
	A thread's span whose name matches the shell pattern has ended, and took that
	long.

*counter* _pattern_ *>*|*<* _number_ [*for* _period_]
	A counter stayed past the number for the period, without a break or a gap; by
	default in one sample. It fires once each time. The shell pattern matches its
	name with or without the ending " (_DEVICE_)". The number may have a *%*, or be
	a size such as 512M.

*throttled* [*for* _period_]
	The same, for the counter *GPU throttled*.

*producer_died*
	A traced process ended without running its exit handlers, as in a crash or a
	kill.

A _pattern_ needs quotes only if it holds *<*, *>* or *=*.

# EXAMPLE

```
[session default]
buffer = 16M
categories = *,-noisy

[session frames]
buffer = 2M
categories = frame
sources = vblank
snapshot_every = 1h

[trigger slow-map]
when = fps < 24 for 3s
app = navigator

[trigger hot]
when = counter "GPU*temperature" > 90 for 10s
cooldown = 1h
```

# SEE ALSO

*judder*(1), *judderd*(8)
