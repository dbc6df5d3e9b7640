"""judder's cost on the render thread, apart from the driver's and the kernel's."""

import contextlib
import json
import pathlib
import statistics
import tempfile

from harness.display import SOFTWARE_MESA, weston
from perf.contest import (LAUNCHES, PROGRAMS, Estimate, Player, Recorder, added, library,
                          play_round, under_judder)
from perf.table import row

US = 1000
FENCES = {"MESA_EXTENSION_OVERRIDE": "-GL_EXT_disjoint_timer_query"}
# Fewer than judder's queues hold, or frames would go without their GPU times.
FRAMES_A_TURN = 40
MANY_DRAWS = 20_000


def null_gl(n_draws):
    return [PROGRAMS / "gl_frames", library("null_gl"), n_draws]


def null_vulkan(calls):
    return [PROGRAMS / "vulkan_frames", calls]


@contextlib.contextmanager
def null_vulkan_driver():
    with tempfile.TemporaryDirectory() as directory:
        manifest = pathlib.Path(directory, "null.json")
        manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": {
            "library_path": str(library("null_vulkan")), "api_version": "1.3.0"}}))
        yield {"VK_ICD_FILENAMES": str(manifest), "NODEVICE_SELECT": "1"}


def check_attached(player):
    """The shim is preloaded into a Vulkan app too, where it proves nothing."""
    part = "vulkan" if "vulkan_frames" in player.name else "gl"
    assert f"libjudder-{part}.so" in pathlib.Path(f"/proc/{player.pid}/maps").read_text(), (
        f"judder is not in {player.name}")


def contest(variants, n_frames, n_rounds, metrics):
    """Gives the launches. With no metrics to check for, no session runs."""
    launches = []
    with contextlib.ExitStack() as stack:
        recorder = Recorder(stack, "*" if metrics else None)
        for _ in range(LAUNCHES):
            with contextlib.ExitStack() as processes:
                players = {name: Player(processes, recorder, *variant)
                           for name, variant in variants.items()}
                for player in players.values():
                    player.play(n_frames)
                    player.move_other_threads()
                    player.play(n_frames)
                for _ in range(n_rounds):
                    play_round(players.values(), n_frames)
                if not metrics:
                    check_attached(players["judder"])
            launches.append(players)
        if metrics:
            recorder.check([player for players in launches for name, player in players.items()
                            if name != "bare"], *metrics)
    return launches


def pair(command, env):
    return {"bare": (command, env), "judder": (under_judder(command), env)}


def trio(command, env):
    return {**pair(command, env),
            "own": (under_judder(command), {**env, "LD_PRELOAD": str(library("null_statistics"))})}


def own_code():
    with null_vulkan_driver() as vulkan:
        cases = [("GL with timer queries", null_gl(1), {}, "gpu_time"),
                 ("GL with fences", null_gl(1), FENCES, "submit_to_gpu_finish"),
                 ("Vulkan", null_vulkan("frame"), vulkan, "gpu_time")]
        # Cold frames are long, and so are few in a turn, or most turns would be preempted.
        for caches, more, n_frames in [("warm", {}, FRAMES_A_TURN),
                                       ("cold", {"BENCH_COLD": "1"}, 8)]:
            row(f"Own code, {caches}, us a frame", "judder", "", "", "target")
            for what, command, env, metric in cases:
                launches = contest(trio(command, {**env, **more}), n_frames, 25,
                                   ["cpu_time", metric])
                own = added(launches, "own", "timed")
                row(f"  {what}", own.text(US), "", "", "<= 5", own.is_below(5 * US))
                row("    kernel: thread statistics",
                    added(launches, "judder", "timed", to="own").text(US), "", "")
    draws = added(contest(pair(null_gl(MANY_DRAWS), {}), 2, 15, ["cpu_time"]), "judder", "timed")
    row("Each further drawing call, ns", (draws / MANY_DRAWS).text(1), "", "")


def mesa():
    row("The driver's share, us a frame", "llvmpipe", "", "")
    for what, env, metric in [("GL, timer queries", {}, "gpu_time"),
                              ("GL, fences", FENCES, "submit_to_gpu_finish")]:
        real, null = (
            added(contest(pair([PROGRAMS / "gl_frames", driver, 1, "flush"],
                               {**SOFTWARE_MESA, **env}),
                          FRAMES_A_TURN, 15, ["cpu_time", metric]), "judder", "timed")
            for driver in ["libEGL.so.1", library("null_gl")])
        row(f"  {what}", (real - null).text(US), "", "")


def wayland():
    program = PROGRAMS / "wayland_frames"
    with weston() as (env, _):
        launches = contest({"bare": ([program], env), "judder": ([program, "feed"], env),
                            "calls": ([program, "calls"], env)}, 2, 5, ["display_latency"])
    calls = Estimate([statistics.median(cost.timed for cost in players["calls"].costs)
                      for players in launches])
    row("Wayland feedback, us a frame", added(launches, "judder", "timed").text(US), "", "")
    row("  of it in the feed's calls", calls.text(US), "", "")


def idle():
    row("With no session, ns added", "judder", "", "", "target")
    with null_vulkan_driver() as vulkan:
        for what, command, env, n_calls, is_target in [
                ("A GL swap", null_gl(0), {}, 1, True),
                ("A drawing call", null_gl(MANY_DRAWS), {}, MANY_DRAWS, False),
                ("A Vulkan present", null_vulkan("present"), vulkan, 1, True),
                ("Acquire, submit and present", null_vulkan("frame"), vulkan, 1, False)]:
            launches = contest(pair(command, env), MANY_DRAWS // n_calls, 15, [])
            cost = added(launches, "judder", "timed") / n_calls
            row(f"  {what}", cost.text(1), "", "",
                *(["< 100", cost.is_below(100)] if is_target else []))
