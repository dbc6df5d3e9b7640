"""`make bench-footprint`: what judder takes beside one app. See docs/performance.md."""

import collections
import contextlib
import pathlib
import re
import shutil
import statistics
import tempfile
import time

from harness import bus
from harness.gpu_tree import built_with
from harness.programs import BUILD, wait_until
from perf.contest import PROGRAMS, Player, Recorder, under_judder
from perf.idle import add_idle_gpus, new_sandbox
from perf.own_code import FENCES, FRAMES_A_TURN, null_gl
from perf.paced import AT_60_FPS, PROGRAM, Load, drawing
from perf.table import row
from perf.tracers import Lttng, cpu_ns
from perf.triggers import SHIPPED

MIB = 1 << 20
RING_BYTES = 8 * MIB
THREAD_BUFFER_BYTES = 512 << 10
LAUNCHES = 5
HEAP_TRIM_S = 1  # judderd gives memory back within this

Memory = collections.namedtuple("Memory", "resident proportional anonymous libc")


def kilobytes(pid, file, name):
    text = pathlib.Path(f"/proc/{pid}/{file}").read_text()
    return 1024 * int(re.search(rf"^{name}:\s*(\d+)", text, re.MULTILINE)[1])


def memory_of(*pids):
    return Memory(*(sum(kilobytes(pid, "smaps_rollup", name) for pid in pids)
                    for name in ["Rss", "Pss", "Anonymous"]),
                  libc=sum(resident_in(pid, r"/libc\.so") for pid in pids))


def resident_in(pid, mapping):
    maps = pathlib.Path(f"/proc/{pid}/smaps").read_text()
    return 1024 * sum(map(int, re.findall(rf"{mapping}.*\n(?:.*\n)*?Rss:\s*(\d+)", maps)))


def wait_for_wrap(pid):
    wait_until(lambda: resident_in(pid, "judder-thread") > THREAD_BUFFER_BYTES, "a wrapped buffer")


def memory_row(what, memory, limit_mib=None):
    row(what, f"{memory.resident / MIB:.2f} MiB", "",
        f"PSS {memory.proportional / MIB:.2f}, anonymous {memory.anonymous / MIB:.2f}",
        *([f"< {limit_mib} MiB", memory.resident < limit_mib * MIB] if limit_mib else []))


def beside_ring(what, pid):
    assert resident_in(pid, r"/default\.ring") >= RING_BYTES
    time.sleep(HEAP_TRIM_S)
    memory = memory_of(pid)
    memory_row(what, memory._replace(resident=memory.resident - RING_BYTES,
                                     proportional=memory.proportional - RING_BYTES), 6)


def peak_while_saving(what, sandbox, pid):
    pathlib.Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
    for _ in range(3):
        sandbox.judder("snapshot")
    row(what, f"{(kilobytes(pid, 'status', 'VmHWM') - RING_BYTES) / MIB:.2f} MiB", "", "")


def fill_ring(sandbox, load):
    before = sandbox.session()["events"]
    with drawing(sandbox, load) as apps:
        # Asking the daemon for its status all the while would be a load of its own.
        wait_until(lambda: apps.draws() * load.events_per_draw > RING_BYTES // 2, "a full ring")
    assert sandbox.session()["events"]["overwritten"] > before["overwritten"]


def with_packaged_accounts(sandbox):
    """Without them libc asks each module of nsswitch.conf, and those stay loaded."""
    if sandbox.run("unshare", "--mount", "true", status=None).returncode:
        row("No mount namespace: judderd has this machine's accounts", "", "", "")
        return []
    (sandbox.directory / "passwd").write_text(bus.PASSWD + "judder-uplink:x:59004:59004::/:\n")
    (sandbox.directory / "group").write_text(bus.GROUP)
    return bus.SEEING_OWN_ACCOUNTS


@contextlib.contextmanager
def as_packaged(has_bus_and_gpu=False):
    with contextlib.ExitStack() as stack:
        sandbox = new_sandbox(stack)
        if has_bus_and_gpu:
            add_idle_gpus(sandbox, with_nvidia=False)
            bus.Bus(sandbox)
        yield sandbox, sandbox.start_daemon(SHIPPED, wrapper=with_packaged_accounts(sandbox))


def daemon_with_bus_and_gpu():
    if not (built_with("WITH_SYSTEMD") and shutil.which("dbus-daemon")):
        return
    with as_packaged(has_bus_and_gpu=True) as (sandbox, daemon), drawing(sandbox, AT_60_FPS) as app:
        fill_ring(sandbox, Load(5000, 100))
        wait_for_wrap(*app.pids())
        assert bus.bus_state(sandbox) == "serving"
        beside_ring("  anew, with a bus and a GPU", daemon.process.pid)
        for _ in range(3):
            sandbox.judder("snapshot")
        beside_ring("  the same after three snapshots", daemon.process.pid)


def daemon_beside_an_app():
    with as_packaged() as (sandbox, daemon), drawing(sandbox, AT_60_FPS) as app:
        pid = daemon.process.pid
        fill_ring(sandbox, Load(5000, 100))
        start_ns, seconds = cpu_ns(pid), 10
        time.sleep(seconds)
        share = (cpu_ns(pid) - start_ns) / 1e9 / seconds
        wait_for_wrap(*app.pids())
        totals = sandbox.judder("telemetry").stdout
        judged = re.search(r"^judder_frames_drawn_total.* (\d+)$", totals, re.MULTILINE)
        assert int(judged[1]) > 50 * seconds, "the app's frames were not judged"
        row("judderd beside an app at 60 fps", f"{share:.2%}", "", "of a core", "< 0.5%",
            share < 0.005)
        beside_ring("Its memory, less the full ring", pid)
        peak_while_saving("  at its peak, saving spans", sandbox, pid)
        beside_ring("  after those snapshots", pid)
        # These apps would fire the trigger, whose snapshots would add to those that are measured.
        assert daemon.reload(SHIPPED.replace("missed_frames >= 3 in 5s", "never")) is None
        for what, mode, n_frames, n_surfaces in [("frames with spans", "spans", 20_000, 1),
                                                 ("late frames", "late", 50_000, 1),
                                                 ("those of 1,000 surfaces", "late", 50_000, 1000)]:
            sandbox.run(PROGRAMS / "busy_app", mode, n_frames, n_surfaces)
            peak_while_saving(f"  saving {what}", sandbox, pid)
        beside_ring("  after all those", pid)


def lttng_daemons():
    if not (shutil.which("lttng-sessiond") and (BUILD / "tests/perf/spans_lttng").exists()):
        return
    with tempfile.TemporaryDirectory(prefix="judder-") as name, \
            contextlib.closing(Lttng(pathlib.Path(name))) as lttng:
        lttng.start()
        lttng.run("on", 2_000_000)
        lttng.snapshot()
        pids = lttng.daemon_pids()
        rings = sum(resident_in(pid, "/dev/shm/shm-ust-consumer") for pid in pids)
        row("LTTng's daemons, less their rings", "",
            f"{(memory_of(*pids).resident - rings) / MIB:.2f} MiB",
            f"anonymous {memory_of(*pids).anonymous / MIB:.2f}")


def median_excess(pairs):
    return Memory(*(statistics.median(a - b for a, b in zip(ours, theirs))
                    for ours, theirs in zip(*(zip(*side) for side in zip(*pairs)))))


def instrumented_app(sandbox):
    arguments = Load(1000, 100, has_frames=True, processes=0).arguments
    bare, app = (sandbox.spawn(program, *arguments) for program in [f"{PROGRAM}_disabled", PROGRAM])
    wait_for_wrap(app.pid)
    pair = memory_of(app.pid), memory_of(bare.pid)
    bare.kill()
    app.kill()
    return pair


def unmodified_app(recorder, env):
    with contextlib.ExitStack() as stack:
        ours, bare = (Player(stack, recorder, command, env)
                      for command in [under_judder(null_gl(1)), null_gl(1)])
        bare.play(FRAMES_A_TURN)
        wait_until(lambda: [ours.play(FRAMES_A_TURN) for _ in range(10)] and
                   resident_in(ours.pid, "judder-thread") > THREAD_BUFFER_BYTES, "a wrapped buffer")
        return memory_of(ours.pid), memory_of(bare.pid)


def apps():
    with contextlib.ExitStack() as stack:
        recorder = Recorder(stack)
        extra = median_excess([instrumented_app(recorder.sandbox) for _ in range(LAUNCHES)])
        memory_row("An app's extra memory", extra, 1)
        row("  of that, more of libc mapped", f"{extra.libc / MIB:.2f} MiB", "", "")
        if not (PROGRAMS / "gl_frames").exists():
            return
        for what, env in [("timer queries", {}), ("fences", FENCES)]:
            memory_row(f"  the GL shim, {what}",
                       median_excess([unmodified_app(recorder, env) for _ in range(LAUNCHES)]))


def main():
    print()
    row("Footprint", "judder", "peer", "", "target")
    daemon_beside_an_app()
    daemon_with_bus_and_gpu()
    lttng_daemons()
    apps()


if __name__ == "__main__":
    main()
