"""Scenarios on the virtual cards of modules/test_display."""

import contextlib
import json
import os
import pathlib
import re
import time

from guest import NOBODY, ONLY_VSYNCS, DisplayApp, as_nobody, now
from harness.idle import await_idle, is_idle
from harness.programs import wait_until

DRIVER = pathlib.Path("/sys/bus/platform/drivers/test_display")


@contextlib.contextmanager
def watching_interrupts(guest):
    """The kernel's own account of each vblank interrupt."""
    instance = pathlib.Path("/sys/kernel/tracing/instances/interrupts")
    instance.mkdir()
    try:
        (instance / "trace_clock").write_text("boot")
        (instance / "events/drm/drm_vblank_event/enable").write_text("1")
        yield
        (instance / "tracing_on").write_text("0")
        stamps = re.findall(r"(\d+\.\d+): drm_vblank_event", (instance / "trace").read_text())
        guest.seen["interrupts"] = [round(float(stamp) * 1e9) for stamp in stamps]
    finally:
        instance.rmdir()


def one_output(guest, config, **options):
    guest.load("test_display")
    card = DisplayApp(guest, "/dev/dri/card0")
    card.light(0, 60, 0b1)
    guest.start_daemon(config, **options)
    guest.await_detail("DP-1 at 60.00 Hz (idle)")
    return card


def rest(guest, seconds):
    """Waits for the source to go idle, and returns a stretch of rest from then on."""
    guest.await_detail("DP-1 at 60.00 Hz (idle)")
    start = now()
    time.sleep(seconds)
    return [start, now()]


def frames_and_rests(guest):
    """The app flips nothing, so only judderd can turn the interrupt on."""
    one_output(guest, "[session default]\nsources = vblank\nidle_period = 1h\n")
    app = DisplayApp(guest)
    with watching_interrupts(guest):
        app.draw(1, 0, 0)
        # No beat will come, so only the app's first frame can end this.
        await_idle(guest)
        guest.seen["rest"] = rest(guest, 0.5)
        guest.seen["animation"] = app.draw(18, 2, 14)
        guest.seen["second_rest"] = rest(guest, 0.2)
        guest.seen["clock"] = app.draw(2, 2, 1000)
        guest.seen["long_frame"] = app.draw(1, 1000, 0)
        rest(guest, 0)
    guest.snapshot()


def untraced_flips(guest):
    # Without -f, strace follows only the event loop's thread.
    log = guest.directory / "ioctls"
    card = one_output(guest, ONLY_VSYNCS, env={"ASAN_OPTIONS": "detect_leaks=0"},
                      wrapper=["strace", "-D", "-e", "trace=ioctl", "-o", log])
    card.light(1, 50, 0b10)
    # Its first picture is a change, which would count as an animation while DP-1 has one.
    guest.await_detail("DP-2 at 50.00 Hz (idle)")
    await_idle(guest)
    card.send("flip", 0, 2, -1)
    guest.await_detail("DP-1 at 60.00 Hz, DP-2 at 50.00 Hz (idle)")
    guest.seen["animation"] = guest.await_vsyncs(15)
    wait_until(lambda: not is_idle(guest), "the flips to end idleness")
    card.interrupt()
    rest(guest, 0)
    guest.snapshot()
    guest.seen["loop_ioctls"] = re.findall(r"ioctl\(\d+, DRM_IOCTL_(\w+)", log.read_text())


def two_cards(guest):
    def phase(name, detail):
        wait_until(lambda: guest.source()["detail"].startswith(f"/dev/dri/card0: {detail};"),
                   detail)
        guest.seen[name] = guest.await_vsyncs(40)

    guest.load("test_display")
    guest.load("vgem")
    first, second = (DisplayApp(guest, f"/dev/dri/card{number}") for number in (0, 1))
    first.light(0, 60, 0b001)
    first.light(1, 50, 0b110)
    second.light(0, 40, 0b001)
    guest.start_daemon(ONLY_VSYNCS)
    guest.animate()
    phase("clones", "DP-1 at 60.00 Hz, DP-2 and DP-3 at 50.00 Hz")
    guest.seen["source"] = guest.source()
    guest.run("rmmod", "vgem")

    first.vary(0, 1)
    first.vary(1, 1)
    pathlib.Path("/sys/class/drm/card0-DP-3/status").write_text("off")
    phase("variable", "DP-1 at up to 60.00 Hz, DP-2 at 50.00 Hz")

    first.vary(0, 0)
    first.light(1, 75, 0b100)
    pathlib.Path("/sys/class/drm/card0-DP-3/status").write_text("on")
    guest.seen["blanking"] = first.blank(0, 1)
    phase("replugged", "DP-3 at 75.00 Hz")

    (DRIVER / "unbind").write_text("test_display.0")
    guest.seen["unbound_at"] = now()
    first.exit()
    wait_until(lambda: "card0" not in guest.source()["detail"], "the card to be forgotten")
    guest.seen["unbound"] = guest.await_vsyncs(10)

    (DRIVER / "bind").write_text("test_display.0")
    DisplayApp(guest, "/dev/dri/card0").light(0, 30, 0b001)
    guest.await_detail("/dev/dri/card0: DP-1 at 30.00 Hz")
    guest.seen["rebound"] = guest.await_vsyncs(15)
    guest.snapshot()


def modeset_at_rest(guest):
    """The frames follow at once, before the daemon's next look at the outputs."""
    card = one_output(guest, ONLY_VSYNCS)
    app = DisplayApp(guest)
    app.draw(0, 0, 0)
    card.light(0, 40, 0b10)
    guest.seen["animation"] = app.draw(20, 2, 14)
    guest.await_detail("(idle)")
    guest.snapshot()


def system_suspend(guest):
    one_output(guest, ONLY_VSYNCS)
    guest.animate()
    guest.seen["before"] = guest.await_vsyncs(15)
    guest.run("modprobe", "test_sleep")
    pathlib.Path("/sys/power/sync_on_suspend").write_text("0")
    pathlib.Path("/sys/power/state").write_text("freeze")
    guest.run("rmmod", "test_sleep")
    guest.seen["after"] = guest.await_vsyncs(15)
    guest.snapshot()


def doctor(guest):
    def examine(**user):
        findings = json.loads(guest.judder("doctor", "--json", status=None, **user).stdout)
        return {finding["subject"]: finding for finding in findings["findings"]
                if finding["topic"] == "vblank"}

    guest.load("test_display")
    card = DisplayApp(guest, "/dev/dri/card0")
    card.light(0, 60, 0b001)
    card.light(1, 50, 0b010)
    card.blank(1, 1)
    pathlib.Path("/sys/class/drm/card0-DP-3/status").write_text("off")
    with watching_interrupts(guest):
        guest.seen["root"] = examine()
    os.chown(guest.directory, NOBODY, NOBODY)
    guest.seen["nobody"] = examine(**as_nobody())
