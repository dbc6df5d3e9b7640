"""
A pytest plugin that fails a test if ThreadSanitizer reported anything during it. Each process
writes to a file as it finds a race, which so counts even if it is killed or its status is not read.
"""

import os
import pathlib
import shutil
import tempfile
from typing import Any, Generator

import pytest

SUPPRESSIONS = pathlib.Path(__file__).with_name("races.supp")


class RaceReports:
    def __init__(self) -> None:
        # Some tests run programs as another user, who may not be able to read the sources.
        self._directory = pathlib.Path(tempfile.mkdtemp(prefix="judder-races-"))
        self._directory.chmod(0o1777)
        suppressions = shutil.copy(SUPPRESSIONS, self._directory)
        os.chmod(suppressions, 0o644)
        self._bytes_taken: dict[pathlib.Path, int] = {}
        # libjudder starts its thread again in the child of a fork, which is fatal by default.
        self.options = (f"log_path={self._directory}/report:suppressions={suppressions}:"
                        "die_after_fork=0:atexit_sleep_ms=0")

    def _take_new(self) -> str:
        text = b""
        for path in sorted(self._directory.glob("report.*")):
            new = path.read_bytes()[self._bytes_taken.setdefault(path, 0):]
            self._bytes_taken[path] += len(new)
            text += new
        return text.decode(errors="replace")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        """After a test's set-up, its body and its teardown."""
        report = (yield).get_result()
        if races := self._take_new():
            report.longrepr = f"{report.longreprtext}\n{races}"
            report.outcome = "failed"

    def pytest_unconfigure(self) -> None:
        shutil.rmtree(self._directory)
