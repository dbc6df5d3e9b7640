import os
import signal

import pytest

pytest.register_assert_rewrite("harness")

from harness.display import weston, xvfb  # noqa: E402
from harness.programs import UNDER_TSAN, new_sandbox  # noqa: E402
from harness.races import RaceReports  # noqa: E402

# A shell's background job, or nohup, has these ignored, and our children would inherit that.
for number in [signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM]:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)
signal.pthread_sigmask(signal.SIG_SETMASK, [])


def pytest_configure(config):
    if UNDER_TSAN:
        config.pluginmanager.register(reports := RaceReports())
        os.environ["TSAN_OPTIONS"] = f"{reports.options}:{os.environ.get('TSAN_OPTIONS', '')}"


@pytest.fixture
def sandbox():
    with new_sandbox() as box:
        yield box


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
