"""An X server and a Wayland compositor, for tests that run apps on Mesa's software renderers."""

import contextlib
import os
import pathlib
import subprocess
import tempfile

from harness.programs import SANITIZER_LIBRARIES, is_listening, wait_until

SOFTWARE_MESA = {"LIBGL_ALWAYS_SOFTWARE": "1", "LP_NUM_THREADS": "0",
                 "MESA_SHADER_CACHE_DISABLE": "true"}
WESTON_INI = """[core]
idle-time=0
[shell]
startup-animation=none
close-animation=none
panel-position=none
background-color=0xff000000
[input-method]
path=
"""


@contextlib.contextmanager
def xvfb_server():
    """Gives the environment for its clients, who may be any user, and its process."""
    server = subprocess.Popen(["Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24",
                               "-nolisten", "tcp", "-noreset"], stdout=subprocess.PIPE, text=True)
    with server:
        try:
            number = server.stdout.readline().strip()
            assert number, "Xvfb did not start"
            yield {"DISPLAY": f":{number}", **SOFTWARE_MESA}, server
        finally:
            server.terminate()


@contextlib.contextmanager
def xvfb():
    with xvfb_server() as (env, _):
        yield env


@contextlib.contextmanager
def weston():
    """Gives the environment for its clients, and its process. It repaints every 25 ms or so."""
    with tempfile.TemporaryDirectory(prefix="judder-weston-") as directory:
        env = {"XDG_RUNTIME_DIR": directory, "WAYLAND_DISPLAY": "wayland-test"}
        pathlib.Path(directory, "weston.ini").write_text(WESTON_INI)
        server = subprocess.Popen(
            ["weston", "--backend=headless-backend.so", "--use-pixman", "--width=640",
             "--height=480", "--socket=wayland-test", f"--config={directory}/weston.ini",
             f"--log={directory}/log"], env={**os.environ, **env}, stderr=subprocess.DEVNULL)

        def is_ready():
            assert server.poll() is None, pathlib.Path(directory, "log").read_text()
            return is_listening(f"{directory}/wayland-test")

        with server:
            try:
                wait_until(is_ready, "weston's socket")
                yield {**env, **SOFTWARE_MESA}, server
            finally:
                server.kill()


def preload(*libraries):
    """The environment that preloads these into a program, even one built without the sanitizer."""
    if not SANITIZER_LIBRARIES:
        return {"LD_PRELOAD": " ".join(map(str, libraries))}
    runtime = subprocess.check_output(
        [os.environ.get("CC", "cc"), f"-print-file-name=lib{SANITIZER_LIBRARIES[0]}.so"],
        text=True).strip()
    # Mesa and the system's programs leak.
    return {"LD_PRELOAD": " ".join(map(str, [runtime, *libraries])),
            "ASAN_OPTIONS": "detect_leaks=0"}
