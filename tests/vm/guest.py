"""
guest.py FILE.SCENARIO...

Runs inside the VM, as root. A scenario is a function in FILE.py, beside this file. It starts with
no DRM driver or test module loaded, and leaves SCENARIO.json and perhaps SCENARIO.pftrace in the
current directory, for the tests to judge.
"""

import contextlib
import grp
import importlib
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback

from harness.gpu_tree import built_with
from harness.programs import BUILD, JUDDER, JUDDERD, SANITIZER_FLAGS, TIMEOUT, Sandbox, wait_until

NOBODY = 65534
VIDEO = grp.getgrnam("video").gr_gid
FBDEV_SWITCH = pathlib.Path("/sys/module/drm_kms_helper/parameters/fbdev_emulation")
DEBUGFS = pathlib.Path("/sys/kernel/debug")
# kmscube ends when its input does.
OPEN_INPUT = os.pipe()[0]
KMSCUBE = ["kmscube", "--vmode=640x480"]
WESTON = ["weston", "--backend=drm-backend.so", "--tty=1", "--continue-without-input",
          "--log=/dev/null"]
# Without a seat, the kiosk shell gives no frame callbacks. The desktop's own client is slow.
WESTON_INI = """[output]
name=Virtual-1
mode=640x480
[shell]
startup-animation=none
client={idle}
[input-method]
path=
"""
# The apps were not built with ASan, so the runtime comes in late, with the shim.
APP_ENV = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"} if SANITIZER_FLAGS else {}
# No test looks at pixels, and under emulation making them takes most of an app's time.
CHEAP_RENDERING = {"LP_NO_RAST": "1", "LP_NUM_THREADS": "0", "GALLIVM_PERF": "nopt"}
# An app's frames are left out, and must start the vsyncs all the same.
ONLY_VSYNCS = "[session default]\nsources = vblank\ncategories = -frame\nidle_period = 1s\n"


def now():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def as_nobody(*groups):
    return {"user": NOBODY, "group": NOBODY, "extra_groups": groups}


class DisplayApp:
    """app.blank(0, 1) sends display_app.c the line "blank 0 1", and returns [start, end]."""

    def __init__(self, guest, *node):
        self._process = guest.spawn(BUILD / "tests/display_app", *node, stdin=subprocess.PIPE,
                                    stdout=subprocess.PIPE)

    def send(self, *words):
        print(*words, file=self._process.stdin, flush=True)

    def _answer(self):
        start, end = self._process.stdout.readline().split()
        return [int(start), int(end)]

    def __getattr__(self, name):
        return lambda *args: self.send(name, *args) or self._answer()

    def interrupt(self):
        self.send()
        self._answer()
        self._answer()

    def exit(self):
        self._process.stdin.close()
        assert self._process.wait(TIMEOUT) == 0


class Guest(Sandbox):
    def __init__(self, directory):
        super().__init__(directory)
        self.trace = directory / "trace.pftrace"
        self.seen = {}

    def load(self, driver):
        """Does udev's part too."""
        self.run("modprobe", driver)
        for node in pathlib.Path("/dev/dri").glob("card*"):
            os.chown(node, 0, VIDEO)
            node.chmod(0o660)

    def set_mode(self, mode):
        """Leaves the output lit and the card without a master."""
        self.run("modetest", "-M", "vkms", "-s", f"Virtual-1:{mode}", stdin=subprocess.DEVNULL)

    def set_dpms(self, on):
        listing = self.run("modetest", "-M", "vkms", "-c").stdout
        connector = re.search(r"^(\d+)\s.*Virtual-1", listing, re.MULTILINE)[1]
        self.run("modetest", "-M", "vkms", "-w", f"{connector}:DPMS:{0 if on else 3}")

    def animate(self):
        """Draws from now on, without using a card."""
        DisplayApp(self).send("draw", -1, 0, 30)

    def source(self, name="vblank"):
        return next(source for source in self.status()["sources"] if source["name"] == name)

    def await_detail(self, text, name="vblank"):
        wait_until(lambda: text in self.source(name)["detail"], f"{name} to say '{text}'")

    def await_vsyncs(self, count=30):
        """Returns the time that this took, as [start, end]."""
        start, before = now(), self.session()["events"]["written"]
        wait_until(lambda: self.session()["events"]["written"] >= before + count, "vsyncs")
        return [start, now()]

    def snapshot(self):
        self.judder("snapshot", "-o", self.trace)


def pictures():
    """Who allocated the framebuffers on vkms's output."""
    return re.findall(r"allocated by = (\S+)", (DEBUGFS / "dri/0/state").read_text())


def clients():
    """vkms's clients, and whether each is master."""
    rows = map(str.split, (DEBUGFS / "dri/0/clients").read_text().splitlines()[1:])
    return {row[0]: row[3] == "y" for row in rows}


def await_picture(app, name):
    """False if the app gave up instead."""
    wait_until(lambda: name in pictures() or app.poll() is not None, f"{name}'s picture")
    return app.poll() is None


def display_life(guest):
    daemon = guest.start_daemon(ONLY_VSYNCS)
    guest.animate()
    guest.seen["without_card"] = guest.source()
    guest.load("vkms")
    guest.await_detail("waiting for an output")
    guest.seen["clients_while_dark"] = clients()

    guest.set_mode("1024x768")
    guest.await_detail("Virtual-1 at 60.00 Hz")
    guest.seen["first_mode"] = guest.await_vsyncs()

    daemon.process.send_signal(signal.SIGSTOP)
    stopped = now()
    time.sleep(0.3)  # the lateness to be survived
    guest.seen["stall"] = [stopped, now()]
    daemon.process.send_signal(signal.SIGCONT)
    guest.await_vsyncs(60)

    guest.set_mode("800x600")
    guest.await_detail("Virtual-1 at 60.32 Hz")
    guest.seen["second_mode"] = guest.await_vsyncs()

    guest.set_dpms(on=False)
    blanked = now()
    wait_until(lambda: not clients(), "the daemon to close the dark card")
    guest.seen["blank"] = [blanked, now()]
    guest.set_dpms(on=True)
    guest.await_detail("Virtual-1 at 60.32 Hz")
    guest.seen["unblanked"] = guest.await_vsyncs()
    guest.snapshot()


def start_before(guest, command):
    """The daemon opens a lit card that has no master, which makes it master for a moment."""
    guest.load("vkms")
    guest.set_mode("640x480")
    guest.start_daemon(ONLY_VSYNCS.replace("vblank", "vblank,fdinfo")
                       if built_with("WITH_FDINFO") else ONLY_VSYNCS)
    guest.await_detail("Virtual-1")
    guest.seen["clients_before"] = clients()
    app = guest.spawn(*command, stdin=OPEN_INPUT, stdout=subprocess.DEVNULL)
    guest.seen["shown"] = await_picture(app, command[0])
    guest.seen["clients"] = clients()
    if command != KMSCUBE:
        guest.animate()
    wait_until(lambda: guest.source()["detail"].endswith("Hz"), "vblanks to be asked for")
    guest.seen["while_shown"] = guest.await_vsyncs()
    guest.snapshot()


def before_kmscube(guest):
    start_before(guest, KMSCUBE)
    if guest.seen["shown"] and any(s["name"] == "fdinfo" for s in guest.status()["sources"]):
        guest.await_detail("no usage", "fdinfo")
        guest.seen["fdinfo"] = guest.source("fdinfo")


def before_weston(guest):
    start_before(guest, [*WESTON, "--use-pixman", "--shell=kiosk-shell.so"])


def text_console(guest):
    FBDEV_SWITCH.write_text("1")
    guest.load("vkms")
    guest.start_daemon(ONLY_VSYNCS)
    guest.animate()
    guest.await_vsyncs(1)
    app = guest.spawn(*KMSCUBE, stdin=OPEN_INPUT, stdout=subprocess.DEVNULL)
    guest.seen["shown"] = await_picture(app, "kmscube")
    app.kill()
    app.wait(TIMEOUT)
    wait_until(pictures, "a picture after kmscube's")
    guest.seen["pictures"] = pictures()
    guest.await_detail("Virtual-1 at 60.00 Hz")
    guest.seen["afterwards"] = guest.await_vsyncs()
    guest.snapshot()


def record_kmscube(guest, **user):
    guest.load("vkms")
    guest.judder("record", "-o", guest.trace, "--", *KMSCUBE, "--count=120", stdin=OPEN_INPUT,
                 env={"XDG_RUNTIME_DIR": str(guest.directory), **APP_ENV}, **user)


def record_as_root(guest):
    record_kmscube(guest)


def record_in_group_video(guest):
    os.chown(guest.directory, NOBODY, NOBODY)
    record_kmscube(guest, **as_nobody(VIDEO))


def start_with_output(guest):
    guest.load("vkms")
    guest.set_mode("640x480")
    guest.start_daemon()
    guest.await_detail("Virtual-1")


def each_way_to_flip(guest):
    if (BUILD / "tests/kms_app").exists():
        start_with_output(guest)
        guest.seen["told"] = guest.judder("run", "--", BUILD / "tests/kms_app", env=APP_ENV).stdout
        guest.snapshot()


def run_weston_clients(guest, env):
    log = guest.directory / "protocol"
    with log.open("w") as stderr:
        app = guest.spawn(JUDDER, "run", "--", "weston-simple-egl", stderr=stderr,
                          env={**env, "WAYLAND_DEBUG": "client"})
    wait_until(lambda: log.read_text().count(".commit()") > 40, "frames", timeout=3 * TIMEOUT)
    app.terminate()
    app.wait(TIMEOUT)
    if built_with("WITH_VULKAN"):
        guest.judder("run", "--", "vkcube-wayland", "--c", "20", "--width", "64", "--height", "64",
                     env=env)


def weston_with_clients(guest):
    """weston draws with GL, and so is an app that drives KMS."""
    start_with_output(guest)
    idle, config = guest.directory / "idle", guest.directory / "weston.ini"
    idle.write_text("#!/bin/sh\nexec sleep infinity\n")
    idle.chmod(0o755)
    config.write_text(WESTON_INI.format(idle=idle))
    env = {**APP_ENV, "XDG_RUNTIME_DIR": str(guest.directory)}
    weston = guest.spawn(JUDDER, "run", "--", *WESTON, f"--config={config}", "--socket=test",
                         env=env)
    try:
        wait_until((guest.directory / "test").exists, "weston's socket")
        run_weston_clients(guest, {**env, "WAYLAND_DISPLAY": "test"})
        guest.snapshot()
    finally:
        weston.terminate()
        weston.wait(TIMEOUT)


def outside_group_video(guest):
    guest.load("vkms")
    guest.set_mode("1024x768")
    os.chown(guest.directory, NOBODY, NOBODY)
    daemon = guest.start_daemon(ONLY_VSYNCS, **as_nobody())
    guest.animate()
    guest.seen.update(refused=guest.source(), log=daemon.log())
    # As in a container whose node has outlived its device.
    node = pathlib.Path("/dev/dri/card0")
    real = node.rename(node.with_name("real"))
    real.chmod(0o666)
    guest.run("mknod", "--mode=666", node, "c", os.major(real.stat().st_rdev), 60)
    try:
        guest.await_detail("No such device")
    finally:
        real.rename(node)
    guest.seen["allowed"] = guest.await_vsyncs()
    guest.snapshot()


def suspended_gpu(guest):
    """vkms has no power management, so a file stands in for its runtime status."""
    guest.load("vkms")
    guest.set_mode("1024x768")
    real = "/sys/class/drm/card0/device/power/runtime_status"
    status = guest.directory / "runtime_status"
    status.write_text("suspended\n")
    guest.run("mount", "--bind", status, real)
    guest.start_daemon()
    guest.seen["clients_while_suspended"] = clients()
    guest.run("umount", "--lazy", real)
    guest.await_detail("Virtual-1")
    guest.seen["clients_after"] = clients()


def card_without_vblank(guest):
    guest.load("vkms")
    guest.load("bochs")
    # bochs goes dark with its last picture, so modetest has to stay.
    modetest = guest.spawn("modetest", "-M", "bochs-drm", "-s", "Virtual-2:640x480",
                           stdin=OPEN_INPUT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    guest.set_mode("1024x768")
    guest.start_daemon(ONLY_VSYNCS)
    guest.animate()
    guest.await_detail("Hz; /dev/dri/card1: its driver")
    guest.seen["both"] = guest.source()
    modetest.kill()
    modetest.wait(TIMEOUT)
    guest.run("rmmod", "bochs")
    wait_until(lambda: "card1" not in guest.source()["detail"], "the card to be forgotten")
    guest.seen["afterwards"] = guest.await_vsyncs()
    guest.snapshot()


def unload_drivers():
    for console in pathlib.Path("/sys/class/vtconsole").iterdir():
        if "frame buffer" in (console / "name").read_text():
            (console / "bind").write_text("0")
    test_modules = [module.stem for module in pathlib.Path("/run/vm").glob("*.ko")]
    for driver in (*test_modules, "gpu_sched", "vgem", "vkms", "bochs"):
        if os.path.exists(f"/sys/module/{driver}"):
            subprocess.run(["rmmod", driver], check=True)
    FBDEV_SWITCH.write_text("0")


@contextlib.contextmanager
def fresh_guest():
    unload_drivers()
    guest = Guest(pathlib.Path(tempfile.mkdtemp(dir="/run")))
    try:
        yield guest
    finally:
        guest.close()


def idle_seconds():
    return float(pathlib.Path("/proc/uptime").read_text().split()[1])


def play(scenario, make_guest):
    name, started, idled = scenario.__name__, time.monotonic(), idle_seconds()
    try:
        with make_guest() as guest:
            scenario(guest)
        seen = guest.seen
        if guest.trace.exists():
            shutil.copyfile(guest.trace, f"{name}.pftrace")
    except Exception:
        seen = {"failure": traceback.format_exc()}
    pathlib.Path(f"{name}.json").write_text(json.dumps(seen))
    print(f"{name}: {time.monotonic() - started:.1f} s, {idle_seconds() - idled:.1f} s idle")
    return "failure" not in seen


def main():
    os.environ.update(CHEAP_RENDERING)
    subprocess.run(["mount", "-t", "debugfs", "debugfs", DEBUGFS], check=True)
    # Lets other users reach the programs. The host does not see this.
    for directory in JUDDERD.parents:
        directory.chmod(directory.stat().st_mode | 0o005)
    for file, name in (argument.split(".") for argument in sys.argv[1:]):
        play(getattr(importlib.import_module(file), name), fresh_guest)


if __name__ == "__main__":
    main()
