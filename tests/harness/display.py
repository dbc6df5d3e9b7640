"""An X server with Mesa's software renderer, for tests that run GL apps."""

import contextlib
import os
import subprocess

from harness.programs import SANITIZER_FLAGS


@contextlib.contextmanager
def xvfb():
    """Gives the environment for its clients, who may be any user."""
    server = subprocess.Popen(["Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24",
                               "-nolisten", "tcp", "-noreset"], stdout=subprocess.PIPE, text=True)
    with server:
        try:
            number = server.stdout.readline().strip()
            assert number, "Xvfb did not start"
            yield {"DISPLAY": f":{number}", "LIBGL_ALWAYS_SOFTWARE": "1", "LP_NUM_THREADS": "0",
                   "MESA_SHADER_CACHE_DISABLE": "true"}
        finally:
            server.terminate()


def preload(*libraries):
    """The environment that preloads these into a program, even one built without ASan."""
    if not SANITIZER_FLAGS:
        return {"LD_PRELOAD": " ".join(map(str, libraries))}
    runtime = subprocess.check_output([os.environ.get("CC", "cc"), "-print-file-name=libasan.so"],
                                      text=True).strip()
    # Mesa and the system's programs leak.
    return {"LD_PRELOAD": " ".join(map(str, [runtime, *libraries])),
            "ASAN_OPTIONS": "detect_leaks=0"}
