"""Drives tests/integration/programs/tracer*.c, and looks at what it left in a session."""

import os
import select
import signal
import subprocess

from harness.programs import BUILD, TIMEOUT, wait_until
from harness.traces import Trace

PROGRAMS = BUILD / "tests/integration/programs"
TRACER_COMMAND = [PROGRAMS / "tracer"]


class Tracer:
    """tracer.spans(10) sends the line "spans 10", and returns the answer."""

    def __init__(self, sandbox, *command, **options):
        self.process = sandbox.spawn(*(command or TRACER_COMMAND), stdin=subprocess.PIPE,
                                     stdout=subprocess.PIPE, **options)
        self.pid = self.process.pid

    def send(self, *words):
        print(*words, file=self.process.stdin, flush=True)

    def answer(self):
        assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "the app is stuck"
        return int(self.process.stdout.readline())

    def __getattr__(self, name):
        return lambda *args: self.send(name, *args) or self.answer()

    def exit(self):
        self.process.stdin.close()
        assert self.process.wait(TIMEOUT) == 0


def miss_a_frame_on_the_gpu(sandbox):
    app = Tracer(sandbox, PROGRAMS / "stutter_app")
    app.staged(5, 0, 0, 6, 8)
    app.staged(1, 0, 0, 300, 8)
    return app


def freeze(process):
    """Stops a child, and returns once it has stopped."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)


def thaw(process):
    process.send_signal(signal.SIGCONT)


def events_in(trace, pid):
    """Counts a process's events from the trace's rows alone."""
    spans = trace.slices.where(pid=pid)
    marks = trace.instants.where(pid=pid, category=lambda category: category != "judder")
    return (sum(1 if span.category == "frame.gpu" or span.dur is None
                or span.args.keys() & {"judder_cut", "judder_restored"} else 2 for span in spans)
            + len(marks) + len(trace.counters.where(pid=pid, gap=False)))


def check_account(trace, pid, written):
    """Events written = events in the trace + events counted as lost. Returns the account."""
    account = trace.accounts.one(pid=pid)
    assert (account.written, account.kept) == (written, events_in(trace, pid))
    assert written == (account.kept + account.dropped + account.overwritten + account.unmatched
                       + account.trimmed)
    return account


def snapshot(sandbox, *args):
    sandbox.judder("snapshot", *args, "-o", "snapshot.pftrace")
    return Trace(sandbox.directory / "snapshot.pftrace")


def wait_for_producers(sandbox, count):
    wait_until(lambda: sandbox.status()["daemon"]["producers"] == count, f"{count} producers")


def start_daemon_seeing(sandbox, stand_in, in_place_of):
    """Starts judderd in a mount namespace where one file is another. Skips if it may not."""
    import pytest  # which the benchmarks, the other users of this file, do without

    if sandbox.run("unshare", "--mount", "true", status=None).returncode != 0:
        pytest.skip("needs to make a mount namespace")
    script = f'mount --bind "$0" {in_place_of} && exec "$@"'
    return sandbox.start_daemon(wrapper=["unshare", "--mount", "sh", "-c", script, stand_in])
