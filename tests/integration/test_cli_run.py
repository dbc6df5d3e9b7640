"""What `judder run` says about an app that draws."""

import array
import os
import re
import signal
import socket
import struct

from harness import cli
from harness.display import preload
from harness.emulation import EMULATOR_ENV, IS_EMULATED
from harness.programs import BUILD, JUDDER, wait_until

APP = BUILD / "tests/capture_app"
BARE = "EGL; no GPU time; no display time"
TIMED = "EGL; GPU time from timer queries; no display time"
FULL = "EGL; GPU time from timer queries; display time from page flips"
SETTLING = ["open", "draw 2", "gpu timer_query", "draw 2", "display page_flip", "draw 10"]


def tell(process, *lines):
    """Returns the app's pid once it has done all that."""
    os.write(process.stdin.fileno(), "".join(f"{line}\n" for line in lines).encode())
    return [int(cli.read_line(process.stdout)) for _ in lines][-1]


def said(sandbox, *lines, before=(), app=APP):
    """judder's lines about an app that does this and exits, without the pid."""
    result = cli.run(sandbox, "run", *before, app, input="".join(f"{line}\n" for line in lines))
    return result.stderr.replace(f" (pid {result.stdout.split()[0]})", "").splitlines()


def test_one_line_for_each_surface_with_its_settled_sources(sandbox, daemon):
    assert sorted(said(sandbox, *SETTLING, "open", "draw 10", "open never drawn")) == [
        f"judder: capture_app 2: {BARE}", f"judder: capture_app: {FULL}"]


def test_a_few_frames_prove_no_source_missing(sandbox, daemon):
    assert said(sandbox, "open", "draw 1") == [
        f"judder: capture_app: {BARE} (in its first few frames)"]


def test_speaks_while_the_app_runs_and_again_after_a_change(sandbox, daemon):
    judder = cli.spawn(sandbox, "run", APP)
    pid = tell(judder, "open", "gpu timer_query", "draw 10")
    assert cli.read_line(judder.stderr) == f"judder: capture_app (pid {pid}): {TIMED}"
    tell(judder, "display page_flip")
    assert cli.read_line(judder.stderr) == f"judder: capture_app (pid {pid}): {FULL}"
    assert cli.finish(judder, 0) == ""


def test_a_window_made_again_and_again_is_one_line(sandbox, daemon):
    assert said(sandbox, *SETTLING, *["close", "open", "draw 2"] * 100) == [
        f"judder: capture_app: {FULL}"]


def test_many_surfaces_do_not_flood(sandbox, daemon):
    """Their announcements overfill the queue of a judder that is stopped, too."""
    judder = cli.spawn(sandbox, "run", APP)
    tell(judder, "open")
    judder.send_signal(signal.SIGSTOP)
    os.waitpid(judder.pid, os.WUNTRACED)
    tell(judder, *["open"] * 29, "draw 10")
    judder.send_signal(signal.SIGCONT)
    os.set_blocking(judder.stderr.fileno(), False)
    lines = []

    def has_spoken():
        tell(judder, "draw 1")
        lines.extend((judder.stderr.buffer.read() or b"").decode().splitlines())
        return len(lines) >= 20
    wait_until(has_spoken, "the surfaces that did not fit the queue")
    os.set_blocking(judder.stderr.fileno(), True)
    *lines, last = lines + cli.finish(judder, 0).splitlines()
    assert len(set(lines)) == 20 and all(BARE in line for line in lines)
    assert re.match(r"judder: \d+ lines? about surfaces left out", last)


def test_follows_sessions_as_they_come_and_go(sandbox):
    judder = cli.spawn(sandbox, "run", APP)
    pid = tell(judder, "open", "draw 10")
    unrecorded = f"judder: warning: capture_app (pid {pid}) draws frames, but no session records"
    assert "no judderd can be reached" in cli.read_line(judder.stderr)
    assert cli.read_line(judder.stderr) == (
        f"{unrecorded} them: start judderd, or use 'judder record'")

    sandbox.start_daemon()
    wait_until(lambda: tell(judder, "draw 1") and any(
        producer["frames"] >= 10 for producer in sandbox.session()["producers"]), "frames")
    assert {cli.read_line(judder.stderr) for _ in range(2)} == {
        f"judder: capture_app (pid {pid}): {text}"
        for text in [BARE, "its frames are recorded now"]}

    sandbox.judder("stop", "default")
    wait_until(lambda: tell(judder, "draw 1") and cli.has_output(judder.stderr), "a warning")
    assert cli.finish(judder, 0) == f"{unrecorded} them: start one with 'judder start NAME'\n"


def test_a_timer_that_stops_with_the_recording_is_no_news(sandbox, daemon):
    judder = cli.spawn(sandbox, "run", APP)
    tell(judder, "open", "gpu timer_query", "draw 10")
    assert TIMED in cli.read_line(judder.stderr)
    sandbox.judder("stop", "default")
    wait_until(lambda: tell(judder, "draw 1") and cli.has_output(judder.stderr), "a warning")
    assert "no session records" in cli.read_line(judder.stderr)
    tell(judder, "gpu none", "draw 1")
    assert cli.finish(judder, 0) == ""


def test_quiet(sandbox):
    assert said(sandbox, *SETTLING, before=["--quiet"]) == []
    assert "cannot run" in cli.run(sandbox, "run", "-q", "./absent", status=127).stderr


def test_an_app_that_closes_its_descriptors_moves_and_changes_user(sandbox):
    lines = said(sandbox, "detach 65534" if os.getuid() == 0 else "detach", "open", "draw 1")
    assert "capture_app draws frames" in lines[-1]


def test_no_descriptor_stays_in_the_app(sandbox):
    def descriptors(*wrapper):
        process = sandbox.spawn(*wrapper, APP, stdin=cli.PIPE, stdout=cli.PIPE, stderr=cli.PIPE,
                                env=cli.environment(sandbox))
        pid = tell(process, *SETTLING)
        # With no daemon, the library tries a socket of its own now and then.
        return set.intersection(*(set(os.listdir(f"/proc/{pid}/fd")) for _ in range(100)))
    assert descriptors(JUDDER, "run") == descriptors()


def test_the_app_outlives_its_listener(sandbox, daemon):
    key = cli.run(sandbox, "run", "printenv", "JUDDER_ANNOUNCE").stdout.strip()
    result = sandbox.run(APP, input="open\ndraw 20\n", env={"JUDDER_ANNOUNCE": key})
    assert result.stderr == ""
    assert sum(producer["frames"] for producer in sandbox.session()["producers"]) == 20


def test_nobody_need_read_judders_messages(sandbox):
    reader, writer = os.pipe()
    os.close(reader)
    judder = cli.spawn(sandbox, "run", "sh", "-c", "exit 7", stderr=writer)
    os.close(writer)
    cli.finish(judder, 7)


def test_names_cannot_control_the_terminal(sandbox, daemon):
    assert said(sandbox, "open \x1b[2J\r\u009b", "draw 10") == [
        f"judder: capture_app (?[2J???): {BARE}"]


def test_only_sound_announcements_with_the_secret_count(sandbox, daemon):
    def packet(secret, name, kind=0, api=2, gpu=0, display=0):
        return struct.pack("16s5B128s", secret.encode(), kind, api, gpu, display, 0, name)

    judder = cli.spawn(sandbox, "run", "sh", "-c", "echo $JUDDER_ANNOUNCE; exec cat")
    key = cli.read_line(judder.stdout)
    address, secret = f"\0judder-announce-1-{key[:16]}", key[16:]
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        for bad in [packet("0" * 16, b"stranger"), packet(secret, b"x" * 128), b"",
                    packet(secret, b"short")[:-1], packet(secret, b"long") + b"\0",
                    *(packet(secret, b"range", **{field: 200})
                      for field in ["kind", "api", "gpu", "display"])]:
            sender.sendto(bad, address)
        sender.sendmsg([packet(secret, b"sound")], [
            (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [writer]))], 0, address)
    os.close(writer)
    assert cli.read_line(judder.stderr) == f"judder: sound (pid {os.getpid()}): {BARE}"
    # qemu-user receives into a larger buffer of its own, and keeps what does not fit.
    assert IS_EMULATED or os.read(reader, 1) == b"", "judder kept the descriptor that came with it"
    os.close(reader)
    assert cli.finish(judder, 0) == ""


def test_nested_runs_speak_once(sandbox, daemon):
    assert said(sandbox, *SETTLING, before=[JUDDER, "run"]) == [f"judder: capture_app: {FULL}"]


@cli.needs_shim
def test_nested_runs_load_one_shim(sandbox):
    inner = cli.copy_programs(sandbox.directory / "other")
    env = cli.environment(sandbox, **preload("libm.so.6"))
    result = cli.run(sandbox, "run", inner, "run", "printenv", "LD_PRELOAD", env=env)
    assert result.stdout.strip().split(":") == [
        *preload()["LD_PRELOAD"].split(), f"{inner.parent}/.libs/libjudder-gl.so", "libm.so.6"]


@cli.needs_shim
def test_a_real_app(sandbox, daemon, display):
    result = cli.run(sandbox, "run", BUILD / "tests/gl_app", "glx", "plain",
                     env=cli.environment(sandbox, **display))
    assert re.fullmatch(r"judder: gl_app \(pid \d+\): GLX; [^;]+; [^;]+\n", result.stderr)


def unit_environment(lines):
    pairs = (re.fullmatch(r'Environment="(\w+)=(.*)"', line) for line in lines.splitlines())
    return dict(pair.groups() for pair in pairs)


@cli.needs_shim
def test_a_units_lines_are_enough(sandbox, daemon, display):
    unit = unit_environment(cli.run(sandbox, "run", "--print-environment").stdout)
    env = {**display, **unit, **preload(unit["LD_PRELOAD"]), **EMULATOR_ENV}
    sandbox.run("env", "-i", *map("=".join, env.items()), BUILD / "tests/gl_app", "glx", "plain")
    assert "TMPDIR" not in unit
    assert sum(producer["frames"] for producer in sandbox.session()["producers"]) > 0


def test_a_units_lines_are_escaped(sandbox):
    result = cli.run(sandbox, "run", "--print-environment",
                     env={"JUDDER_RUNTIME_DIR": '/a b/"100%"\\\n'})
    assert unit_environment(result.stdout)["JUDDER_RUNTIME_DIR"] == r"/a b/\x22100%%\x22\x5c\x0a"


@cli.needs_shim
def test_a_unit_cannot_preload_from_a_path_with_a_space(sandbox):
    judder = cli.copy_programs(sandbox.directory / "a b")
    result = sandbox.run(judder, "run", "--print-environment", status=1)
    assert result.stdout == "" and "install it elsewhere" in result.stderr
