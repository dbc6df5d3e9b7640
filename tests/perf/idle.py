"""`make bench-idle`: the cost of doing nothing. docs/performance.md has the method."""

import contextlib
import dataclasses
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import threading
import time

from harness import bus, display, gl, vulkan, web_servers
from harness.gpu_drivers import MODELS
from harness.gpu_tree import built_with, fdinfo
from harness.helper import Helper
from harness.idle import await_idle, context_switches, idle_metrics, is_idle
from harness.nvidia import Nvidia
from harness.programs import BUILD, SOURCE, wait_until
from harness.service import Notifications
from harness.tracer import PROGRAMS, Tracer
from harness.uplink import Receiver, Uplink
from perf.table import row
from perf.tracers import Judder

SECONDS = 150  # judderd's rarest chores come round every 30 s and 50 s
N_CLIENTS = 10
NO_TIMER_QUERIES = {"MESA_EXTENSION_OVERRIDE": "-GL_ARB_timer_query -GL_EXT_timer_query "
                                               "-GL_EXT_disjoint_timer_query"}
PACKAGED = (SOURCE / "conf/judder.conf").read_text()


@dataclasses.dataclass
class Subject:
    label: str
    pid: int
    limit: float = None  # of wake-ups a second
    sandbox: object = None  # of a judderd

    def read(self):
        """Wake-ups, preemptions, and what may reach a disk."""
        io = dict(re.findall(r"(\w+): (\d+)", pathlib.Path(f"/proc/{self.pid}/io").read_text()))
        files = [*self.sandbox.state.rglob("*"), *self.sandbox.directory.glob("*.log"),
                 self.sandbox.state] if self.sandbox else []
        return (*context_switches(self.pid), int(io["write_bytes"]),
                {(path, path.stat().st_mtime_ns) for path in files if path.exists()})


def new_sandbox(stack):
    directory = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="judder-")))
    directory.chmod(0o755)
    return stack.enter_context(contextlib.closing(Judder(directory))).sandbox


def add_idle_gpus(sandbox, with_nvidia):
    nvidia = Nvidia(sandbox)
    # The stand-in logs each call, which judderd would seem to write.
    (nvidia.directory / "calls").unlink()
    (nvidia.directory / "calls").symlink_to(os.devnull)
    if with_nvidia:
        nvidia.add_gpu(busy="0 0", samples="")
    card = MODELS["amdgpu"].add_to(nvidia.tree, changes={"device/gpu_metrics": idle_metrics()},
                                   control="auto")
    nvidia.tree.write(f"{card}/card0-DP-1/enabled", "enabled")
    nvidia.tree.write(f"{card}/card0-DP-1/dpms", "On")
    for number in range(N_CLIENTS):
        nvidia.tree.put(4100000 + number, 5, fdinfo(number, "amdgpu", engine_gfx="1000 ns",
                                                    memory_vram="4096 KiB"))


def take_notifications(systemd):
    """judderd waits once the socket is full."""
    with contextlib.suppress(OSError):
        while "STOPPING" not in systemd.next():
            pass


def start_service(stack, label, config=PACKAGED, is_helped=False, with_nvidia=False):
    """Gives judderd, its helper if any, and an app that has stopped drawing."""
    sandbox, env, helpers = new_sandbox(stack), {}, []
    add_idle_gpus(sandbox, with_nvidia)
    if built_with("WITH_SYSTEMD"):
        bus.Bus(sandbox)
        systemd = stack.enter_context(Notifications(sandbox))
        threading.Thread(target=take_notifications, args=[systemd], daemon=True).start()
        env = {**systemd.env, "WATCHDOG_USEC": "30000000"}
    if is_helped and built_with("WITH_HELPER"):
        helpers = [Subject("  judder-helper", Helper(sandbox).process.pid)]
    daemon = sandbox.start_daemon(config, env=env)
    stack.callback(daemon.stop)
    app = Tracer(sandbox, PROGRAMS / "stutter_app")
    app.frame(0, 0)
    return [Subject(label, daemon.process.pid, 1, sandbox), *helpers,
            Subject("  an app with libjudder", app.pid, 0)]


def app_without_daemon(stack):
    sandbox = new_sandbox(stack)
    # Not in /dev/shm, where each file that another program makes would wake the app.
    (sandbox.directory / "run").mkdir(exist_ok=True)
    app = Tracer(sandbox, PROGRAMS / "stutter_app",
                 env={"JUDDER_RUNTIME_DIR": str(sandbox.directory / "run")})
    app.frame(0, 0)
    return Subject("An app with no daemon", app.pid, 0)


def unmodified_apps(stack, sandbox):
    def start_gl(label, env, *command):
        app = sandbox.spawn(*command, "wait", env={**env, **display.preload(gl.SHIM)},
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert app.stdout.readline() == "waiting\n"
        return Subject(label, app.pid, 0)

    x11 = stack.enter_context(display.xvfb())
    if gl.GL_APP.exists():
        yield start_gl("  GL shim, GLX", x11, gl.GL_APP, "glx", "window", "bind", "frames")
        yield start_gl("  GL shim, EGL with fences", {**x11, **NO_TIMER_QUERIES},
                       gl.GL_APP, "egl", "window", "bind", "frames")
    if (BUILD / "tests/gl_wayland").exists():
        yield start_gl("  GL shim, Wayland", stack.enter_context(display.weston())[0],
                       BUILD / "tests/gl_wayland")
    if vulkan.APP.exists():
        yield Subject("  Vulkan layer, X11", vulkan.start_app(sandbox, x11, "plain").pid, 0)
        yield Subject("  Vulkan layer, present waits",
                      vulkan.start_app(sandbox, x11, "plain", "--frames", 28, stand_in="wait").pid,
                      0)


def start_uplink(stack, sandbox):
    uplink = Uplink(sandbox)
    uplink.log_path = sandbox.directory / "uplink.txt"
    uplink.push(Receiver(stack.enter_context(web_servers.scripted_server())).url, interval=None,
                send_every=None)
    uplink.await_report()
    return Subject("  judder-uplink, remote write", uplink.process.pid)


def start_all(stack):
    subjects = start_service(stack, "judderd as packaged", is_helped=True)
    apps = list(unmodified_apps(stack, subjects[0].sandbox))
    traced = {app["pid"] for app in subjects[0].sandbox.session()["producers"] if app["frames"]}
    assert traced >= {app.pid for app in apps}, "an app runs without judder"
    subjects += apps
    subjects += start_service(stack, "judderd alone, and with NVML", with_nvidia=True)[:1]
    periodic = PACKAGED.replace("snapshot_every = 0", "snapshot_every = 1m")
    subjects += start_service(stack, "judderd, snapshot_every = 1m", periodic, is_helped=True)[:1]
    periodic_state = subjects[-1].sandbox.state
    if built_with("WITH_UPLINK"):
        subjects += start_service(stack, "judderd with an uplink", is_helped=True)[:1]
        subjects.append(start_uplink(stack, subjects[-1].sandbox))
    subjects.append(app_without_daemon(stack))
    wait_until(lambda: any(periodic_state.glob("snapshots/*.pftrace")),
               "the snapshot of the app's one frame", timeout=120)
    return subjects


def report(subject, before, after, seconds):
    wakes, preemptions, written = (b - a for a, b in zip(before[:3], after[:3]))
    verdict = [] if subject.limit is None else [f"<= {subject.limit}",
                                                wakes <= subject.limit * seconds]
    row(subject.label, f"{wakes / seconds:.2f} /s", "", f"{wakes}, and {preemptions} preemptions",
        *verdict)
    if subject.sandbox:
        n_changed = len({path for path, _ in before[3] ^ after[3]})
        row("  written to disk", f"{written} B", "", f"{n_changed} files or logs changed", "0",
            written == n_changed == 0)
    elif subject.limit is None and written:
        row("    written to disk", f"{written / seconds * 60 / 1024:.1f} KiB", "", "a minute")


def main(seconds=SECONDS):
    print()
    row("Idle: wake-ups, on files for GPUs", "judder", "", "", "target")
    with contextlib.ExitStack() as stack:
        subjects = start_all(stack)
        daemons = [subject.sandbox for subject in subjects if subject.sandbox]
        for sandbox in daemons:
            await_idle(sandbox)
        samples = [sandbox.session()["events"]["written"] for sandbox in daemons]
        time.sleep(10)  # for the state file that follows a snapshot
        before = [subject.read() for subject in subjects]
        time.sleep(seconds)
        after = [subject.read() for subject in subjects]
        # A daemon that has stopped sampling is cheap, and would flatter judder.
        for sandbox, earlier in zip(daemons, samples):
            n_new = sandbox.session()["events"]["written"] - earlier
            assert n_new >= seconds // 10 * 2 * N_CLIENTS and is_idle(sandbox), n_new
        for subject, *readings in zip(subjects, before, after):
            report(subject, *readings, seconds)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
