"""judder record."""

import json
import os
import re
import shutil
import signal
import time

import pytest

from harness import cli
from harness.emulation import needs_subreaper
from harness.gpu_tree import built_with
from harness.programs import BUILD, JUDDER, wait_until
from harness.traces import Trace, judge


@pytest.fixture(params=["private", "running"])
def either_daemon(request, sandbox):
    return sandbox.start_daemon() if request.param == "running" else None


def record_app(sandbox, *args, **options):
    return cli.spawn(sandbox, "record", "-o", "a.pftrace", *args, "--", cli.DRAW_FRAMES, **options)


def recording_status(sandbox):
    """Of the private daemon if there is one."""
    directory = next((sandbox.directory / "tmp").iterdir(), sandbox.runtime)
    result = sandbox.judder("status", "--json", env={"JUDDER_RUNTIME_DIR": str(directory)})
    status = json.loads(result.stdout)
    (stream,) = [session for session in status["sessions"] if session["stream"]]
    return status["daemon"], stream


def bytes_written(judder):
    """To its output, which has no name yet."""
    paths = [f"/proc/{judder.pid}/fd/{fd}" for fd in os.listdir(f"/proc/{judder.pid}/fd")]
    return sum(os.path.getsize(path) for path in paths if os.path.isfile(path))


def test_it_records_a_command_and_sums_it_up(sandbox, either_daemon):
    result = cli.run(sandbox, "record", "-o", "a.pftrace", "--", cli.DRAW_FRAMES, input="120\n")
    path, pid = sandbox.directory / "a.pftrace", int(result.stdout)
    assert cli.frames_in(path) == 120
    assert Trace(path).accounts.one(pid=pid).kept == 480
    kib = float(re.search(r"wrote a.pftrace: ([\d.]+) KiB", result.stderr)[1])
    assert kib == round(path.stat().st_size / 1024, 1)
    assert f"draw_frames (pid {pid}): 120 frames; 480 events" in result.stderr
    verdict = sandbox.judder("report", path).stdout.partition("\n\n")[0]
    assert f"window (pid {pid})" in verdict and " fps" in verdict
    assert result.stderr.endswith(verdict + "\n")
    assert "warning" not in result.stderr and "judderd:" not in result.stderr
    assert os.listdir(sandbox.directory / "tmp") == []
    if either_daemon:
        (session,) = sandbox.status()["sessions"]
        assert pid in [producer["pid"] for producer in session["producers"]]
    judge(path)


def test_it_passes_its_options_on(sandbox):
    judder = record_app(sandbox, "--categories", "gfx,-frame", "--sources", "none")
    cli.draw(judder, 5)
    daemon, stream = recording_status(sandbox)
    assert (stream["buffer_bytes"], stream["sources"]) == (64 << 20, [])
    cli.finish(judder, 0)
    assert not cli.is_alive(daemon["pid"])
    assert Trace(sandbox.directory / "a.pftrace").slices.column("name") == ["draw"] * 5


@pytest.mark.skipif(not (built_with("WITH_FDINFO") and built_with("WITH_SYSFS")),
                    reason="built without fdinfo or sysfs")
def test_it_names_a_source_that_can_be_mended_and_not_each_without_hardware(sandbox):
    sandbox.start_daemon(env={"JUDDER_GPU_ROOT": str(sandbox.directory / "nowhere")})
    errors = cli.run(sandbox, "record", "--duration", "10ms", "--sources", "fdinfo,sysfs").stderr
    assert "no events from any app" in errors
    assert "nothing from fdinfo: cannot read" in errors and "sysfs" not in errors
    errors = cli.run(sandbox, "record", "--duration", "10ms", "--sources", "sysfs").stderr
    assert "no vsyncs or GPU samples: this machine has no device counters" in errors


def test_it_keeps_more_than_its_buffer_holds(sandbox):
    judder = record_app(sandbox, "--buffer", "256K")
    for _ in range(10):
        cli.draw(judder, 2000)
        wait_until(lambda: recording_status(sandbox)[1]["used_bytes"] == 0, "the ring to empty")
    cli.finish(judder, 0)
    assert cli.frames_in(sandbox.directory / "a.pftrace") == 20000


def test_default_names_replace_nothing(sandbox, daemon):
    now = time.time()
    taken = [time.strftime("judder-%Y%m%d-%H%M%S.pftrace", time.localtime(now + second))
             for second in range(cli.TIMEOUT)]
    for name in taken:
        (sandbox.directory / name).touch()
    judders = [cli.spawn(sandbox, "record", "--", cli.DRAW_FRAMES) for _ in range(3)]
    for judder in judders:
        cli.draw(judder, 1)
    names = {re.search(r"wrote (\S+):", cli.finish(judder, 0))[1] for judder in judders}
    assert len(names) == 3 and set(cli.traces(sandbox)) == names | set(taken)
    assert all(cli.frames_in(sandbox.directory / name) for name in names)
    assert not any((sandbox.directory / name).stat().st_size for name in taken)


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_it_streams_while_the_command_prints(sandbox, output):
    judder = cli.spawn(sandbox, "record", "-o", output, "--", cli.DRAW_FRAMES, text=False)
    cli.draw(judder, 10, answers=judder.stderr)
    cli.wait_for_bytes(judder.stdout)
    trace, _ = judder.communicate(timeout=cli.TIMEOUT)
    (sandbox.directory / "a.pftrace").write_bytes(trace)
    assert judder.returncode == 0 and cli.frames_in(sandbox.directory / "a.pftrace") == 10


def test_a_closed_stderr_does_not_reach_the_trace(sandbox):
    cli.run(sandbox, "record", "-o", "a.pftrace", "--duration", "10ms",
            preexec_fn=lambda: os.close(2))
    assert Trace(sandbox.directory / "a.pftrace").instants.one(name="snapshot")


def test_duration_ends_the_command_with_sigterm(sandbox):
    script = "trap 'echo terminated; exit 3' TERM; sleep 600 & wait"
    result = cli.run(sandbox, "record", "-o", "a.pftrace", "--duration", "2s", "sh", "-c", script)
    assert result.stdout == "terminated\n"
    assert Trace(sandbox.directory / "a.pftrace").instants.one(name="snapshot")


def test_a_command_that_ends_first_gives_its_status(sandbox):
    cli.run(sandbox, "record", "--duration", "1h", "sh", "-c", "exit 3", status=3)


def ignore_sigterm():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def test_duration_kills_the_whole_family_while_the_reader_is_stalled(sandbox):
    needs_subreaper()
    script = ('(setsid sleep 600 & echo $!); sleep 600 & echo $!; echo $$; '
              'echo 1000 | "$0" >/dev/null; wait')
    reader, writer = cli.small_pipe()
    started = time.monotonic()
    with writer:
        judder = cli.spawn(sandbox, "record", "-o", "-", "--duration", "3s", "sh", "-c", script,
                           cli.DRAW_FRAMES, stdout=writer, preexec_fn=ignore_sigterm)
    pids = [int(cli.read_line(judder.stderr)) for _ in range(3)]
    wait_until(lambda: not any(map(cli.is_alive, pids)), "SIGKILL")
    assert time.monotonic() - started >= 5 and judder.poll() is None
    (sandbox.directory / "a.pftrace").write_bytes(reader.readall())
    cli.finish(judder, 0)
    assert cli.frames_in(sandbox.directory / "a.pftrace") == 1000


def stalled_record(sandbox, frames, *args):
    reader, writer = cli.small_pipe()
    with writer:
        judder = cli.spawn(sandbox, "record", "-o", "-", *args, cli.DRAW_FRAMES, stdout=writer)
    pid = cli.draw(judder, frames, answers=judder.stderr)
    cli.wait_for_bytes(reader)
    return judder, reader, pid


def test_losses_are_reported_with_the_fix(sandbox):
    judder, reader, pid = stalled_record(sandbox, 100000, "--buffer", "64K")
    os.kill(pid, signal.SIGKILL)
    (sandbox.directory / "a.pftrace").write_bytes(reader.readall())
    errors = cli.finish(judder, 137)
    lost = sum(Trace(sandbox.directory / "a.pftrace").accounts.column("overwritten"))
    assert lost > 0 and re.search(rf"warning: {lost} of \d+ events .* raise --buffer", errors)


def test_a_further_signal_gives_up_on_a_stalled_reader(sandbox):
    judder, reader, _ = stalled_record(sandbox, 1000)
    # The first are for the command.
    wait_until(lambda: judder.terminate() or judder.poll() is not None, "judder to give up")
    assert "interrupted while waiting for the reader" in cli.finish(judder, 1)
    assert os.listdir(sandbox.directory / "tmp") == []


def test_a_reader_that_leaves_ends_the_command(sandbox):
    judder, reader, pid = stalled_record(sandbox, 1000)
    reader.close()
    judder.wait(cli.TIMEOUT)
    assert "its reader has gone" in cli.finish(judder, 1)
    assert not cli.is_alive(pid)


def test_ctrl_c_leaves_a_whole_trace(sandbox, either_daemon):
    terminal = cli.Terminal(sandbox, "record", "-o", "a.pftrace", "--", cli.DRAW_FRAMES)
    terminal.type("50\n")
    terminal.expect("50")  # the echo
    pid = int(cli.read_line(terminal.screen))
    terminal.type("\x03")
    terminal.expect("50 frames")
    cli.finish(terminal.process, 130)
    assert Trace(sandbox.directory / "a.pftrace").accounts.one(pid=pid).kept == 200


def test_without_a_command_it_records_the_running_apps(sandbox, daemon):
    app = sandbox.spawn(cli.DRAW_FRAMES, stdin=cli.PIPE, stdout=cli.PIPE)
    cli.draw(app, 100)
    terminal = cli.Terminal(sandbox, "record", "-o", "a.pftrace")
    assert cli.read_line(terminal.screen) == "judder: recording; Ctrl-C ends it"
    cli.draw(app, 9)
    terminal.type("\x03")
    cli.finish(terminal.process, 0)
    assert cli.frames_in(sandbox.directory / "a.pftrace") == 9


def test_without_a_command_or_a_daemon_it_explains(sandbox):
    result = cli.run(sandbox, "record", "--duration", "10ms")
    assert "no app can join a private judderd" in result.stderr
    assert len(cli.traces(sandbox)) == 1


def test_an_unwritable_output_starts_nothing(sandbox):
    result = cli.run(sandbox, "record", "-o", "absent/a.pftrace", "touch", "ran", status=1)
    assert "cannot write absent/a.pftrace" in result.stderr
    assert not (sandbox.directory / "ran").exists()


@pytest.mark.parametrize("output, prepare, message", [
    ("a.pftrace", cli.limit_file_size, "File too large"), ("/dev/full", None, "No space left")])
def test_a_failed_write_spares_the_app(sandbox, daemon, output, prepare, message):
    # The limit would also keep the app from making its buffers.
    app = sandbox.spawn(cli.DRAW_FRAMES, stdin=cli.PIPE, stdout=cli.PIPE)
    judder = cli.spawn(sandbox, "record", "-o", output, "cat", preexec_fn=prepare)
    cli.draw(judder, 1)
    cli.draw(app, 1000)
    assert message in cli.read_line(judder.stderr)
    cli.read_until(judder.stderr, "goes on, unrecorded")
    assert cli.draw(judder, 2) == 2
    cli.finish(judder, 1)
    assert cli.traces(sandbox) == []


@pytest.mark.parametrize("number, message", [(signal.SIGKILL, "went away"),
                                             (signal.SIGSTOP, "not responding")])
def test_what_arrived_from_a_failed_daemon_is_kept(sandbox, either_daemon, number, message):
    for name in "a.pftrace", "a.incomplete.pftrace":
        (sandbox.directory / name).write_text("old")
    judder = record_app(sandbox)
    cli.draw(judder, 2000)
    # Of 600 KB. If one drain takes everything, the spans' 85 KB come before the first frame.
    wait_until(lambda: bytes_written(judder) > 200_000, "some frames to arrive")
    os.kill(recording_status(sandbox)[0]["pid"], number)
    errors = cli.finish(judder, 1)
    if either_daemon:
        either_daemon.kill()
    assert message in errors and re.search(r"incomplete: \S*a-2.incomplete.pftrace has", errors)
    assert 0 < cli.frames_in(sandbox.directory / "a-2.incomplete.pftrace") <= 2000
    for name in "a.pftrace", "a.incomplete.pftrace":
        assert (sandbox.directory / name).read_text() == "old"
    assert os.listdir(sandbox.directory / "tmp") == []


@pytest.mark.parametrize("how", ["stop", "shutdown"])
def test_a_session_that_is_ended_for_it_is_whole(sandbox, daemon, how):
    judder = record_app(sandbox)
    pid = cli.draw(judder, 10)
    if how == "stop":
        sandbox.judder("stop", recording_status(sandbox)[1]["name"])
    else:
        daemon.stop()
    cli.read_until(judder.stderr, "ended early")
    assert Trace(sandbox.directory / "a.pftrace").accounts.one(pid=pid).kept == 40
    assert cli.draw(judder, 1) == pid
    assert "10 frames" in cli.finish(judder, 0)


@pytest.mark.parametrize("output", ["-", "/dev/null"])
def test_a_trace_that_is_not_kept_gets_its_verdict_too(sandbox, output):
    result = cli.run(sandbox, "record", "-o", output, cli.DRAW_FRAMES, input=b"30\n", text=False)
    assert re.search(rb"\nwindow \(pid \d+\): (\d+ of )?30 frames.*\n.* fps", result.stderr)


def test_a_large_stream_is_not_copied_for_a_verdict(sandbox):
    tracer = BUILD / "tests/integration/programs/tracer"
    result = cli.run(sandbox, "record", "-o", "/dev/null", tracer, input="paced_spans 600000\n")
    assert "too large to measure in passing: run 'judder report'" in result.stderr


def test_a_stopped_daemon_is_passed_over(sandbox, daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    result = cli.run(sandbox, "record", cli.DRAW_FRAMES, input="4\n")
    assert "not responding, so a private one records" in result.stderr
    assert "4 frames" in result.stderr


@cli.needs_root
def test_a_user_who_may_not_use_the_daemon_gets_a_private_one(sandbox, daemon):
    judder = cli.copy_programs(sandbox.directory / "bin")
    app = shutil.copy(cli.DRAW_FRAMES, judder.parent)
    env = cli.environment(sandbox, LD_LIBRARY_PATH=str(judder.parent / ".libs"))
    result = sandbox.run(judder, "record", "-o", "tmp/a.pftrace", app, input="4\n", env=env,
                         **cli.NOBODY)
    assert "group judder" in result.stderr
    assert cli.frames_in(sandbox.directory / "tmp/a.pftrace") == 4


@pytest.mark.parametrize("name", ["x" * 100, "absent/tmp"])
def test_an_unusable_tmpdir_is_passed_over(sandbox, name):
    (sandbox.directory / ("x" * 100)).mkdir()
    env = cli.environment(sandbox, TMPDIR=str(sandbox.directory / name),
                          XDG_RUNTIME_DIR=str(sandbox.directory / "tmp"))
    result = cli.run(sandbox, "record", "printenv", "JUDDER_RUNTIME_DIR", env=env)
    assert result.stdout.startswith(f"{sandbox.directory}/tmp/judder-")


def test_a_daemon_that_does_not_start(sandbox):
    judder = shutil.copy(JUDDER, sandbox.directory)
    shutil.copy(shutil.which("false"), sandbox.directory / "judderd")
    result = sandbox.run(judder, "record", "touch", "ran", status=1, env=cli.environment(sandbox))
    assert f"{sandbox.directory}/judderd did not start" in result.stderr
    assert sorted(os.listdir(sandbox.directory)) == ["judder", "judderd", "tmp"]
    assert os.listdir(sandbox.directory / "tmp") == []
