"""The fdinfo source in the real daemon: finding real processes, and leaving a GPU alone."""

import contextlib
import itertools
import json
import os
import pathlib

import pytest

from harness.file_watch import OpenWatch, SlowFile, make_hang, take_reader
from harness.gpu_apps import App, StandInGpu
from harness.gpu_tree import PDEV, GpuTree, built_with, fdinfo
from harness.programs import JUDDER, wait_until
from harness.traces import Trace

pytestmark = pytest.mark.skipif(not built_with("WITH_FDINFO"), reason="built without fdinfo")

CONFIG = "[session default]\nsources = fdinfo\nidle_period = 0\n"
GAME = 4000001
NODE = "/nowhere/dev/dri/renderD128"


def detail(sandbox):
    return next(s["detail"] for s in sandbox.status()["sources"] if s["name"] == "fdinfo")


def counters(sandbox):
    path = sandbox.directory / "now.pftrace"
    sandbox.judder("snapshot", "-o", path)
    return Trace(path).counters


def await_sample(sandbox, **wanted):
    """The sweep takes longer the more processes this machine runs."""
    return wait_until(lambda: counters(sandbox).where(**wanted), str(wanted), timeout=180)


def open_fdinfos(daemon, *pids):
    def target(link):
        with contextlib.suppress(FileNotFoundError):
            return os.readlink(link)
        return ""

    links = pathlib.Path(f"/proc/{daemon.process.pid}/fd").iterdir()
    return [path for path in map(target, links) if any(f"/{pid}/fdinfo/" in path for pid in pids)]


def test_real_processes_are_found_credited_and_let_go(sandbox):
    gpu = StandInGpu(sandbox.directory)
    sizes = {"opened later": 101, "swapped in": 102, "new": 103, "handed down": 104}
    nodes = {name: str(gpu.node(name, fdinfo(size, resident_local0=size)))
             for name, size in sizes.items()}
    old = App(sandbox)
    swapper = App(sandbox, "spare = os.open('/dev/null', os.O_RDONLY)")
    launcher = App(sandbox, f"fd = os.open({nodes['handed down']!r}, os.O_RDONLY)")
    daemon = sandbox.start_daemon(CONFIG, env=gpu.env)
    await_sample(sandbox, pid=launcher.pid, value=sizes["handed down"])

    old.do(f"os.open({nodes['opened later']!r}, os.O_RDONLY); sum(range(10**6))")
    # With as many descriptors as before, only the sweep can find this one.
    swapper.do(f"os.close(spare); os.open({nodes['swapped in']!r}, os.O_RDONLY)")
    new = App(sandbox, f"os.open({nodes['new']!r}, os.O_RDONLY)")
    with open(nodes["handed down"]) as inherited:
        game = App(sandbox, f"kept = mmap.mmap({inherited.fileno()}, 0, prot=mmap.PROT_READ)",
                   pass_fds=[inherited.fileno()])
    for app, name in [(old, "opened later"), (swapper, "swapped in"), (new, "new"),
                      (game, "handed down")]:
        await_sample(sandbox, pid=app.pid, value=sizes[name])
    assert counters(sandbox).where(pid=launcher.pid)[-1].gap
    apps = (old, swapper, new, launcher, game)
    assert open_fdinfos(daemon, new.pid)

    for app in apps:
        app.end()
        wait_until(lambda: counters(sandbox).where(pid=app.pid)[-1].gap, "the level to end")
    wait_until(lambda: not open_fdinfos(daemon, *(app.pid for app in apps)),
               "the daemon to close what it kept open")
    assert "cannot" not in daemon.log()


def test_few_files_are_kept_open_however_many_clients_there_are(sandbox):
    gpu = StandInGpu(sandbox.directory)
    nodes = [str(gpu.node(str(i), fdinfo(i, resident_local0=1))) for i in range(50)]
    app = App(sandbox, f"[os.open(node, os.O_RDONLY) for node in {nodes}]")
    daemon = sandbox.start_daemon(CONFIG, env=gpu.env)
    wait_until(lambda: len(counters(sandbox).where(
        pid=app.pid, name=f"GPU local0 resident (i915 {PDEV} #50)")) > 2, "three rounds")
    assert 0 < len(open_fdinfos(daemon, app.pid)) <= 33


def xe(cycles, total, resident=1):
    return fdinfo(driver="xe", cycles_rcs=cycles, total_cycles_rcs=total, resident_gtt=resident)


class OneGpu:
    """A tree with a GPU and a game on it."""

    def __init__(self, sandbox, driver, text, **gpu):
        self.sandbox = sandbox
        self.tree = GpuTree(sandbox.directory / "root")
        self.card = self.tree.add_gpu(driver, **gpu)
        self.tree.put(GAME, 5, text).link(GAME, 5, NODE)
        self.fdinfo = self.tree.root / f"proc/{GAME}/fdinfo/5"
        self.env = {"JUDDER_GPU_ROOT": os.fspath(self.tree)}

    def start(self, config=CONFIG):
        return self.sandbox.start_daemon(config, env=self.env)

    def set_status(self, status):
        self.tree.write(f"{self.card}/device/power/runtime_status", status)

    def examine(self, *wrapper):
        output = self.sandbox.run(*wrapper, JUDDER, "doctor", "--json", env=self.env, status=None)
        return {finding["subject"]: finding for finding in json.loads(output.stdout)["findings"]
                if (finding["section"], finding["topic"]) == ("sources", "fdinfo")}


def test_a_sleeping_xe_gets_no_open_and_an_idle_one_a_silence(sandbox):
    gpu = OneGpu(sandbox, "xe", xe(0, 0), status="suspended", control="auto", delay_ms=100)
    with OpenWatch(gpu.fdinfo.parent) as watch:
        gpu.start()
        wait_until(lambda: "asleep" in detail(sandbox), "a search")
        gpu.examine()
    assert watch.opens == []

    with OpenWatch(gpu.fdinfo.parent) as watch:
        gpu.set_status("active")
        rest = await_sample(sandbox, unit="bytes", gap=True)[0]
        await_sample(sandbox, unit="bytes", gap=False, ts=lambda ts: ts > rest.ts)
        gpu.set_status("suspended")
        wait_until(lambda: counters(sandbox).where(unit="bytes")[-1].gap, "the level to end")
    readings = counters(sandbox).where(unit="bytes", gap=False)
    assert len(readings) >= len(watch.opens) > 0, "each open is in the trace"
    assert max(b.ts - a.ts for a, b in itertools.pairwise(readings)) > 2 * 10**9


def test_a_working_xe_gets_no_rest(sandbox):
    gpu = OneGpu(sandbox, "xe", xe(0, 0), control="auto", delay_ms=100)
    gpu.start(CONFIG + "sample_period = 200ms\n")
    ticks = itertools.count(1)

    def work():
        tick = next(ticks)
        gpu.tree.put(GAME, 5, xe(tick, 2 * tick))
        return tick > 200

    wait_until(work, "two seconds of work")
    recorded = counters(sandbox)
    assert not any(recorded.where(unit="bytes").column("gap"))
    assert {round(busy.value) for busy in recorded.where(unit="%", gap=False)} == {50}


def test_a_slow_client_is_read_less_often_and_its_level_holds(sandbox):
    gpu = OneGpu(sandbox, "i915", "")
    with SlowFile(gpu.fdinfo, fdinfo(resident_local0=1), 0.02):
        gpu.start(CONFIG + "sample_period = 1ms\n")
        wait_until(lambda: "1 read less often" in detail(sandbox), "the status to say so")
        levels = wait_until(lambda: counters(sandbox).where(unit="bytes")[2:], "three readings")
        before = counters(sandbox).where(unit="bytes")[1]
        sandbox.judder("stop", "default")
    assert not levels[0].gap and levels[0].ts - before.ts > 19 * 20 * 10**6


def test_an_unreadable_file_is_a_gap_and_one_line(sandbox):
    gpu = OneGpu(sandbox, "i915", fdinfo(resident_local0=1))
    daemon = gpu.start(CONFIG + "sample_period = 5ms\n")
    await_sample(sandbox, value=1)
    loop = gpu.fdinfo.with_name("loop")
    loop.symlink_to(gpu.fdinfo.name)
    loop.replace(gpu.fdinfo)
    await_sample(sandbox, gap=True)
    gpu.tree.put(GAME, 5, fdinfo(resident_local0=2))
    await_sample(sandbox, value=2)
    assert [value for value, _ in itertools.groupby(
        "gap" if level.gap else level.value for level in counters(sandbox))] == [1, "gap", 2]
    assert daemon.log().count(f"cannot read /proc/{GAME}/fdinfo/5: ") == 1


def test_a_read_that_hangs_is_a_gap_until_it_returns(sandbox):
    gpu = OneGpu(sandbox, "i915", fdinfo(resident_local0=1))
    gpu.start()
    await_sample(sandbox, value=1)
    make_hang(gpu.fdinfo)
    await_sample(sandbox, pid=GAME, gap=True)
    waiting = take_reader(gpu.fdinfo)
    gpu.tree.put(GAME, 5, fdinfo(resident_local0=2))
    os.write(waiting, gpu.fdinfo.read_bytes())
    os.close(waiting)
    await_sample(sandbox, value=2)
    assert [value for value, _ in itertools.groupby(
        "gap" if level.gap else level.value for level in counters(sandbox))] == [1, "gap", 2]


@pytest.mark.parametrize("driver, value", [("panfrost", 1), ("panthor", 3)])
def test_profiling_that_is_off_comes_with_its_switch(sandbox, driver, value):
    gpu = OneGpu(sandbox, driver, fdinfo(driver=driver, pdev=None, resident_memory=1), pdev=None)
    fix = f"echo {value} > /sys/class/drm/card0/device/profiling"
    gpu.tree.write(f"{gpu.card}/device/profiling", 0)
    finding = gpu.examine()[driver]
    assert (finding["state"], finding["fix"]) == ("fixable", fix)
    gpu.start()
    wait_until(lambda: fix in detail(sandbox), "the fix in the status")
    gpu.tree.write(f"{gpu.card}/device/profiling", value)
    assert gpu.examine()[driver]["state"] == "ok"


@pytest.mark.parametrize("driver, text, state, words", [
    ("i915", fdinfo(engine_render="1 ns", resident_local0=1), "ok", "busy time and memory"),
    ("xe", fdinfo(driver="xe", resident_gtt=1), "ok", "memory, but no busy time"),
    ("amdgpu", "pos:\t0\n", "absent", "reports no usage"),
    ("amdgpu", None, "ok", "no client can be read now"),
    ("nouveau", None, "absent", "not known to report usage"),
], ids=range(5))
def test_the_doctor_says_what_a_driver_gives(sandbox, driver, text, state, words):
    gpu = OneGpu(sandbox, driver, text or "")
    if text is None:
        gpu.tree.exit(GAME)
    findings = gpu.examine()
    assert findings[f"{driver} {PDEV}"]["state"] == state
    assert words in findings[f"{driver} {PDEV}"]["detail"]
    assert findings[None]["state"] == "ok"


def test_hidden_processes_come_with_the_rights_that_show_them(sandbox):
    gpu = OneGpu(sandbox, "i915", fdinfo())
    gpu.tree.write("proc/mounts", "proc /proc proc rw,relatime,hidepid=invisible 0 0")
    finding = gpu.examine()[None]
    assert "hidepid" in finding["detail"] and "CAP_SYS_PTRACE" in finding["fix"]
    gpu.start()
    assert "hidepid" in detail(sandbox) and finding["fix"] in detail(sandbox)
    gpu.tree.write("proc/1/comm", "init")
    assert gpu.examine()[None]["state"] == "ok"


def test_a_refused_process_comes_with_the_rights_that_open_it(sandbox):
    gpu = OneGpu(sandbox, "i915", fdinfo())
    descriptors = gpu.tree.root / f"proc/{GAME}/fd"
    descriptors.chmod(0)
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    finding = gpu.examine(*as_user)[None]
    descriptors.chmod(0o755)
    assert finding["state"] == "fixable" and "CAP_DAC_READ_SEARCH" in finding["fix"]


def test_a_capture_keeps_the_evidence_for_a_shared_client_and_no_more(sandbox):
    gpu = OneGpu(sandbox, "i915", fdinfo(resident_local0=1))
    node = "7f0000000000-7f0000001000 rw-s 100000000 00:05 491 /dev/dri/renderD128\n"
    private = "7e0000000000-7e0000001000 r--p 00000000 08:01 12 /home/me/diary\n"
    gpu.tree.write(f"proc/{GAME}/maps", (private + node).encode())
    gpu.tree.put(7, 5, fdinfo(resident_local0=1), "launcher").link(7, 5, NODE)
    gpu.tree.write("proc/7/maps", private.encode())
    gpu.tree.put(8, 5, "pos:\t0\n", "editor").link(8, 5, "/home/me/diary")
    capture = sandbox.directory / "capture"
    sandbox.judder("gpu", "--capture", capture, env=gpu.env)
    assert {path.parent.name: path.read_text() for path in capture.glob("t1/proc/*/maps")} == {
        str(GAME): node, "7": ""}
    assert not list(capture.glob("t*/proc/8"))
    replayed = json.loads(sandbox.judder("gpu", "--replay", capture, "--json").stdout)
    assert str(GAME) in sandbox.judder("gpu", "--replay", capture).stdout
    assert [len(interval["clients"]) for interval in replayed["intervals"]] == [1]
