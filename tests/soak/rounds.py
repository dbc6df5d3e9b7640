"""
A soak is made of rounds. A stream witnesses each, and between two nothing is written, so the apps'
own counts say exactly what it must hold. The session `ledger` runs through all of them, in a ring
that is far too small, and must account for the sum.
"""

import collections
import signal
import subprocess

from harness.programs import JUDDER, TIMEOUT, Sandbox, wait_until
from harness.traces import Trace
from soak import accounting, footprint
from soak.apps import Tallies, read_tallies
from soak.device import Device

N_RESIDENTS = 2


class Soak:
    def __init__(self, sandbox: Sandbox, seed: int, max_steps: int = 10_000) -> None:
        """`max_steps` bounds an app's work in a round, so that a starved daemon can catch up."""
        self.sandbox = sandbox
        self.device = Device(sandbox, seed, max_steps)
        self.tallies: Tallies = {}
        self.events: collections.Counter[str] = collections.Counter()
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
        device.residents += [device.new_app() for _ in range(N_RESIDENTS - len(device.residents))]
        device.do_everything(pause)
        device.settle()
        witness.send_signal(signal.SIGINT)
        messages = witness.communicate(timeout=TIMEOUT)[1]
        assert witness.returncode == 0, messages
        wait_until(lambda: not self._streams(), "the streams to end")
        return Trace(path)

    def run_round(self, pause: float) -> None:
        trace = self._witness(pause)
        residents = {app.name: app.process.pid for app in self.device.residents}
        for name, pid in {"judderd": self.device.daemon.process.pid, **residents}.items():
            self.footprints[name].append(footprint.measure(pid))
        self.footprints["judderd"][-1].update(self.device.heap.measure())

        latest = read_tallies(self.device.tallies)
        self.events += accounting.check_whole_stream(trace, self.tallies, latest)
        self.events["GPU samples"] += len(trace.counters.where(category="gpu"))
        self.tallies.update(latest)
        for name in latest.keys() - residents:
            (self.device.tallies / name).unlink()

        self.sandbox.judder("snapshot", "ledger", "-o", "ledger.pftrace")
        ledger = accounting.check_trace(Trace(self.sandbox.directory / "ledger.pftrace"), {},
                                        self.tallies)
        assert ledger["written"] == self.events["written"], \
            f"{self.events['written']} events were written, but the ring accounts for {ledger}"

    def check_end(self) -> None:
        status = self.sandbox.status()
        assert status["daemon"]["producers_rejected"] == 0, "judderd cut an app off"
        # In time the budget is full of incidents that matter more than the next.
        storage = status["storage"]
        assert not storage["failed"] or "disk_budget" in storage["last_failure"], storage
        for app in self.device.residents:
            app.leave()
            app.wait()
        self.device.daemon.stop()
