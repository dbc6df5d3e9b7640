"""`make bench-html`: the size of an hour's HTML page, and how long Chromium takes to draw it."""

import shutil
import statistics
import subprocess
import sys

from harness.browser import chromium
from harness.gpu_tree import built_with
from harness.programs import BUILD, JUDDER, new_sandbox
from perf.table import row

ROUNDS = 5
MILLION = 1_000_000
HOUR_OF_FRAMES = 60 * 3600


def page_of(directory, n_frames, n_spans, late_percent):
    trace, page = directory / "long.pftrace", directory / f"{n_frames}-{late_percent}.html"
    with trace.open("wb") as file:
        subprocess.run([BUILD / "tests/perf/long_trace", str(n_frames), str(n_spans),
                        str(late_percent)], stdout=file, check=True)
    subprocess.run([JUDDER, "report", trace, "-o", page], check=True)
    return page


def draw(browser, page, n_frames):
    """Gives the elapsed and the CPU seconds."""
    before = browser.cpu_seconds()
    cost = browser.open(page) / 1000, browser.cpu_seconds() - before
    # A page that shows little is quick, and would flatter judder.
    assert browser.text("h1").endswith(f" of {n_frames:,} frames missed"), browser.text("h1")
    assert len(browser.each("#timeline .plot")) == 6 and browser.each("#frames .mark")
    assert browser.problems == [], browser.problems
    return cost


def time_row(what, hour, short, *target):
    row(what, f"{hour:.2f} s", f"{short:.2f} s", f"{hour / short:.1f} x a page of 10 s", *target)


def main():
    if not built_with("WITH_HTML"):
        return
    if not shutil.which("chromium"):
        sys.exit("chromium is missing: run ./bootstrap install chromium")
    with new_sandbox() as box, chromium() as browser:
        short = page_of(box.directory, 600, 30, 2)
        for what, n_spans, late_percent in [("HTML: an hour at 60 fps", 30, 2),
                                            ("HTML: as many frames, all late", 10, 100)]:
            page = page_of(box.directory, HOUR_OF_FRAMES, n_spans, late_percent)
            size = page.stat().st_size
            row(what, f"{size / MILLION:.1f} MB", "", "", "< 10 MB", size < 10 * MILLION)
            elapsed, cpu, short_elapsed, short_cpu = map(statistics.median, zip(*(
                draw(browser, page, HOUR_OF_FRAMES) + draw(browser, short, 600)
                for _ in range(ROUNDS))))
            time_row("  drawn in", elapsed, short_elapsed, "<= 2 s", elapsed <= 2)
            time_row("  the browser's CPU time", cpu, short_cpu)


if __name__ == "__main__":
    row("", "judder", "peer", "", "target")
    main()
