"""Real processes as GPU clients in the real /proc, through programs/fdinfo_stand_in.c."""

import os
import subprocess
import sys

from harness.gpu_tree import GpuTree
from harness.programs import BUILD

STAND_IN = BUILD / "tests/integration/programs/.libs/fdinfo_stand_in.so"

# It runs each line that it is sent, and answers when that is done.
APP = """
import mmap, os, sys
for line in sys.stdin:
    exec(line)
    print(flush=True)
"""


class StandInGpu:
    """A tree with one GPU in its /sys, whose /proc is the machine's."""

    def __init__(self, directory, driver="i915"):
        self.directory = directory
        tree = GpuTree(directory / "root")
        tree.add_gpu(driver)
        (tree.root / "proc").rmdir()
        (tree.root / "proc").symlink_to("/proc")
        asan_options = os.environ.get("ASAN_OPTIONS", "")
        self.env = {"JUDDER_GPU_ROOT": str(tree.root), "LD_PRELOAD": str(STAND_IN),
                    "ASAN_OPTIONS": f"{asan_options}:verify_asan_link_order=0"}

    def node(self, name, text):
        """A file whose holders are one client, with `text` in their fdinfo."""
        path = self.directory / name / "dev/dri/renderD128"
        path.parent.mkdir(parents=True)
        path.write_text(text)
        return path


class App:
    def __init__(self, sandbox, first_line="pass", **options):
        self.process = sandbox.spawn(sys.executable, "-ISc", APP, stdin=subprocess.PIPE,
                                     stdout=subprocess.PIPE, **options)
        self.pid = self.process.pid
        self.do(first_line)

    def do(self, line):
        print(line, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline()

    def end(self):
        self.process.kill()
        self.process.wait()
