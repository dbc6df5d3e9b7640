"""Scenarios of the tracefs source, for guest.py."""

import contextlib
import os
import pathlib
import re
import signal
import subprocess
import sys

from guest import APP_ENV, NOBODY, OPEN_INPUT, now
from harness.idle import await_idle, is_idle
from harness.programs import BUILD, TIMEOUT, Sandbox, wait_until
from harness.traces import Trace

TRACING = pathlib.Path("/sys/kernel/tracing")
CONFIG = "[session default]\nsources = tracefs\nidle_period = 1s\n"
FLOOD = 4000

# Traces itself, and submits from a second thread. Both then stay.
APP = """
import _thread, ctypes, sys
library = ctypes.CDLL(sys.argv[1])
library.judder_set_state(b"submitting")
library.judder_flush()

def submit():
    for command in sys.argv[2:]:
        with open("/sys/module/test_jobs/parameters/do", "w") as file:
            file.write(command)
    print(_thread.get_native_id(), flush=True)
    sys.stdin.read()

_thread.start_new_thread(submit, ())
sys.stdin.read()
"""


def do(*commands, module="test_jobs"):
    for command in commands:
        pathlib.Path(f"/sys/module/{module}/parameters/do").write_text(command)


def instances():
    return sorted(os.listdir(TRACING / "instances"))


def detail(sandbox):
    return next(s for s in sandbox.status()["sources"] if s["name"] == "tracefs")["detail"]


def await_detail(sandbox, text):
    return wait_until(lambda: text in (line := detail(sandbox)) and line, f"'{text}'")


def is_on(event):
    return any(path.read_text() == "1\n" for path in TRACING.glob(f"instances/*/{event}/enable"))


def is_listening(daemon):
    """Whether the next event would wake it: a buffer is in one of its epoll sets."""
    process = pathlib.Path(f"/proc/{daemon.process.pid}")
    with contextlib.suppress(FileNotFoundError):
        return any(os.readlink(process / "fd" / watched).endswith("trace_pipe_raw")
                   for info in process.glob("fdinfo/*")
                   for watched in re.findall(r"tfd:\s*(\d+)", info.read_text()))


def await_written(sandbox, count):
    wait_until(lambda: sandbox.session()["events"]["written"] >= count, f"{count} events")


def await_spans(guest, count, **wanted):
    def found():
        guest.snapshot()
        spans = Trace(guest.trace).slices.where(**wanted)
        return len(spans) >= count and spans
    return wait_until(found, f"{count} spans with {wanted}")


def is_finished(args):
    return "unfinished" not in args


def global_state():
    return {name: (TRACING / name).read_text() for name in [
        "buffer_size_kb", "buffer_percent", "set_event", "trace_clock", "trace_options",
        "tracing_on"]}


def submit_from_app(guest, *commands):
    app = guest.spawn(sys.executable, "-IS", "-c", APP, BUILD / ".libs/libjudder.so", *commands,
                      stdin=OPEN_INPUT, stdout=subprocess.PIPE, env=APP_ENV)
    guest.seen["app"] = {"pid": app.pid, "tid": int(app.stdout.readline())}


def kernel_jobs(guest):
    guest.seen.update(pid=os.getpid(), global_before=global_state(), release=os.uname().release)
    guest.load("vgem")
    daemon = guest.start_daemon(CONFIG)
    guest.seen["without_scheduler"] = await_detail(guest, "fence waits")
    wait_until(lambda: is_listening(daemon), "the quiet source to listen")
    guest.load("test_jobs")
    guest.seen["with_scheduler"] = await_detail(guest, "scheduler jobs")
    guest.seen["global_meanwhile"] = global_state()
    (buffer_size,) = TRACING.glob("instances/*/buffer_size_kb")
    guest.seen["buffer_kib"] = int(buffer_size.read_text())

    start = now()
    submit_from_app(guest, "job 200000", "job 100000", "wait")
    guest.seen["app_window"] = [start, now()]
    do("worker 1000", "wait", "hang")
    (hang,) = await_spans(guest, 1, pid=os.getpid(), name="running")
    guest.seen["hang"] = {"ts": hang.ts, "dur": hang.dur, "args": hang.args}
    guest.seen["reset"] = now()
    do("reset")
    await_spans(guest, 1, pid=os.getpid(), name="running", args=is_finished)
    guest.run("rmmod", "test_jobs", "gpu_sched", "vgem")
    guest.seen["without_gpu"] = await_detail(guest, "no GPU")
    wait_until(lambda: not instances(), "the instance to go with the GPU")


def kernel_jobs_6_17(guest):
    guest.seen["pid"] = os.getpid()
    guest.load("vgem")
    guest.load("test_jobs_6_17")
    daemon = guest.start_daemon(CONFIG)
    await_detail(guest, "scheduler jobs")
    # Its events come back switched off.
    guest.run("rmmod", "test_jobs_6_17")
    guest.load("test_jobs_6_17")
    wait_until(lambda: is_on("events/gpu_scheduler/drm_sched_job_queue"), "the events to be on")
    # No beat will come, so only the jobs themselves can have them read.
    daemon.reload(CONFIG.replace("1s", "1h"))
    await_idle(guest)
    do("queue 1 7", "worker 2 7", "worker 3 8", "run 2 7", "run 1 7", "run 3 8", "done 1 0",
       "done 3 0", "done 2 0", module="test_jobs_6_17")
    await_spans(guest, 3, name="running", args=is_finished)

    def job_ends_idleness():
        do("queue 4 7", "run 4 7", "done 4 0", module="test_jobs_6_17")
        return not is_idle(guest)
    await_idle(guest)
    wait_until(job_ends_idleness, "a job to end idleness")


def kernel_overrun(guest):
    guest.seen["pid"] = os.getpid()
    guest.load("vgem")
    guest.load("test_jobs")
    daemon = guest.start_daemon(CONFIG)
    await_detail(guest, "scheduler jobs")
    do("hang")
    await_spans(guest, 1, name="queued")
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)
    start = now()
    do("reset", f"flood {FLOOD}")
    guest.seen["flood"] = [start, now()]
    (instance,) = instances()
    guest.seen["overwritten"] = sum(
        int(path.read_text().split("overrun:")[1].split()[0])
        for path in TRACING.glob(f"instances/{instance}/per_cpu/*/stats"))
    daemon.process.send_signal(signal.SIGCONT)
    guest.seen["detail"] = await_detail(guest, "lost")
    before = guest.session()["events"]["written"]
    do("job 20000", "wait")
    await_written(guest, before + 3)
    guest.snapshot()


def start_beside(guest, name, **options):
    sandbox = Sandbox(guest.directory / name)
    guest.directory.chmod(0o755)
    sandbox.directory.mkdir()
    os.chown(sandbox.directory, NOBODY, NOBODY)
    return sandbox, sandbox.start_daemon(CONFIG, **options)


def stop_in_mid_poll(guest, daemon):
    """A FIFO in place of a file that it reads holds the source's thread up."""
    guest.run("mount", "-t", "tmpfs", "tmpfs", "/sys/kernel/security")
    try:
        os.mkfifo("/sys/kernel/security/lockdown")
        with open("/sys/kernel/security/lockdown", "w"):
            daemon.process.terminate()
            wait_until(lambda: not any(map(pathlib.Path.is_socket, guest.runtime.iterdir())),
                       "the daemon to begin its exit")
        assert daemon.process.wait(TIMEOUT) == 0, daemon.log()
    finally:
        guest.run("umount", "--lazy", "/sys/kernel/security")


def kernel_instances(guest):
    seen = guest.seen
    guest.load("vgem")
    guest.load("test_jobs")
    (TRACING / "instances/another-tool").mkdir()
    killed = guest.start_daemon(CONFIG)
    await_detail(guest, "fence waits")
    killed.kill()
    seen["after_kill"] = instances()
    seen["left_on"] = (TRACING / "instances" / instances()[-1] / "tracing_on").read_text()

    daemon = guest.start_daemon(CONFIG)
    await_detail(guest, "fence waits")
    seen["after_restart"] = instances()

    # unshare passes no signal on, but kills its child when it dies.
    other, contained = start_beside(guest, "contained", wrapper=[
        "unshare", "--pid", "--kill-child=SIGTERM", "--mount-proc"])
    try:
        seen["contained"] = await_detail(other, "fence waits")
        seen["side_by_side"] = instances()
        do("job 1000", "wait")
        await_written(other, 3)
        other.judder("snapshot", "-o", guest.trace)
        await_written(guest, 3)
    finally:
        contained.kill()
    wait_until(lambda: len(instances()) == 2, "the second daemon's exit")
    seen["after_exit"] = instances()

    guest.judder("stop", "default")
    wait_until(lambda: len(instances()) == 1, "the instance to go with the session")
    guest.judder("start", "again")
    await_detail(guest, "fence waits")
    stop_in_mid_poll(guest, daemon)
    seen["at_the_end"] = instances()
    (TRACING / "instances/another-tool").rmdir()


def kernel_rights(guest):
    guest.load("vgem")
    nobody = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    for name, wrapper, text in [
            ("refused", nobody, ""),
            ("capable", [*nobody, "--inh-caps=+dac_override", "--ambient-caps=+dac_override"],
             "fence waits"),
            ("unmounted", ["unshare", "--mount", "sh", "-c", f'umount {TRACING} && exec "$@"', "-"],
             "")]:
        sandbox, daemon = start_beside(guest, name, wrapper=wrapper)
        try:
            guest.seen[name] = {
                "detail": await_detail(sandbox, text), "instances": len(instances()),
                "mounts": pathlib.Path(f"/proc/{daemon.process.pid}/mounts").read_text()}
        finally:
            sandbox.close()
    guest.seen["afterwards"] = instances()
