import pathlib
import shutil
import signal
import tempfile

import pytest

pytest.register_assert_rewrite("harness")

from harness.display import weston, xvfb  # noqa: E402
from harness.programs import Sandbox  # noqa: E402

# A shell's background job, or nohup, has these ignored, and our children would inherit that.
for number in [signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM]:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)
signal.pthread_sigmask(signal.SIG_SETMASK, [])


@pytest.fixture
def sandbox():
    # Not tmp_path: a socket's path has room for 107 bytes, and other users must reach it.
    directory = pathlib.Path(tempfile.mkdtemp(prefix="judder-test-"))
    directory.chmod(0o755)
    box = Sandbox(directory)
    try:
        yield box
    finally:
        box.close()
        shutil.rmtree(directory)


@pytest.fixture
def daemon(sandbox):
    """judderd with its default session."""
    return sandbox.start_daemon()


@pytest.fixture(scope="session")
def display():
    """The environment for a GL app."""
    with xvfb() as env:
        yield env


@pytest.fixture(scope="session")
def wayland():
    """The environment for a Wayland app."""
    with weston() as (env, _):
        yield env
