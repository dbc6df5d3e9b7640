"""The HTML forms of `report` and `compare`, as Chromium shows them."""

import json
import re
import shutil
import subprocess
import types

import pytest

from harness.browser import chromium
from harness.emulation import skip_if_emulated
from harness.gpu_tree import built_with
from harness.packets import gpu_samples, gpu_spec, packet
from harness.programs import BUILD, SOURCE, new_sandbox
from harness.protobuf import message
from harness.scene import Scene, ns, report_of
from harness.story import REFRESH, Story

pytestmark = [
    pytest.mark.skipif(not built_with("WITH_HTML"), reason="built with --disable-html"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")]

EXAMPLES = SOURCE / "tests/integration/metric_examples"
PLANTED = {
    40: ("app_cpu", 30), 80: ("app_blocked", 45), 120: ("cpu_contention", 25), 160: ("gpu", 60),
    200: ("gpu_contention", 70), 240: ("gpu_throttled", 100), 280: ("compositor", 20),
    320: ("dropped", 0)}
WORST = 240
PLOT = "#frames .plot"
HOSTILE = "</script><img src=x onerror=alert(1)><!--&amp;\x1b[2J\u202e"
HOSTILE_AS_SHOWN = "</script><img src=x onerror=alert(1)><!--&amp;␛[2J\ufffd"


@pytest.fixture(scope="module")
def shared_browser():
    skip_if_emulated("the page is the same, and Chromium is this machine's")
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(shared_browser):
    """Whatever a test does, the console stays empty, and only the page's own file is loaded."""
    shared_browser.forget()
    yield shared_browser
    shared_browser.settle()
    assert shared_browser.problems == []
    assert shared_browser.requests == shared_browser.opened


def page_of(sandbox, *args, command="report", status=0):
    sandbox.judder(command, *args, "-o", "page.html", status=status)
    return sandbox.directory / "page.html"


def page_of_scene(sandbox, scene):
    return page_of(sandbox, scene.write(sandbox.directory / "scene.pftrace"))


@pytest.fixture(scope="module")
def story():
    with new_sandbox() as box:
        trace = Story(360, PLANTED, {1: "browsing", 180: "routing"}).write(
            box.directory / "map.pftrace")
        report = report_of(box, trace)
        yield types.SimpleNamespace(
            box=box, trace=trace, page=page_of(box, trace), report=report,
            missed={miss["frame"]: miss for miss in report["missed"]})


def shows(text, value):
    """Whether the text is the value, rounded to the digits that it has."""
    decimals = len(text.partition(".")[2])
    return abs(float(text.replace(",", "")) - value) <= 0.501 * 10**-decimals


def show_all_rows(browser, section):
    while browser.each(f"{section} .long > button:not([hidden])"):
        browser.click(f"{section} .long > button")


def check_metrics(browser, report):
    show_all_rows(browser, "#metrics")
    rows = {row[0]: row[1:] for row in browser.rows("#metrics")}
    assert rows.keys() == report["metrics"].keys()
    for name, (unit, *cells) in rows.items():
        metric = report["metrics"][name]
        assert unit == metric["unit"] and any(cells)
        for key, text in zip(["avg", "median", "p95", "p99", "min", "max", "count"], cells):
            assert not text or shows(text, metric[key]), (name, key)


def selected(browser):
    return int(re.match(r"Frame (\d+)", browser.text("#frame h3"))[1])


def marks(browser):
    return browser.each("#frames .mark", "Number(node.dataset.frame)")


def time_axes(browser):
    """Each plot's labels, with their places."""
    return browser.each("#timeline .plot", """[...node.querySelectorAll(".dygraph-axis-label-x")]
        .map(label => [label.textContent, label.parentNode.style.left])""")


def test_the_verdict_comes_first_and_the_numbers_are_the_json_s(browser, story):
    browser.open(story.page)
    assert browser.each("main > section", "node.id") == [
        "verdict", "causes", "timeline", "misses", "histogram", "spans", "counters", "metrics"]
    assert browser.text("h1") == f"{len(PLANTED)} of 360 frames missed"
    worst = browser.text("#verdict .worst")
    assert f"frame {WORST} of map missed 6 refreshes: gpu_throttled" in worst
    assert story.missed[WORST]["explanation"] in worst

    assert [(name, state, int(frames), int(refreshes), int(frame))
            for name, state, frames, refreshes, _, frame in zip(
                browser.each("#causes code"), *list(zip(*browser.rows("#causes")))[1:])] == [
        (group["cause"], group["app_state"], group["frames"], group["refreshes"],
         group["worst"]["frame"]) for group in story.report["missed_by_cause"]]
    check_metrics(browser, story.report)
    rows = browser.rows("#counters")
    assert len(rows) == len(story.report["counters"])
    for label, _, *cells in rows:
        counter = story.report["counters"][label.removesuffix(", transcoder")]
        assert all(shows(text, counter[key]) for key, text in zip(["min", "avg", "max"], cells))


def test_the_histogram_has_every_frame_in_its_bin(browser, story):
    browser.open(story.page)
    times = story.report["metrics"]["frame_time"]["values"]
    bins = [re.match(r"([\d.]+) to ([\d.]+) ms: (\d+) frame", label).groups() for label in
            browser.each("#histogram [role=listitem]", "node.ariaLabel")]
    assert sum(int(count) for _, _, count in bins) == len(times)
    for low, high, count in bins:
        assert int(count) == sum(float(low) <= round(ms, 3) < float(high) for ms in times)


def test_the_span_tree_folds(browser, story):
    browser.open(story.page)
    draw, = story.report["span_tree"]
    rows = browser.rows("#spans")
    assert len(rows) == 3
    for (name, _, count, total, own, _, longest), span in zip(rows, [draw, *draw["children"]]):
        assert (name, int(count)) == (span["name"], span["count"])
        assert shows(total, span["total_ms"]) and shows(own, span["self_ms"])
        assert shows(longest, span["max_ms"])
    browser.click("#spans .branch")
    assert browser.rows("#spans") == rows[:1]
    browser.press("Enter")
    assert browser.rows("#spans") == rows


def test_a_click_on_a_miss_shows_its_evidence(browser, story):
    browser.open(story.page)
    colours = {}
    for frame, (cause, _) in PLANTED.items():
        shape = f'.mark[data-frame="{frame}"] .shape'
        browser.click(shape)
        miss, panel = story.missed[frame], browser.text("#frame")
        assert selected(browser) == frame
        assert all(miss[key] in panel for key in ["cause", "explanation", "app_state"])
        if cause != "dropped":
            assert miss["cause"] == cause
            colours[cause], = browser.each(shape, "getComputedStyle(node).fill")
    assert "was dropped" in panel
    assert len(set(colours.values())) == len(PLANTED) - 1


def test_any_frame_has_the_breakdown_that_the_command_gives(browser, story):
    browser.open(story.page)
    browser.click(PLOT, 0.08)
    number = selected(browser)
    assert browser.text("#frame h3") == f"Frame {number} was on time"
    assert browser.each("#frame .part") == ["CPU", "GPU", "Latency"]
    frame, = report_of(story.box, story.trace, "--frame", number)["frames"]
    cells = dict(browser.each("#frame th[scope=row]",
                              "[node.title, node.parentNode.cells[2].innerText]"))
    assert cells.keys() == frame["values"].keys() >= {"cpu/load tiles", "gpu/terrain"}
    # The page keeps times to the µs.
    assert all(shows(cells[name], round(ms, 3)) for name, ms in frame["values"].items())


def test_the_mouse_zooms_every_plot_together(browser, story):
    browser.open(story.page)
    whole = time_axes(browser)
    assert len(whole) == 6
    start, end = (browser.place(f'.mark[data-frame="{frame}"] .shape') for frame in [120, 240])
    browser.drag({**start, "x": start["x"] + 20}, {**start, "x": end["x"] - 20})
    browser.settle()
    assert sorted(marks(browser)) == [160, 200]
    zoomed = time_axes(browser)
    assert zoomed[0] != whole[0] and zoomed == [zoomed[0]] * 6
    browser.click(PLOT, clickCount=2)
    assert time_axes(browser) == whole


def test_the_keyboard_does_it_all(browser, story):
    browser.open(story.page)
    browser.press("Tab", "Tab")
    assert browser.text(":focus") == "Show this frame"
    browser.press("Enter")
    assert browser.each(f"{PLOT}:focus") and selected(browser) == WORST
    assert sorted(marks(browser)) == [200, 240, 280]
    for keys, frame in [(["n"], 280), (["p", "p"], 200), (["ArrowLeft"], 199), (["p"], 160),
                        (["ArrowRight"] * 2, 162), (["End"], 360), (["Home"], 1), (["n"], 40)]:
        browser.press(*keys)
        assert selected(browser) == frame
    browser.press("0")
    assert sorted(marks(browser)) == list(PLANTED)
    browser.press(*"++++")
    assert marks(browser) == [40]
    browser.press(*"d" * 6)
    assert marks(browser) == [80]
    browser.press(*"a" * 6, *"----")
    assert sorted(marks(browser)) == list(PLANTED)
    browser.press("Tab", " ")
    assert browser.each(":focus", "[node.parentNode.innerText, node.checked]") == [
        ["Frame time", False]]


def test_it_follows_the_system_s_theme_until_told_otherwise(browser, story):
    def is_dark():
        colour, = browser.each("body", "getComputedStyle(node).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour))) < 3 * 128

    def picture():
        return browser.each(f"{PLOT} canvas", "node.toDataURL()")

    browser.open(story.page, scheme="dark")
    dark_plot = picture()
    assert is_dark()
    browser.click("#theme")
    light_plot = picture()
    assert not is_dark() and light_plot != dark_plot
    browser.open(story.page, scheme="light")
    assert not is_dark() and picture() == light_plot


def test_it_fits_a_phone(browser, story):
    browser.open(story.page, width=390)
    assert browser.evaluate("document.documentElement.scrollWidth") == 390
    browser.click('.mark[data-frame="160"] .shape')
    assert selected(browser) == 160


def test_without_scripts_it_has_the_text_report(browser, story):
    browser.call("Emulation.setScriptExecutionDisabled", value=True)
    try:
        browser.load(story.page)
        assert browser.text("pre") == story.box.judder("report", story.trace).stdout
    finally:
        browser.call("Emulation.setScriptExecutionDisabled", value=False)


def counter_at(browser, share):
    """The readout with the mouse that far across the plot, and the share of the column inked."""
    point = browser.place(".counter .plot", share)
    browser.call("Input.dispatchMouseEvent", type="mouseMoved", **point)
    browser.settle()
    ink, = browser.each(".counter canvas:first-of-type", f"""(copy => {{
        copy.drawImage(node, -Math.round({share} * node.width), 0);
        return copy.getImageData(0, 0, 1, node.height).data
            .filter((alpha, i) => i % 4 === 3 && alpha > 0).length / node.height;
    }})(new OffscreenCanvas(1, node.height).getContext("2d"))""")
    return browser.text(".counter .readout").strip(), ink


def test_an_interval_counter_is_drawn_before_its_timestamp(browser, sandbox):
    (sandbox.directory / "busy.pftrace").write_bytes(
        packet((52, message((1, message(gpu_spec(1, "busy")))))) + b"".join(
            gpu_samples(ns(at), {1: busy}) for at, busy in [(0, 55), (500, 90), (1000, 10)]))
    browser.open(page_of(sandbox, "busy.pftrace"))
    texts, (high, low) = zip(*(counter_at(browser, share) for share in [0.3, 0.8]))
    assert texts == ("90", "10") and high > 3 * low > 0


def test_a_level_holds_until_the_next_sample_and_a_gap_is_empty(browser, sandbox):
    scene = Scene()
    clock = scene.counter("GPU clock", unit="MHz")
    for at, value in [(0, 200), (250, 800), (500, None), (750, 400)]:
        scene.sample(clock, ns(at), value)
    scene.finish(1000)
    browser.open(page_of_scene(sandbox, scene))
    texts, (low, high, gap, middle) = zip(*(counter_at(browser, share)
                                            for share in [0.25, 0.32, 0.7, 0.95]))
    assert texts == ("200 MHz", "800 MHz", "", "400 MHz")
    assert gap < low < middle < high


def test_a_long_counter_is_thinned_but_keeps_its_one_peak(browser, sandbox):
    (sandbox.directory / "long.json").write_text("[" + ",".join(
        f'{{"ph":"C","name":"n","ts":{at},"args":{{"v":{900 if at == 100_001 else at % 7}}}}}'
        for at in range(310_000)) + "]")
    browser.open(page_of(sandbox, "long.json"))
    assert "To keep the page small" in browser.text("#counters")
    # A canvas's first rows are its top.
    tops, = browser.each(".counter canvas:first-of-type", """(copy => {
        copy.drawImage(node, 0, -Math.round(node.height / 4) - 1);
        const { data } = copy.getImageData(0, 0, node.width, 1);
        return [...Array(node.width).keys()].filter(x => data[4 * x + 3] > 64 &&
            data[4 * x] < 150).map(x => x / node.width);
    })(new OffscreenCanvas(node.width, 1).getContext("2d"))""")
    assert tops and all(0.32 < share < 0.38 for share in tops)


def write_long_trace(path, n_frames, n_spans, late_percent):
    command = [BUILD / "tests/perf/long_trace", *map(str, [n_frames, n_spans, late_percent])]
    with path.open("wb") as file:
        subprocess.run(command, stdout=file, check=True)
    return path


def test_a_full_page_keeps_the_smallest_spans_only_for_misses(browser, sandbox):
    def passes_known():
        more = re.search(r"and (\d+) more, which grew less", browser.text("#frame"))
        return len(browser.each("#frame .cpu th.pass")) + int(more[1] if more else 0)

    trace = write_long_trace(sandbox.directory / "long.pftrace", 150_000, 12, 1)
    browser.open(page_of(sandbox, trace))
    trace.unlink()
    assert passes_known() >= 12 and "To stay small" not in browser.text("#frame")
    browser.click(PLOT)
    browser.press("Home", "ArrowRight")
    assert browser.text("#frame h3") == "Frame 2 was on time"
    assert 0 < passes_known() < 12 and "To stay small" in browser.text("#frame")
    assert "Begin to display" in browser.text("#frame")


def test_past_5000_misses_only_the_worst_have_evidence(browser, sandbox):
    write_long_trace(sandbox.directory / "late.pftrace", 8000, 1, 90)
    missed = report_of(sandbox, "late.pftrace")["missed"]
    browser.open(page_of(sandbox, "late.pftrace"))
    assert browser.text("h1") == f"{len(missed):,} of 8,000 frames missed" and len(missed) > 5000
    worst = next(miss for miss in missed if miss["frame"] == selected(browser))
    assert worst["refreshes"] == max(miss["refreshes"] for miss in missed)
    assert worst["explanation"] in browser.text("#frame")

    def severity(miss):
        return miss["refreshes"], miss["evidence"].get("frame_time_ms", 0)

    # The margin is for ties, which the page may break either way.
    mild = severity(sorted(missed, key=severity)[-5200])
    index, miss = next((i, miss) for i, miss in enumerate(missed) if i and severity(miss) < mild)
    browser.click(PLOT)
    browser.press("Home", *"n" * (index + (missed[0]["frame"] > 1)))
    assert miss["cause"] in browser.text("#frame")
    assert f"judder report FILE --frame {miss['frame']}." in browser.text("#frame")


def test_a_span_that_few_frames_have_is_usually_0(browser, sandbox):
    scene = Story(90, {60: ("app_cpu", 30), 70: ("app_cpu", 20)})
    for begin in [59 * REFRESH + 1, 71 * REFRESH + 1]:
        scene.navigator.span("collect garbage", begin, begin + 10)
    browser.open(page_of_scene(sandbox, scene))
    rows = browser.each("#frame th.pass", "[...node.parentNode.cells].map(cell => cell.innerText)")
    assert rows[2] == ["collect garbage", "", "10.0", "0"]


def test_hostile_names_are_shown_as_text(browser, sandbox):
    scene = Story(90, {60: ("app_cpu", 30)}, {1: HOSTILE}, name=HOSTILE)
    scene.navigator.span(HOSTILE, 11, 12)
    scene.sample(scene.counter(HOSTILE, scene.app(300, HOSTILE).process, HOSTILE), ns(5), 1)
    scene.app(400).surface("__proto__").steady(10, 5)
    trace = scene.write(sandbox.directory / "<img src=x>\x1b.pftrace")
    page = page_of(sandbox, trace)
    browser.open(page)
    for part in ["#verdict", "#causes", "#frame", "#misses", "#spans", "#counters", "select"]:
        assert HOSTILE_AS_SHOWN in browser.each(part, "node.textContent")[0], part
    assert browser.evaluate("document.title") == "<img src=x>␛.pftrace – judder"
    assert browser.each("img") == [] and b"\x1b" not in page.read_bytes()

    page = page_of(sandbox, trace, trace, command="compare")
    browser.open(page)
    assert HOSTILE_AS_SHOWN in browser.text("#runs")
    assert browser.each("img") == [] and b"\x1b" not in page.read_bytes()


def test_each_surface_can_be_chosen(browser, sandbox):
    scene = Story(90, {60: ("gpu", 30)})
    scene.app(300).surface("clock").steady(10, 20, presented=False)
    browser.open(page_of_scene(sandbox, scene))
    assert [row[1:3] for row in browser.rows("#verdict")] == [["90", "1"], ["20", "0"]]
    assert marks(browser) == [60]
    browser.click("#verdict tbody tr:last-child button")
    assert "These are estimates" in browser.text("#verdict") and marks(browser) == []
    assert "clock" in browser.text("#histogram h3")


@pytest.mark.parametrize("name", ["chromium-paired.json", "scenic-totals.json", "mangohud.csv"])
def test_other_programs_traces(browser, sandbox, name):
    report = report_of(sandbox, EXAMPLES / name)
    browser.open(page_of(sandbox, EXAMPLES / name))
    assert report["source"] in browser.text("#verdict")
    check_metrics(browser, report)
    browser.click(PLOT)
    assert browser.each("#frame .breakdown th[scope=row]")


def test_a_foreign_trace_with_metrics_but_no_frame_times(browser, sandbox):
    browser.open(page_of(sandbox, EXAMPLES / "scenic-latency.json"))
    assert browser.text("h1") == "Too few frames for a frame rate"
    check_metrics(browser, report_of(sandbox, EXAMPLES / "scenic-latency.json"))


def test_a_log_s_slow_frames_are_marked(browser, sandbox):
    (sandbox.directory / "game.csv").write_text(
        "Application,ProcessID,SwapChainAddress,TimeInMs,MsBetweenPresents,MsGPUBusy\n" + "".join(
            f"game.exe,1,0x1,{10 * i + 40 * (i >= 30)},{10 + 40 * (i == 30)},{3 + 40 * (i == 30)}\n"
            for i in range(50)))
    browser.open(page_of(sandbox, "game.csv"))
    assert browser.text("h1") == "1 of 50 frames slow" and len(marks(browser)) == 1
    assert re.search(r"was slow.*Frame time\s+50.0\s+10.0.*GPU.*43.0\s+3.00",
                     browser.text("#frame"), re.DOTALL)


def test_a_saved_report_keeps_its_evidence(browser, sandbox, story):
    sandbox.judder("report", story.trace, "-o", "saved.json")
    browser.open(page_of(sandbox, "saved.json"))
    browser.click('.mark[data-frame="160"] .shape')
    assert story.missed[160]["explanation"] in browser.text("#frame")


@pytest.mark.parametrize("content", ["", "[]"])
def test_an_empty_trace_says_so(browser, sandbox, content):
    (sandbox.directory / "empty").write_text(content)
    browser.open(page_of(sandbox, "empty"))
    assert browser.text("h1") == "No frames were found" and "is empty" in browser.text(".lead")


def test_an_empty_input_is_not_replaced_by_its_page(sandbox):
    (sandbox.directory / "page.html").touch()
    assert page_of(sandbox, "page.html", status=1).read_bytes() == b""


def test_a_trace_with_no_frames_says_so_and_shows_the_rest(browser, sandbox):
    scene = Scene()
    scene.app().span("load", 100, 400)
    scene.finish(2000)
    browser.open(page_of_scene(sandbox, scene))
    assert browser.text("h1") == "No frames were found" and "2.00 s" in browser.text(".lead")
    assert browser.rows("#spans")[0][:4] == ["load", "", "1", "300"]


def test_a_page_that_was_cut_short_says_so(browser, sandbox, story):
    cut = sandbox.directory / "cut.html"
    cut.write_bytes(story.page.read_bytes()[:-2000])
    browser.open(cut)
    assert "damaged or cut short" in browser.text("main")
    browser.settle()
    assert len(browser.problems) == 1
    browser.problems.clear()


def test_a_comparison(browser, sandbox):
    for side, pace, planted in [("old", 1, {}), ("new", 1.3, {50: ("gpu", 40), 90: ("gpu", 20)})]:
        (sandbox.directory / side).mkdir()
        for seed in range(3):
            Story(120, planted, pace=pace, seed=seed).write(sandbox.directory / side / str(seed))
    args = ["old", "new", "--fail-on", "gpu_time.median>+10%", "--fail-on", "fps<-50%"]
    result = json.loads(sandbox.judder("compare", *args, "--json", status=1).stdout)
    browser.open(page_of(sandbox, *args, command="compare", status=1))
    assert browser.text("h1") == "FAIL: 1 of 2 rules failed"
    assert [row[:2] for row in browser.rows("#verdict")] == [
        ["gpu_time.median>+10%", "✗ fail"], ["fps<-50%", "✓ pass"]]
    assert browser.rows("#causes") == [["gpu", "0", "", "2", ""]]
    assert browser.each("#percentiles canvas")

    for section in ["#changes", "#unchanged"]:
        show_all_rows(browser, section)
    rows = {row[0]: row for row in browser.rows("#changes") + browser.rows("#unchanged")}
    assert len(rows) == len(result["changes"]) and "worse" in rows["gpu_time.median"][1]
    for change in result["changes"]:
        _, mark, old, new, *_ = (rows.get(f"{change['metric']}.{change['statistic']}")
                                 or rows[change["metric"]])
        assert (mark.split() or ["none"])[-1] == change["mark"]
        assert shows(old, change["old"]) and shows(new, change["new"])


def test_benchmark_results(browser, sandbox):
    for name, ms in ("old.json", 0.00042), ("new.json", 0.00084):
        (sandbox.directory / name).write_text(json.dumps(
            {"benchmarks": [{"name": "fill", "cpu": {"values": [ms, 1.01 * ms] * 5}}]}))
    browser.open(page_of(sandbox, "old.json"))
    assert browser.text("h1") == "Benchmark results"
    assert browser.rows("#metrics")[0][:3] == ["fill/cpu", "ms", "0.00042"]
    browser.open(page_of(sandbox, "old.json", "new.json", command="compare"))
    assert browser.rows("#changes")[0][:4] == ["fill/cpu.avg", "▲ worse", "0.00042", "0.00084"]
