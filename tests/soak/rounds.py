"""
A soak is made of rounds. A stream witnesses each, and between two nothing is written, so the apps'
own counts say exactly what it must hold. The session `ledger` runs through all of them, in a ring
that is far too small, and must account for the sum.
"""

import collections
import signal
import subprocess

from harness.programs import JUDDER, SANITIZER_FLAGS, TIMEOUT, Sandbox, wait_until
from harness.traces import Trace
from soak import accounting, footprint
from soak.apps import Tallies, read_tallies
from soak.device import Device
from soak.snapshots import Snapshots, check_failed_saves

N_RESIDENTS = 2
LOST_SHARE_MAX = 0.25  # if no burst were drained while it lasts, about half of this


class Soak:
    def __init__(self, sandbox: Sandbox, seed: int, max_steps: int = 10_000) -> None:
        """`max_steps` bounds an app's work in a round, so that a starved daemon can catch up."""
        self.sandbox = sandbox
        self.device = Device(sandbox, seed, max_steps)
        self.tallies: Tallies = {}
        self.events: collections.Counter[str] = collections.Counter()
        self.snapshots = Snapshots(sandbox)
        self.footprints: dict[str, list[footprint.Footprint]] = collections.defaultdict(list)

    def _streams(self) -> int:
        return sum(session["stream"] for session in self.sandbox.status()["sessions"])

    def _witness(self, pause: float) -> Trace:
        device, path = self.device, self.sandbox.directory / "witness.pftrace"
        witness = self.sandbox.spawn(JUDDER, "record", "-o", path, "--buffer", "8M",
                                     stderr=subprocess.PIPE)
        wait_until(self._streams, "the witness to start")
        for app in device.residents:
            app.resume()
        device.residents += [device.new_app(footprint.HeapProbe())
                             for _ in range(N_RESIDENTS - len(device.residents))]
        device.do_everything(pause)
        device.settle()
        witness.send_signal(signal.SIGINT)
        messages = witness.communicate(timeout=TIMEOUT)[1]
        assert witness.returncode == 0, messages
        wait_until(lambda: not self._streams(), "the streams to end")
        return Trace(path)

    def run_round(self, pause: float) -> None:
        trace = self._witness(pause)
        residents = {app.name: (app.process, app.heap) for app in self.device.residents}
        daemon = (self.device.daemon.process, self.device.heap)
        for name, (process, heap) in {"judderd": daemon, **residents}.items():
            assert heap
            self.footprints[name].append({**footprint.measure(process.pid), **heap.measure()})

        latest = read_tallies(self.device.tallies)
        self.events += accounting.check_whole_stream(trace, self.tallies, latest)
        self.events["GPU samples"] += len(trace.counters.where(category="gpu"))
        self.events["from forked children"] += sum(
            account.kept for account in trace.accounts if account.pid and "." in account.process)
        self.tallies.update(latest)
        for name in latest.keys() - residents:
            (self.device.tallies / name).unlink()

        self.sandbox.judder("snapshot", "ledger", "-o", "ledger.pftrace")
        ledger = accounting.check_trace(Trace(self.sandbox.directory / "ledger.pftrace"), {},
                                        self.tallies)
        assert ledger["written"] == self.events["written"], \
            f"{self.events['written']} events were written, but the ring accounts for {ledger}"
        self.snapshots.check_new(self.tallies)

    def check_end(self) -> None:
        status = self.sandbox.status()
        assert status["daemon"]["producers_rejected"] == 0, "judderd cut an app off"
        for app in self.device.residents:
            app.leave()
            app.wait()
        self.device.daemon.stop()
        check_failed_saves(self.device.daemon.log(), status["storage"]["failed"])
        self.snapshots.check_new(self.tallies)

    def check_proof(self) -> None:
        """A run of several rounds must have met all that it is meant to try."""
        # Under a sanitizer the apps do not fork.
        forked = [] if SANITIZER_FLAGS else ["from forked children"]
        lacking = [f"'{what}'" for what in ["kept", "dropped", "GPU samples", *forked]
                   if not self.events[what]]
        lacking += [f"'{kind}' snapshots with events" for kind in self.snapshots.lacking()]
        assert not lacking, f"the run proves too little: it had no {', no '.join(lacking)}"
        lost = self.events["written"] - self.events["kept"]
        assert lost <= LOST_SHARE_MAX * self.events["written"], f"too much was lost: {self.events}"
