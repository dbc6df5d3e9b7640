"""`judder top` on a terminal."""

import os
import pathlib
import re
import signal
import unicodedata

import pytest

from harness import cli
from harness.gpu_drivers import MODELS
from harness.gpu_tree import GpuTree, built_with, fdinfo
from harness.programs import wait_until
from harness.tmux import Tmux
from harness.top import NO_SOURCES, QUICKLY, new_app
from harness.tracer import freeze, thaw

pytestmark = pytest.mark.skipif(not built_with("WITH_NCURSES"), reason="built without ncurses")

COLOUR = r"\x1b\[3[0-7]m"
WIDE = 300  # so that a bar stays in the sparkline for long enough


@pytest.fixture
def daemon(sandbox):
    return sandbox.start_daemon(NO_SOURCES)


def start(sandbox, before="", **size):
    terminal = Tmux(sandbox, **size)
    terminal.judder(f"top {QUICKLY}", before)
    terminal.expect("Waiting for frames")
    return terminal


def pid_of_top(terminal):
    shell = terminal.ask("pane_pid")
    return int(pathlib.Path(f"/proc/{shell}/task/{shell}/children").read_text())


def width(text):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in text)


def test_rows_evidence_and_selection(sandbox, daemon):
    terminal = start(sandbox, columns=WIDE)
    app = new_app(sandbox, "map", "地図と時計", "\x1b[2J\x1b]2;owned\x07")
    app.frames(0, 60, 14)
    app.frames(1, 30, 1000)
    app.frames(2, 30, 1000)
    screen = terminal.expect(r"^  map +surfaces_app.* idle +- +8 +[a-z_]+ .*[▃-▇]",
                             r"^frame 57 of map was dropped: [a-z_]+.*\n\w",
                             r"^  地図と時計 .* idle +- +0 +- +▁", r"^  \?\[2J\?\]2;.* idle ")
    assert terminal.ask("pane_title") != "owned"
    assert len({width(line.partition(" idle ")[0]) for line in screen.splitlines()
                if " idle " in line}) == 1
    assert re.search(COLOUR, terminal.screen("-e"))

    terminal.keys("Down", "Down")
    terminal.expect("^> 地図と時計", "^地図と時計 has missed no frame", f"pid {app.pid}")
    terminal.keys("Escape")
    terminal.expect("^  地図と時計", "^frame 57 of map")
    terminal.resize(31, 12)
    terminal.expect(r"\Ajudder top  [\d:]+$", r"^frame 57 of map: [a-z_]+( |$)")
    terminal.resize(80, 24)
    app.exit()
    terminal.expect(r"^  map .* ended +- +8 ", r"misses over .*p99 over 10 s +FPS over 100 ms$")


def test_the_app_is_shown_only_if_a_surface_has_another_name(sandbox, daemon):
    terminal = start(sandbox)
    app = new_app(sandbox, "surfaces_app", "map")
    app.frames(0, 3, 1000)
    terminal.expect("^  SURFACE +PID ", "^  surfaces_app ")
    app.frames(1, 3, 1000)
    terminal.expect("^  SURFACE +APP ", "^  map +surfaces")


def test_estimates_without_utf8_or_colour(sandbox, daemon):
    terminal = start(sandbox, "LC_ALL=C NO_COLOR=1", columns=WIDE)
    app = new_app(sandbox, "map", "größe")
    app.frames(0, 60, 14)
    app.send("submits", 1, 10**9)
    screen = terminal.expect(r"^  gr\?\?e .* ~\d+.* ~\d", "~ estimate: timed at submit",
                             r"^  map .* 8 .*[-=+*#] *$", "j k select")
    assert screen.isascii() and not re.search(COLOUR, terminal.screen("-e"))


def test_more_rows_than_fit_at_any_size(sandbox, daemon):
    terminal = start(sandbox)
    for first in 0, 16:
        app = new_app(sandbox, *(f"s{first + i}" for i in range(16)))
        for i in range(16):
            app.frames(i, 3, 1000)
        terminal.expect(f"s15 |of {first + 16}$")
    terminal.expect(r"^  s0 ", r"surfaces 1 to \d+ of 32", r"Outputs: ", r"q quit.*\n\Z")
    terminal.keys("End")
    terminal.expect("^> s31 ", r"to 32 of 32")

    for size, patterns in [((40, 10), ["^> s31 .* idle +0", r"\A(.*\n){9}q quit"]),
                           ((20, 3), [r"\A  SURFACE +FPS\n> s31 +idle"]),
                           ((2, 1), [r"\A>"]),
                           ((132, 50), ["^  s0 ", "^> s31 ", "PID", r"\A(.*\n){49}q quit"])]:
        terminal.resize(*size)
        terminal.expect(*patterns)


@pytest.mark.skipif(not (built_with("WITH_SYSFS") and built_with("WITH_FDINFO")),
                    reason="built without a GPU source")
def test_gpus_and_clients(sandbox):
    tree = GpuTree(sandbox.directory / "root")
    MODELS["amdgpu"].add_to(tree)
    for pid in range(4000, 4030):
        tree.put(pid, 5, fdinfo(pid, "amdgpu", engine_gfx="0 ns", resident_vram="3 MiB"))
    sandbox.start_daemon("[session default]\nsources = sysfs,fdinfo\n",
                         env={"JUDDER_GPU_ROOT": str(tree.root)})
    screen = start(sandbox).expect(
        r"^  amdgpu 0000:03:00.0 +87% +2310 MHz .*GiB +61 C +212 W +power",
        r"^  game +4000 +0% +- +3 MiB +amdgpu", r"and \d+ more")
    assert screen.count("  game ") + int(re.search(r"and (\d+) more", screen)[1]) == 30


def test_a_key_saves_a_snapshot_and_never_holds_up_the_screen(sandbox, daemon):
    terminal = start(sandbox, columns=160)
    new_app(sandbox, "map").frames(0, 30, 20)
    terminal.expect("^  map ")
    freeze(daemon.process)
    terminal.keys("s")
    terminal.expect("^Saving a snapshot")
    terminal.keys("Down")
    terminal.expect("^> map ", "^Saving a snapshot")
    thaw(daemon.process)
    path = re.search("^Saved (.*)", terminal.expect("^Saved ", "^> map "), re.MULTILINE)[1]
    assert cli.frames_in(path) == 30

    sandbox.judder("stop", "default")
    terminal.keys("s")
    terminal.expect("^No snapshot was saved: no session is running", "no session records frames")
    terminal.keys("Escape")
    wait_until(lambda: "No snapshot" not in terminal.screen(), "the message to go")

    sandbox.judder("start", "other", "--sources", "none")
    terminal.expect("Waiting for frames|SURFACE.*\n  map")
    freeze(daemon.process)
    terminal.keys("s", "q")
    terminal.expect("waiting for the snapshot")
    thaw(daemon.process)
    terminal.expect(f"^{re.escape(path)}\n.*/other.*pftrace$")
    assert len(list(sandbox.state.glob("snapshots/*.pftrace"))) == 2


def test_it_goes_on_after_the_daemon_restarts(sandbox, daemon):
    terminal = start(sandbox)
    new_app(sandbox, "before").frames(0, 30, 20)
    terminal.expect("^  before ")
    terminal.keys("Down")
    terminal.expect("^> before ")
    daemon.stop()
    assert "before" not in terminal.expect("judderd is not running")
    sandbox.start_daemon(NO_SOURCES)
    terminal.expect("Waiting for frames")
    new_app(sandbox, "after").frames(0, 30, 20)
    assert "\n  after " in terminal.expect("^. after "), "it is selected"


def test_the_terminal_is_restored_however_it_ends(sandbox, daemon):
    terminal = Tmux(sandbox)

    def settings():
        modes = [terminal.ask(name) for name in ["alternate_on", "cursor_flag", "keypad_flag"]]
        return modes, sandbox.run("stty", "-g", "-F", terminal.ask("pane_tty")).stdout

    def run_top(command):
        command()
        terminal.expect("Waiting for frames")
        assert settings()[1] != before[1]
        return pid_of_top(terminal)

    before = settings()
    for end in [lambda _: terminal.keys("q"), lambda _: terminal.keys("C-c"),
                lambda pid: os.kill(pid, signal.SIGTERM), lambda pid: os.kill(pid, signal.SIGQUIT)]:
        # The shell would mend the settings itself after a death by signal, so ask for the status.
        end(run_top(lambda: terminal.judder("top --interval 1h; echo status $?.", "clear;")))
        terminal.expect(r"^status 0\.")
        assert settings() == before

    pid = run_top(lambda: terminal.judder("top --interval 1h"))
    terminal.keys("C-z")
    terminal.expect("Stopped")
    assert settings() == before
    terminal.resize(60, 12)
    run_top(lambda: terminal.enter("fg"))
    terminal.expect(r"\A(.*\n){11}q quit")
    terminal.keys("C-z")
    wait_until(lambda: settings() == before, "the second stop")
    terminal.enter("kill %1")
    wait_until(lambda: not cli.is_alive(pid), "the stopped job to end")
    assert settings() == before

    pid = run_top(lambda: terminal.judder("top --interval 1h", "trap '' HUP;"))
    terminal.command("kill-server")
    wait_until(lambda: not cli.is_alive(pid), "top to see that its terminal is gone")


def test_a_count_leaves_the_last_page_and_a_dumb_terminal_gets_text(sandbox, daemon):
    terminal = Tmux(sandbox, rows=50)
    for before, n_pages in [("", 1), ("TERM=dumb", 2), ("TERM=no-such", 2)]:
        terminal.judder(f"top {QUICKLY} -n 2; echo status $?{before}.", f"clear; {before}")
        screen = terminal.expect(rf"^status 0{before}\.", options=["-e"])
        assert screen.count("SURFACE") == n_pages and "\x1b" not in screen
    assert "'no-such' is unknown" in screen
