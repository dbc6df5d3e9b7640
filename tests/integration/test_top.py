"""`judder top` as a stream, of JSON or of text. test_top_screen.py has the screen."""

import collections
import json
import signal

import pytest

from harness import cli
from harness.gpu_drivers import HWMON, MODELS
from harness.gpu_tree import GpuTree, built_with, fdinfo
from harness.programs import TIMEOUT, wait_until
from harness.scene import report_of, values
from harness.top import NO_SOURCES, QUICKLY, Stream, new_app
from harness.tracer import freeze, thaw

COUNTS = ["frames_drawn", "frames_delayed", "frames_dropped", "frames_superseded",
          "missed_refreshes"]


@pytest.fixture
def daemon(sandbox):
    return sandbox.start_daemon(NO_SOURCES)


def report_on_all(sandbox):
    sandbox.judder("snapshot", "-o", "all.pftrace")
    return report_of(sandbox, "all.pftrace")


def test_the_numbers_are_the_reports(sandbox):
    sandbox.start_daemon(NO_SOURCES + "[daemon]\ncontinuous = map\n")
    top = Stream(sandbox)
    app = new_app(sandbox, "map", "clock")
    # With top stopped, one reply has them all: more frame times than the daemon keeps.
    freeze(top.process)
    app.frames(0, 3000, 70)
    app.submits(1, 50)
    app.exit()
    report = report_on_all(sandbox)
    thaw(top.process)
    top.until(lambda line: line["surfaces"] and all(
        surface["activity"] == "ended" for surface in line["surfaces"]))
    assert top.next()["surfaces"] == []

    assert [(s["name"], s["timing"]) for s in report["surfaces"]] == [
        ("map", "presented"), ("clock", "submit")]
    for expected in report["surfaces"]:
        rows = [s for line in top.lines for s in line["surfaces"] if s["name"] == expected["name"]]
        missed = [miss for miss in report["missed"] if miss["surface"] == expected["name"]]
        last = rows[-1]
        assert (last["pid"], last["app"]) == (app.pid, "surfaces_app")
        assert last["timing"] == expected["timing"]
        for name in COUNTS:
            assert sum(row[name] for row in rows) == last["total"][name]
            assert last["total"][name] == values(expected, name)[0]
        assert last["total"]["misses"] == len(missed)
        assert last["total"]["fps"] == pytest.approx(values(expected, "fps")[0])
        assert last["p99_ms"] == expected["metrics"]["frame_time"]["p99"]
        assert last["longest_ms"] == expected["metrics"]["frame_time"]["max"]
        assert sum((collections.Counter(row["causes"]) for row in rows), collections.Counter()) \
            == collections.Counter(miss["cause"] for miss in missed)
        if expected["name"] == "map":
            assert len(values(expected, "frame_time")) > 2048
            assert min(last["total"]["frames_delayed"], last["total"]["frames_dropped"]) > 40
            assert {key: last["last_miss"][key] for key in ["frame", "refreshes", "cause"]} == {
                key: missed[-1][key] for key in ["frame", "refreshes", "cause"]}
            assert set(last["last_miss"]) == {"frame", "age_seconds", "dropped", "refreshes",
                                              "cause", "explanation"}
    assert set(top.lines[-1]) == {
        "unix_time", "error", "interval_seconds", "records_frames", "frames_unjudged", "surfaces",
        "outputs", "gpus", "outputs_note", "gpus_note"}


def test_the_p99_spans_intervals_and_is_not_repeated_when_idle(sandbox, daemon):
    top = Stream(sandbox)
    app = new_app(sandbox, "map")
    app.frames(0, 50, 20)
    top.surface(lambda s: s["total"]["frames_drawn"] + s["total"]["frames_dropped"] == 50)
    idle = top.surface(lambda s: s["activity"] == "idle")
    assert [idle[key] for key in ["fps", "p99_ms", "longest_ms"]] == [None] * 3
    assert (idle["misses"], idle["causes"]) == (0, {}) and idle["total"]["misses"] > 0

    app.frames(0, 3, 1000)
    again = top.surface(lambda s: s["fps"] and s["longest_ms"] < 11)
    first = next(line for line in top.lines if any(s["fps"] for s in line["surfaces"]))
    if top.lines[-1]["unix_time"] - first["unix_time"] > 9:
        pytest.skip("the machine is too slow for both to be in one window")
    assert again["p99_ms"] > 30


def test_a_stall_is_not_idle(sandbox):
    sandbox.start_daemon(NO_SOURCES + "[daemon]\ncontinuous = video\n")
    top = Stream(sandbox)
    app = new_app(sandbox, "resting", "video", "hung")
    for surface in range(3):
        app.submits(surface, 5)
    app.begin(2)
    top.until(lambda line: {s["name"]: (s["activity"], s["fps"]) for s in line["surfaces"]} == {
        "resting": ("idle", None), "video": ("stalled", None), "hung": ("stalled", None)})


def test_it_says_when_no_session_records_frames(sandbox):
    sandbox.start_daemon(NO_SOURCES + "categories = -frame\n")
    result = sandbox.judder("top", "--json", QUICKLY, "-n", 2)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line["records_frames"] for line in lines] == [False, False]
    assert "no session records frames" in result.stderr
    assert "no session records frames" in sandbox.judder("top", QUICKLY, "-n", 1).stdout
    top = Stream(sandbox)
    sandbox.judder("start", "second", "--sources", "none")
    top.until(lambda line: line["records_frames"])


def test_names_stay_text(sandbox, daemon):
    name = "\x1b]0;owned\x07\x1b[2J\u009b\u202e</scr\u200dipt>"
    top = Stream(sandbox)
    pages = cli.spawn(sandbox, "top", QUICKLY, env={"LC_ALL": "C.UTF-8"})
    cli.read_until(pages.stdout, "SURFACE")
    new_app(sandbox, name + "\udcff").frames(0, 30, 20)
    assert top.surface(lambda s: True)["name"] == name + "?"
    assert cli.read_until(pages.stdout, "surfaces_app").startswith("?]0;owned??[2J??</script>? ")


@pytest.mark.skipif(not (built_with("WITH_SYSFS") and built_with("WITH_FDINFO")),
                    reason="built without a GPU source")
def test_gpus_and_their_clients_come_and_go(sandbox):
    model, tree = MODELS["amdgpu without gpu_metrics"], GpuTree(sandbox.directory / "root")
    card = model.add_to(tree)
    for fd in 5, 6:
        tree.put(4000, fd, fdinfo(fd, "amdgpu", engine_gfx="0 ns", resident_vram="3 MiB"))
    sandbox.start_daemon("[session default]\nsources = sysfs,fdinfo\n",
                         env={"JUDDER_GPU_ROOT": str(tree.root)})
    top = Stream(sandbox)

    def gpu(condition):
        return top.until(lambda line: next(filter(condition, line["gpus"]), None))

    client = {"pid": 4000, "process": "game", "counters": {"gfx busy": 0, "vram resident": 6 << 20}}
    assert gpu(lambda g: g["counters"] == pytest.approx(model.counters)
               and g["clients"] == [client])["label"] == model.label
    tree.exit(4000)
    (tree.root / card / HWMON / "temp1_input").unlink()
    gpu(lambda g: not g["clients"] and g["counters"].keys() & {"clock", "temperature"} == {"clock"})
    sandbox.judder("stop", "default")
    top.until(lambda line: line["gpus"] == [] and "no session" in line["gpus_note"])


def test_it_outlasts_a_daemon_that_hangs_and_restarts(sandbox, daemon):
    top = Stream(sandbox)
    app = new_app(sandbox, "map")
    app.submits(0, 5)
    top.surface(lambda s: s["total"]["frames_drawn"] == 5)
    freeze(daemon.process)
    top.until(lambda line: "not responding" in (line["error"] or ""))
    assert top.lines[-1]["surfaces"] == []
    thaw(daemon.process)
    top.surface(lambda s: s["total"]["frames_drawn"] == 5)

    daemon.kill()
    top.until(lambda line: "not running" in (line["error"] or ""))
    sandbox.start_daemon(NO_SOURCES)
    top.until(lambda line: not line["error"])
    new_app(sandbox, "later").submits(0, 7)
    top.surface(lambda s: s["total"]["frames_drawn"] == 7)


def test_without_a_daemon_it_fails(sandbox):
    result = sandbox.judder("top", "--json", status=1)
    assert result.stdout == "" and "judderd is not running in" in result.stderr


@cli.needs_root
def test_a_stranger_is_refused(sandbox, daemon):
    (sandbox.runtime / "control.sock").chmod(0o666)
    judder = cli.copy_programs(sandbox.directory / "bin")
    result = sandbox.run(judder, "top", "--json", status=1, **cli.NOBODY)
    assert result.stdout == "" and "group" in result.stderr


def test_watchers_are_limited_and_give_their_place_back(sandbox, daemon):
    watchers = [cli.spawn(sandbox, "top", "--json", "--interval=500ms") for _ in range(16)]
    for watcher in watchers:
        cli.read_line(watcher.stdout)
    assert "serves 16" in sandbox.judder("top", "--json", status=1).stderr
    watchers[0].kill()
    wait_until(lambda: sandbox.judder("top", QUICKLY, "-n1", status=None).returncode == 0, "room")


def test_a_signal_ends_it_even_when_the_pipe_is_full(sandbox, daemon):
    reader, writer = cli.small_pipe()
    with reader, writer:
        writer.write(bytes(4096))
        top = cli.spawn(sandbox, "top", "--json", QUICKLY, stdout=writer)
        wait_until(lambda: "pipe_write" in open(f"/proc/{top.pid}/wchan").read(), "the write")
        top.terminate()
        assert top.wait(TIMEOUT) == 0


def test_it_ends_with_its_reader(sandbox, daemon):
    top = Stream(sandbox)
    top.process.stdout.close()
    assert top.process.wait(TIMEOUT) == -signal.SIGPIPE
    with open("/dev/full", "w") as full:
        failing = cli.spawn(sandbox, "top", QUICKLY, stdout=full)
    assert "No space left" in cli.finish(failing, 1)
