"""A machine with NVIDIA's driver: a tree of files, and programs/nvml_stand_in.c as its library."""

import collections

from harness.gpu_tree import GpuTree
from harness.programs import BUILD, wait_until
from harness.traces import Rows, Trace

ADDRESS = "0000:01:00.0"
OTHER = "0000:0a:00.0"
GAME, SOLVER, SHELL = 4000001, 4000002, 4000003
MIB = 1 << 20
ALL_ONES = -1

SCRIPT = {
    "all": "", "busy": "63 21", "clocks": "1800 1700 7000", "temperature": 71, "fan": 1450,
    "memory_v2": f"{8192 * MIB} {200 * MIB} {1000 * MIB}", "memory": f"{8192 * MIB} {1200 * MIB}",
    "energy": "5000 120", "power": 95500, "reasons": 0x20,
    "graphics": f"{GAME} {700 * MIB} {SHELL} {40 * MIB}",
    "compute": f"{SOLVER} {260 * MIB} {GAME} {700 * MIB}",
    "samples": f"{GAME} 55 {SOLVER} 8",
}

Call = collections.namedtuple("Call", "ts function gpu file")


def named(counter, address=ADDRESS):
    return f"GPU {counter} (nvidia {address})"


class Nvidia:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.tree = GpuTree(sandbox.directory / "root")
        self.directory = self.tree.root / "nvml"
        self.daemon = None
        for pid, name in {GAME: "game", SOLVER: "solver", SHELL: "shell"}.items():
            self.tree.write(f"proc/{pid}/comm", name)
        self.script(".", init="", all="", shutdown="")
        (self.directory / "calls").touch()
        self.install("current")
        sandbox.env.update(JUDDER_GPU_ROOT=str(self.tree.root), NVML_STAND_IN=str(self.directory),
                           LD_LIBRARY_PATH=str(self.directory))

    def install(self, generation):
        self.library = self.directory / "libnvidia-ml.so.1"
        self.library.unlink(missing_ok=True)
        self.library.symlink_to(BUILD / f"tests/.libs/nvml_{generation}.so")

    def script(self, address=ADDRESS, **files):
        """None leaves a file out, which makes its query unsupported."""
        for name, content in files.items():
            if content is not None:
                self.tree.write(f"nvml/{address}/{name}", content)

    def set_power(self, address=ADDRESS, **files):
        for name, content in files.items():
            self.tree.write(f"sys/bus/pci/devices/{address}/power/{name}", content)

    def add_gpu(self, address=ADDRESS, status="active", control="on", **script):
        """It has no DRM node."""
        self.script(address, **{**SCRIPT, **script})
        self.set_power(address, runtime_status=status, control=control)
        self.tree.write(f"sys/bus/pci/drivers/nvidia/{address}/uevent", "PCI_ID=10DE:2484")

    def start(self, config=""):
        self.daemon = self.sandbox.start_daemon("[session default]\nsources = nvml\n" + config)

    def calls(self, **wanted):
        lines = (self.directory / "calls").read_text().split("\n")[:-1]
        calls = Rows(Call(int(ts), *rest) for ts, *rest in map(str.split, lines))
        return calls.where(**wanted)

    def await_call(self, count=1, **wanted):
        wait_until(lambda: len(self.calls(**wanted)) >= count, f"{count} calls with {wanted}")

    def snapshot(self, session="default"):
        path = self.sandbox.directory / "nvml.pftrace"
        self.sandbox.judder("snapshot", session, "-o", path)
        return path

    def await_sample(self, session="default", **wanted):
        """Gives all counters' samples."""
        def look():
            counters = Trace(self.snapshot(session)).counters
            return counters.where(**wanted) and counters
        return wait_until(look, str(wanted))

    def await_status(self, text):
        def look():
            status = next(s for s in self.sandbox.status()["sources"] if s["name"] == "nvml")
            return text in status["detail"] and status
        return wait_until(look, f"the status to say '{text}'")
