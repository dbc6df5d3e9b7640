judder(1)

# NAME

judder - record and measure what apps, the GPU and the display do

# SYNOPSIS

*judder record* [*-o* _FILE_] [*--duration* _TIME_] [_SESSION-OPTION_...] [*--* _COMMAND_...]

*judder run* [*-q*] [*--*] _COMMAND_...

*judder run --print-environment*

*judder start* _NAME_ [_SESSION-OPTION_...]

*judder stop* _NAME_ [*-o* _FILE_]

*judder snapshot* [_NAME_] [*-o* _FILE_] [*--last* _TIME_] [*--note* _TEXT_] [*--json*]

*judder incidents* [*--since* _TIME_] [*--json*]

*judder trigger* _NAME_ [*--json*]

*judder status* [*--json*]

*judder telemetry* [*-o* _FILE_ [*--start-at-zero*]] [*--openmetrics* | *--json*]

*judder top* [*--interval* _TIME_] [*--count* _N_] [*--json*]

*judder gpu* [*--json*] [*--capture* _DIR_ | *--replay* _DIR_]

*judder doctor* [*--json*]

*judder report* _FILE_ [*--format* _FORMAT_] [*-o* _FILE_] [_REPORT-OPTION_...]

*judder compare* _OLD_ _NEW_ [*--fail-on* _RULE_]... [*--json*] [*-o* _FILE_] [_REPORT-OPTION_...]

*judder convert* _FILE_... *-o* _OUT_ [_OPTION_...]

*judder bench* [_WORKLOAD_...] [_OPTION_...]

*judder help* [_SUBCOMMAND_] | *--version*

# DESCRIPTION

*judder* controls *judderd*(8), which collects events from apps, the GPU and the
display into _sessions_. A session is a ring that keeps the most recent events.
Traces are in Perfetto's format, and open at https://ui.perfetto.dev.

*record* needs no privilege and no running daemon. *start*, *stop*, *snapshot*,
*trigger*, *incidents*, *status*, *telemetry* and *top* are for root, the daemon's
user and the group *judder*.

Results go to standard output, and messages to standard error. Every subcommand
takes *--help*. A _TIME_ is written like *250ms*, *5s*, *10m* or *1h*, and a
_SIZE_ like *512K*, *16M* or *1G*.

# COMMANDS

## record

Records the whole run of _COMMAND_, however long. Without _COMMAND_, records the
running apps until *--duration* ends or a signal such as Ctrl-C arrives.

It ends by printing a summary, and the verdict that *report* starts with, on
standard error. The verdict is left to *report* for a file over 256 MiB, or a
stream over 32 MiB. If the trace has no frames, it says why; see *NO FRAMES*.

It uses the running daemon if it may control that, and the trace then holds
every app that the daemon sees. Otherwise it starts a private daemon, which only
_COMMAND_ can join and which ends with it.

*-o*, *--output* _FILE_
	Where the trace goes; see *OUTPUT FILES*. The default is
	*judder-*_DATE_*-*_TIME_*.pftrace* in the current directory, with a number
	added if that name is taken. With *-*, the trace streams to standard output
	as it is recorded, and _COMMAND_ prints to standard error instead.

*--duration* _TIME_
	Stop after this long. _COMMAND_ and every process that it has started are
	sent SIGTERM, then SIGKILL after 2 s, and the exit status is 0. The trace
	goes on until they have ended.

If the daemon dies or stops responding, what has arrived is kept as
_NAME_*.incomplete.pftrace*. That is a valid trace without the closing account.
After that, or a failed write, _COMMAND_ runs on unrecorded and the exit status
is 1. Only when the reader of a pipe leaves is _COMMAND_ ended.

When the recording is over, *record* waits for a slow reader for as long as it
takes. A signal then makes it give up as soon as the transfer stands still.

## run

Runs _COMMAND_ so that its GL and Vulkan frames go into the running sessions.
With no daemon it warns, and the app joins when one starts.

For each surface that is recorded, in _COMMAND_ or a process that it starts, a
line on standard error says where its times come from:

```
judder: kmscube (pid 412): EGL; GPU time from timer queries; display time from page flips
```

The line comes half a second after those sources have settled, within 5 s, or at
exit, and again if they change. A window that replaces one of the same name gets
none. After 20 lines there is one a minute, and the rest are counted.

*run* also says when an app draws while no session records frames, and when that
ends. If nothing was drawn, it says why; see *NO FRAMES*.

*-q*, *--quiet*
	Print only errors.

*--print-environment*
	Run nothing, and print the *Environment=* lines that have the same effect in
	the *[Service]* section of a systemd unit. They replace what the unit gives
	those variables, so merge an *LD_PRELOAD* of its own by hand.

## start

Starts the session _NAME_: up to 63 letters, digits, '\_', '-' and '.'. Running
apps are being recorded by the time it returns.

## stop

Ends the session _NAME_ and discards what it holds.

*-o*, *--output* _FILE_
	Save the session first. If that fails, the session goes on.

## snapshot

Saves what a session holds, while it goes on recording. _NAME_ defaults to the
only session, or else to *default*. Without *-o*, the daemon saves the trace in
*snapshots/* in its state directory, and the path is printed.

*-o*, *--output* _FILE_
	Write the trace here, uncompressed and outside the daemon's budgets.

*--last* _TIME_
	Only the most recent stretch.

*--note* _TEXT_
	Label it with up to 255 bytes, which *incidents* and *report* show. The daemon
	keeps a snapshot with a note longer than one without.

*--json*
	Print the summary as JSON.

## incidents

Lists the snapshots that the daemon has saved, in the order of their saving: the
local time, the trigger, the app, the cause, the severity and the file. Below
them are what was seen, the evidence of the worst frame, and any note. In place
of a trigger there may be *(periodic)*, *(recovered)* or *(manual)*. _storage.md_
says which snapshots are kept.

*--since* _TIME_
	Only those of that long ago or less, even if the wall clock was set meanwhile.

*--json*
	Print them as JSON.

## trigger

Fires the trigger _NAME_, so that the daemon saves the time around this moment.
A name that *judder.conf*(5) lacks follows the rules of *[trigger \*]*. It
prints *started*, *joined* (an incident under way) or *suppressed*, and why. All
three are success, and it does not wait for the snapshot.

*--json*
	Print *trigger*, *configured*, *result* and *detail* as JSON. *why*
	repeats the last.

## status

Shows each session's history, ring, categories, sources, losses and producers,
each trigger's firings and snapshots, the state of each source and whether
*judder-helper*(8) runs it, the telemetry's labels and series, and what the
daemon costs. Its CPU share is the average since it started.

*--json*
	Print it as JSON.

## telemetry

Prints the daemon's running totals of frames, GPUs and incidents, in Prometheus's
text format. _telemetry.md_ lists them.

*-o*, *--output* _FILE_
	Replace _FILE_ in one step, as node_exporter needs. A new file is readable
	by all, whatever the umask.

*--start-at-zero*
	Write a series that is new since _FILE_ was last written with this option as
	0, and its count the next time, so that Prometheus sees the increase.

*--openmetrics*
	Print OpenMetrics, whose exemplars name the saved incidents.

*--json*
	Print them as JSON.

## top

Shows a live row for each surface, with its frame rate, its misses and the last
one's cause; and below, the outputs, the GPUs and their clients. _top.md_ defines
the columns and the JSON.

*s* saves a snapshot of *default*, or else of the first session that records
frames. Its path is shown, and printed again at the end. *Up*, *Down*, *j*, *k*,
*PgUp*, *PgDn*, *Home* and *End* select a surface, to see its last miss. *Esc*
selects none, and clears the message about a snapshot. *q* and Ctrl-C quit, once
a snapshot under way is saved. *NO_COLOR* switches colour off.

In a pipe, on a dumb terminal, or if built without ncurses, it prints a page of
text for each interval. It fails if the daemon is absent or refuses at the start.
If that hangs or goes away later, it says so and waits; after a restart the counts
begin again.

*--interval* _TIME_
	Between updates, from 100ms to 1h. The default is 1s.

*-n*, *--count* _N_
	End after _N_ intervals. The exit status is 1 if the daemon did not answer
	for the last.

*--json*
	Print a line of JSON for each interval.

## gpu

Shows each GPU and accelerator, its counters, and its clients with the busiest
first. It reads everything twice, half a second apart, with your rights and no
daemon. Other users' processes are hidden from all but root, and it says so.

Nothing is read that would wake a GPU, so one that is asleep shows no clients and
few counters. What cannot be measured is left out or _unknown_, and never 0. The
text leaves out a client's engines and regions that are at 0. A PCI device's
model comes from _pci.ids_, if that is installed.

A file that gives no answer in 2 s is unknown, with a warning. A source that has
not finished in 10 s is left out, and the exit status is 1. A machine without a
GPU is no failure.

*--json*
	Print it as JSON.

*--capture* _DIR_
	Also save all that was read in _DIR_, for a bug report; see *CAPTURES*. _DIR_
	must be new or empty, and a failure leaves it as it was.

*--replay* _DIR_
	Read a capture instead of this machine. It gives the numbers that the run
	which made it gave.

## doctor

Lists what works on this machine and, for what does not, the fix. It changes
nothing and wakes no GPU. It looks at:

- The installation: *judderd*, the GL shim and the Vulkan layer, where *record*
  looks for them, and the running daemon's config, or else the default one.
- The kernel's clocksource and scheduler statistics.
- Each source, with your rights. That is what *gpu* gets, and *record* if it
  starts a private daemon.
- The daemon: whether it runs, answers, has this version and lets you control it,
  and each source as it sees it. Its sessions get that, whatever your rights are.

Each finding has one of four states:

*ok*
	It works.

*absent*
	The hardware, the kernel or this build has none to give, or it is not in use.
	That no daemon runs is such a finding, since *record* needs none.

*fixable*
	More could be measured or done after the fix, most of which need root.

*broken*
	judder itself is at fault: a missing daemon, an invalid config, or a daemon that
	hangs or has another protocol. Or a source hung or crashed. Only these make
	the exit status 1.

*--json*
	Print it as JSON.

## report

Turns _FILE_ into frame metrics. It is a Perfetto or Chrome JSON trace, from
judder, Chromium, Scenic or another writer, or a PresentMon or MangoHud log. The
format is recognised by content; it may be gzipped, and *-* is standard input. A
file that is cut short gives what it holds, and a note. Missed frames do not
change the exit status; *compare* is for that.

*--format* *text*|*json*|*csv*|*html*|*fuchsiaperf*
	The default is text, unless the name after *-o* ends in _.json_, _.csv_,
	_.html_ or _.fuchsiaperf.json_. The text shows the largest rows of long tables,
	and JSON has all. CSV has a row per frame. HTML is one page with plots, which
	works offline; see _report-formats.md_. With CSV and fuchsiaperf, notes go to standard
	error.

*--json*
	The same as *--format json*.

*-o*, *--output* _FILE_
	Write the report here. It cannot be the input.

*--frame* _N_
	Explain only this frame, as text or JSON: its cause if it was missed, where
	its time went, and its metrics. It is shown for each surface that has it.

Missed frames are grouped by cause and app state, the costliest first.
_causes.md_ has the causes and their rules.

The verdict counts the frames that were shown or missed. Those that were
superseded, or of which the display told nothing, have lines of their own.

In the text, each bar of the sparkline is the longest frame of its stretch. The
lowest bar is the median or less, and the highest is the longest frame, or twice
the median if that is more. The metrics are defined in _metrics.md_ and
_other-traces.md_.

## compare

Shows how each metric changed from _OLD_ to _NEW_, with a 95% confidence
interval. Each side is anything that *report* reads, or a folder with such a file
for each run. _compare.md_ has the rules, the method and the JSON.

*--fail-on* _RULE_
	Exit with status 1 if a change is clearly past a threshold, or if either side
	lacks the metric, as in *'frame_time.p99>+10%'*, *'fps<-5%'* or
	*'frames_dropped>+3'*. It may be repeated.

*--format* *text*|*json*|*html*
	The default is text, unless the name after *-o* ends in _.json_ or _.html_.
	Here and in *report*, a name that promises what the command does not write, such
	as _.gz_, gets a warning.

*--json*
	The same as *--format json*.

*-o*, *--output* _FILE_
	Write the result here. It cannot be one of the runs.

The report options apply to every run. A saved report takes only *--surface*,
and is otherwise used as it was saved.

## convert

Converts between Perfetto traces and Chrome's JSON trace format, and merges
several files onto one timeline. A _FILE_ is recognised by its content, and may
be gzipped, or *-* for standard input. _converting.md_ has the rules.

*-o*, *--output* _OUT_
	Where the result goes, or *-* for standard output. It cannot be an input.

*--format* *json*|*perfetto*
	*pftrace* means *perfetto* too. The default is Perfetto if _OUT_ ends in *.pftrace* or
	*.perfetto-trace*, and JSON if it ends in *.json* or has no extension. Any
	other name needs this option, and *.gz* is refused.

*--counters-before*
	Draw other writers' counters over the interval before each sample.

## bench

Times drawing on the CPU and on the GPU, apart, with no display. A _WORKLOAD_ is
a built-in one's name, a GLSL fragment shader, a shared object, or a folder of
those; the default is all that are built in. _bench.md_ has the workloads, the
method and the JSON.

*--list*
	Only name the workloads.

*--match* _LIST_
	Only those whose names have one of these in them. *^* and *$* anchor one, and
	*~* before it excludes, as in *'^texture,~upload'*. It may be repeated. One that
	chooses nothing is an error.

*--device* _GPU_
	A node such as _/dev/dri/renderD128_, EGL's number for a device, or *software*.

*--platform* *device*|*surfaceless*|*gbm*
	Only this EGL platform, and not the first that works.

*--size* _WIDTH_*x*_HEIGHT_, *--msaa* _N_
	The target's size, and its samples per pixel. The defaults are 1280x720 and 0.

*--gpu-ms* _MS_
	Choose the loops that make a frame this long. The default is 5.

*--loops* _N_|*forever*
	This many a frame. *forever* draws the first workload until it is interrupted.

*--max-loops* _N_
	Never more than this. The default is 1000000.

*--frame-lag* _N_
	How many frames are in flight, and are discarded before a sample. The default
	is 5.

*--samples* _N_
	Each has a fresh process and context. The default is 10.

*--timeout* _TIME_
	Give up on a workload whose set-up or frame takes this long. The default is
	10s, or five times *--gpu-ms* if that is more.

*--no-fork*
	Keep to one process, as for a debugger. There is no timeout or progress line.

*--no-timing-thread*
	Finish each frame, and time CPU and GPU together.

*--write-png* _DIR_
	Save what each workload drew, as _NAME_*.png*.

*--json*
	Print results that *compare* and *report* read.

# SESSION OPTIONS

*--buffer* _SIZE_
	The size of the ring, from 64K to 2G. For *start* it sets how much history is
	kept (default 8M); for *record*, how far the output may fall behind before
	events are lost (default 64M).

*--categories* _LIST_
	Shell patterns, such as *'gfx,gpu.\*,-noisy'*, by the rules of *categories* in
	*judder.conf*(5). The default is *\**.

*--sources* _LIST_
	What the daemon itself measures: names from *judder status*, *none*, or *all*
	(the default).

*--sample-period* _TIME_
	How often GPU counters are sampled, from 1ms to 1h. The default is 100ms.
	Sessions share one reading, at the shortest period that any asks for. A slow
	sensor, or a GPU that could fall asleep, is read less often.

# REPORT OPTIONS

*--surface* _NAME_
	Only this surface (a name, a pid or _PID_*:*_NAME_), Scenic client or
	PresentMon swap chain. One that is not there is an error, which lists the
	choices.

*--from* _TIME_, *--to* _TIME_
	Only this stretch, counted from the input's start.

*--continuous*[*=*_LIST_]
	These surfaces, as shell patterns, or else all, never rest: a pause between
	their frames is a slow frame, and not idle time.

*--spans*
	List the spans of any trace. Those of Chromium, Scenic and other writers of
	JSON are otherwise left out.

# HOW COMMAND RUNS

*record* and *run* set *JUDDER_RUNTIME_DIR* for _COMMAND_, and add the GL shim
to *LD_PRELOAD*, before all but a sanitizer. For the Vulkan layer they set
*JUDDER_VULKAN*, and add judder's data folder to the end of *XDG_DATA_DIRS* if it
is not listed. _COMMAND_ keeps judder's terminal, process group, descriptors and
signal settings.

SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1 and SIGUSR2 are forwarded to it, except
those that the terminal has sent it already. If it ends because of one, the
processes that it leaves behind are ended as by *--duration*. If it ends by
itself, they are left alone. If judder is killed, _COMMAND_ is sent SIGTERM.

The shim, *judderd* and the runner of *bench* are looked for relative to *judder*
first, so an installed tree can be moved.

# NO FRAMES

judder looks at the file that _COMMAND_ names, through *PATH* and a script's *#!*
line. *run* warns of these before it starts, and both commands name them at the
end if no frame came:

A static program, or one of another word size or architecture
	The shim and the layer cannot be loaded into it. If it only launches the
	app, that still gives frames.

A setuid or setgid program, or one with file capabilities
	The loader ignores *LD_PRELOAD* if the program gains privileges or changes
	identity by it. It does not for its own owner or group, for root in the case
	of capabilities, or on a *nosuid* mount. If judder is installed in _/usr_ or
	_/usr/local_, the Vulkan layer is loaded all the same. Its frames then go only
	to the daemon in _/run/judder_, and *run* does not hear of them.

Otherwise no GL swap or Vulkan present was seen. The app may draw without them,
have ended too early, or have handed over to an instance that was running
already. A wrapper may have cleared the environment, as *sudo*(8) does, or started
one of the programs above. judder may have been built without the shim or the
layer, or *JUDDER_VULKAN_DISABLE* may be set, and then it says so.

Apps tell judder what they draw through an abstract socket, which
*JUDDER_ANNOUNCE* names. *run* does not hear an app in another network namespace,
or one that reports its own frames through libjudder. Their frames are recorded
all the same, and *judder status* lists the app.

# OUTPUT FILES

An output is opened before anything else is done, and appears whole or not at
all: an existing file is replaced only once the new one is on disk. Devices and
FIFOs are written in place. *-* is standard output. A binary trace is refused on
a terminal.

A large trace may take as long as it needs. judder gives up on the daemon only
after about 5 s without any sign of life.

# CAPTURES

A capture holds the kernel's version, the GPUs' files, and the pid, name and
usage of each process that has a GPU open. Of those that share a client, it also
holds _/proc/PID/stat_, and the one line of _maps_ that names the GPU. It holds
nothing of other processes, and no command line. It is plain files, and
*--replay* refuses one that has a link, a FIFO or a device. Fields have tabs
between them.

*t0*, *t1*, ...
	A directory for each round of reading, with the kernel's files in *proc/* and
	*sys/*. A file or a directory that was only listed is empty. Two rounds and
	their *proc/*_PID_*/fdinfo/*_FD_ are all that a replay needs.

*t*_N_*/time*
	When the round began, on the monotonic clock, such as *1500000000 ns*. If no
	round has one, they are 1 s apart.

*t*_N_*/reads*
	Each read: the source, the nanoseconds since *time*, the errno or 0, a copy's
	number or 0, and the path, which is *-* for the source's start. If a file
	changed within the round, what it said later is in *again/*_COPY_*/*.

*t*_N_*/nvml*
	What NVIDIA's library gave, as it has no files.

*about*
	The versions of the *format*, *judder* and the *kernel*, and whether *all*
	*processes* could be seen, or only *some*.

# JSON

Later versions may add fields. Times are in seconds, and sizes in bytes.

## status --json

*daemon*
	*version*, *pid*, *uptime_seconds*, *cpu_seconds* (used since it started),
	*resident_bytes*, *clock* (what producers read: "tsc" or "clock_gettime"),
	*producers* (how many are connected), *producers_rejected* (how many were cut
	off for a fault or a quota), *idle* (nothing renders, so counters are read
	only every *idle_period*).

*bus*
	*state* of the D-Bus interface ("serving", "connecting", "absent",
	"name_taken", "denied", "failed" or "off"), and *detail*.

*reload*
	*applied* and *failed* (how many, since the start), *error* (why the latest one
	failed, or null).

*telemetry*
	*enabled*, *records_frames* (some session does), *series* (those that count
	towards *max_series*), *max_series*, *overflow_frames* (those that found no
	room), and *labels*, an object.

*uplink*
	*state* of *judder-uplink*(8): "running", "stopped", "gone" (without a word),
	"silent" (its reports are overdue) or "absent". Unless absent, also *pid*,
	*seconds_since_report*, *instance*, *listen*, and the queues *remote_write* and
	*upload*. What is off is null.

*remote_write*, *upload*
	In batches or snapshots: *backlog*, *sent*, *refused* (by the server, for good),
	*dropped* (by the device) and *repeats* (turned down after an attempt that may
	have arrived). Also *backlog_bytes*, *sent_bytes*, *oldest_seconds*, *errors*,
	*failing* (nothing has worked since the last), *last_failure*, *note*,
	*seconds_since_failure* and *seconds_since_success*.

*sessions*[]
	*name*, *categories*, *sources* (a list of names), *sample_period_seconds*,
	*stream* (true for a *record*), *buffer_bytes*, *used_bytes*, *history_seconds*
	(since the oldest event in the ring), *events*, *producers*[].

*triggers*[]
	*name*, *session*, *when*, *fired* (the sum of *started*, *joined* and
	*suppressed*), *saved* and *failed* (snapshots), *today* (those that count
	towards *max_per_day*), *max_per_day*, *cooldown_left_seconds*, *under_way*,
	*failure* (of its latest snapshot, or null). The counts span restarts.

*periodic*[]
	*session*, *every_seconds*, *saved*, *skipped* (nothing had happened), *failed*.

*sources*[]
	*name*, *running* (a session uses it), *available* (it has something to
	measure), *detail* (what, or why not). If the daemon looks for a helper for
	it, *helper* has *state* ("used", "absent" or "failing"), and in the last two
	*problem* and *fix*.

*storage*
	*directory*; once it has been read, *used_bytes* and *files*, and for snapshots
	with no label *unlabelled_bytes* and *unlabelled_files*;
	*disk_budget_bytes* (0 for none), *min_free_bytes*, *daily_write_budget_bytes*,
	*written_today_bytes* (in the last 24 hours); the snapshots *saved*, *evicted*
	and *failed* since the daemon started; *failing* (the latest one did); and after
	a failure *last_failure* and *seconds_since_failure*.

## snapshot --json

*session*, *path*, *bytes*, *duration_seconds*, *events*, *frames*, *vsyncs*,
*gpu_samples*, *producers*[], and the session's *sources*[].

## In both of those

*producers*[]
	*pid* (0 for a source), *uid*, *name*, *connected*, *events*, *frames*; in
	*status* also *history_seconds*, *used_bytes* and *threads*.

*events*
	*written*, which is the sum of *kept*, *dropped* (a thread's buffer was full),
	*overwritten* (the ring needed the room), *unmatched* (ends of spans without
	a begin) and *trimmed* (by *--last*).

## incidents --json

*incidents*[]
	As they were saved: *time* (the wall clock's then, in UTC), *age_seconds*, *kind*
	(*"triggered"*, *"periodic"*, *"recovered"* or *"manual"*), *trigger*,
	*firings*, *note*, *session*, *path* and *bytes*; and of the worst firing,
	*severity*, *pid*, *app*, *surface*, *detail*, *cause* and *explanation*. What
	does not apply is null.

## telemetry --json

*unix_time*
	When the totals were read, in seconds.

*metrics*[]
	*name*, *type*, *help* and *samples*[], which are the lines of the text format:
	*name*, *labels* and *value*. Some have an *exemplar*, with *incident*, *value*
	and *unix_time*.

## gpu --json

*intervals*[]
	One, or in a replay one for each round after the first: *duration_seconds*,
	*devices*[] and *clients*[]. What is unknown is null.

*devices*[]
	*label* (its name in a trace), *driver*, *pdev* (the PCI address), *pci_id*,
	*model*, *nodes*[], *asleep*, and *counters*. That has a key for each, such as
	*"vram used"*, with a *value*, a *unit* and a *kind*: a *"level"* holds at the
	interval's end, and an *"interval"* describes the time before that.

*clients*[]
	Those at the interval's end, sorted by *driver*, *pdev* and *client_id*, which
	is null for NVIDIA's. Also *pid*, *process*, *device* (a label), *engines* (each
	one's busy share in %) and *resident_bytes* (by region). Those two lack what
	is unknown, so a new client has no engines.

*processes_hidden*
	True if some process could not be looked into.

## doctor --json

*user*, *daemon_user*
	Whose rights were tried, and the daemon's user, or null if none answered.

*findings*[]
	*section* (*"installation"*, *"kernel"*, *"sources"* or *"daemon"*), *topic*
	(such as a source's name), *subject* (such as a GPU's label, or null), *state*,
	*detail*, and *fix* or null. Only the first four are meant for programs.

# EXIT STATUS

0 for success, 1 for failure and 2 for bad usage.

*record* and *run* otherwise return the status of _COMMAND_: 128 plus the number
of the signal that killed it, 127 if it was not found, or 126 if it could not be
run. In the last two cases no trace is written.

# ENVIRONMENT

*JUDDER_RUNTIME_DIR*
	Where the daemon's sockets are. The default is */run/judder*.

*JUDDER_GPU_ROOT*
	A directory whose *proc/* and *sys/* stand in for this machine's GPU files.

*TMPDIR*, *XDG_RUNTIME_DIR*
	A private daemon keeps its sockets in the first of these that is
	writable and short enough for a socket's path, or else in */tmp*.

# EXAMPLES

Record five seconds of an app:

```
judder record -o gears.pftrace --duration 5s -- glxgears
```

Record on a device, into a file here:

```
ssh device judder record -o - --duration 10s > device.pftrace
```

Save the ten seconds before a stutter that you have just seen, and see why:

```
judder snapshot --last 10s -o stutter.pftrace
judder report stutter.pftrace
```

# SEE ALSO

*judderd*(8), *judder.conf*(5), and the _.md_ pages that are installed in
_share/doc/judder_ and its _reference/_
