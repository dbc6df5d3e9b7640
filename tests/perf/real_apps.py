"""glxgears and vkcube under Xvfb: bare, with judder recording, and with MangoHud logging."""

import contextlib
import glob
import itertools
import pathlib
import shutil
import socket
import statistics
import struct
import tempfile
import time

from harness.display import xvfb
from perf.contest import (APP_CORE, LAUNCHES, Estimate, Player, Recorder, added, library, on_cores,
                          play_round, under_judder)
from perf.table import row

APPS = {"glxgears": ["glxgears", "-geometry", "32x32"],
        "vkcube": ["vkcube", "--width", "32", "--height", "32", "--present_mode", "0"]}
FRAMES_A_TURN = 10
US = 1000

# Debian 12's MangoHud starts its log at once, whatever delay it is given, and takes frames from its
# next look at the hardware, which is every half second. It writes the log when its time is up.
LOG_WARM_UP_S, LOG_DURATION_S = 0.7, 6


def server_pid(display):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(f"/tmp/.X11-unix/X{display['DISPLAY'][1:]}")
        return struct.unpack("3i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


class Series:
    """All launches of one app."""

    def __init__(self, stack, name, display):
        self.name, self.command = name, APPS[name]
        self.server_pid = server_pid(display)
        self.env = {**display, "LD_PRELOAD": str(library("pacer")),
                    "VK_ICD_FILENAMES": ":".join(glob.glob("/usr/share/vulkan/icd.d/lvp_icd.*"))}
        self.recorders = {"judder": Recorder(stack), "no GPU": Recorder(stack, "-frame.gpu")}
        self.launches, self.daemon_ns = [], []

    def _start(self, stack, name, command, **env):
        recorder = self.recorders.get(name, self.recorders["judder"])
        player = Player(stack, recorder, command, {**self.env, **env}, self.server_pid)
        self.launches[-1][name] = player
        player.play(FRAMES_A_TURN)

    def launch(self, stack):
        self.launches.append({})
        for name in "bare", "bare again":
            self._start(stack, name, self.command)
        for name in self.recorders:
            self._start(stack, name, under_judder(self.command))

    def launch_mangohud(self, stack):
        self.logs = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._start(stack, "MangoHud", ["mangohud", *self.command], MANGOHUD_CONFIG=(
            f"no_display,output_folder={self.logs},autostart_log=1,"
            f"log_duration={LOG_DURATION_S},log_interval=0"))

    def check_mangohud(self):
        """Its log ends in the last turn or before, and must reach back to the first timed one."""
        player = self.launches[-1]["MangoHud"]
        assert not any(self.logs.iterdir()), "MangoHud stopped logging too early"
        n_untimed = player.n_frames - FRAMES_A_TURN * len(player.costs)
        deadline = time.monotonic() + 2 * LOG_DURATION_S
        while not (logs := list(self.logs.glob("*[0-9].csv"))):
            assert time.monotonic() < deadline, "MangoHud wrote no log"
            player.play(1)
            time.sleep(0.01)
        n_logged = sum(line[0].isdigit() for line in logs[0].read_text().splitlines()[3:])
        assert n_logged >= player.n_frames - n_untimed - 1, (
            f"MangoHud logged {n_logged} of {player.n_frames - n_untimed} frames of {self.name}")

    def check_judder(self):
        for name, metrics in ("judder", ["cpu_time", "gpu_time"]), ("no GPU", ["cpu_time"]):
            self.recorders[name].check([players[name] for players in self.launches], *metrics)


def play_until(deadline, all_series, counts):
    for series in itertools.cycle(all_series):
        if time.monotonic() >= deadline:
            return
        play_round(series.launches[-1].values(), FRAMES_A_TURN, counts)


def one_launch(all_series):
    with contextlib.ExitStack() as stack:
        for series in all_series:
            series.launch(stack)
        earliest_end = time.monotonic() + LOG_DURATION_S
        for series in all_series:
            series.launch_mangohud(stack)
        play_until(time.monotonic() + LOG_WARM_UP_S, all_series, False)
        before = [series.recorders["judder"].cpu_ns() for series in all_series]
        play_until(earliest_end - 0.1, all_series, True)
        for series, before_ns in zip(all_series, before):
            n_frames = FRAMES_A_TURN * len(series.launches[-1]["judder"].costs)
            assert n_frames > 0, "the machine is too busy: the apps took all the time to start"
            series.daemon_ns.append((series.recorders["judder"].cpu_ns() - before_ns) / n_frames)
        for series in all_series:
            series.check_mangohud()


def print_rows(series):
    def more(name, field, to="bare"):
        average = statistics.median if field == "timed" else statistics.fmean
        return added(series.launches, name, field, average, to)

    def compare(what, ours, theirs, is_target=False):
        saved = theirs - ours
        row(what, ours.text(US), theirs.text(US), f"judder saves {saved.text(US)}",
            *(["saves > 0", (saved / -1).is_below(0)] if is_target else []))

    bare = [cost.timed for players in series.launches for cost in players["bare"].costs]
    daemon = Estimate(series.daemon_ns)
    row(f"{series.name}, us a frame", "judder", "MangoHud",
        f"bare {statistics.median(bare) / US:.0f}, {FRAMES_A_TURN * len(bare)} frames")
    compare("  frame time added", more("judder", "timed"), more("MangoHud", "timed"), True)
    row("    of it for GPU timing", more("judder", "timed", "no GPU").text(US), "", "")
    row("    by nothing, as a control", more("bare again", "timed").text(US), "", "")
    compare("  CPU added to the app", more("judder", "app"), more("MangoHud", "app"))
    compare("  CPU added to the X server", more("judder", "server"), more("MangoHud", "server"))
    row("  CPU of judderd", daemon.text(US), "", "")
    compare("  CPU added in all", more("judder", "app") + more("judder", "server") + daemon,
            more("MangoHud", "app") + more("MangoHud", "server"), True)


def main():
    for program in "Xvfb", "mangohud", *APPS:
        if not shutil.which(program):
            raise SystemExit(f"{program} is missing: run ./bootstrap bench")
    with contextlib.ExitStack() as stack:
        with on_cores(APP_CORE):
            display = stack.enter_context(xvfb())
        all_series = [Series(stack, name, display) for name in APPS]
        for _ in range(LAUNCHES):
            one_launch(all_series)
        for series in all_series:
            series.check_judder()
            print_rows(series)
