"""judder report: spans, counters, narrowing, the text form and the command line."""

import os
import random

import pytest

from harness.scene import Scene, ns, report_of, totals, values


def tree(nodes):
    return [(node["name"], node["count"], node["total_ms"], node["self_ms"],
             tree(node.get("children", []))) for node in nodes]


def test_the_tree_of_spans(sandbox):
    scene = Scene()
    app = scene.app()
    for start in (0, 20):
        app.span("draw", start, start + 10)
        app.span("upload", start + 1, start + 2)
        app.span("paint", start + 3, start + 8)
        app.span("upload", start + 4, start + 6)
    app.span("upload", 30, 33)
    scene.begin(app.thread, ns(40), "lost")
    scene.end(app.thread, ns(90), args={"judder_cut": True})
    scene.begin(app.thread, ns(95), "open")
    report = scene.report(sandbox)
    assert tree(report["span_tree"]) == [
        ("draw", 2, 20, 8, [("paint", 2, 10, 6, [("upload", 2, 4, 4, [])]),
                            ("upload", 2, 2, 2, [])]),
        ("upload", 1, 3, 3, [])]
    assert sorted(report["metrics"]) == ["span/draw", "span/paint", "span/upload"]
    assert values(report, "span/upload") == [1, 2, 1, 2, 3]
    assert (report["surfaces"], report["missed"]) == ([], [])
    text = sandbox.judder("report", "scene.pftrace").stdout
    assert text.startswith("No frames were found.\n") and "2.00      upload\n" in text


def test_spans_deeper_than_the_tree_keep_their_metric(sandbox):
    scene = Scene()
    app = scene.app()
    for depth in range(200):
        app.span("recurse", depth, 1000 - depth)
    report = scene.report(sandbox)
    assert len(values(report, "span/recurse")) == 200
    assert str(report["span_tree"]).count("recurse") == 32


def counters_of(sandbox, samples, *options, end=100, suspend=None):
    scene = Scene()
    counter = scene.counter("busy", unit="%")
    for at, value in samples:
        scene.sample(counter, ns(at), value)
    if suspend:
        scene.suspend(*suspend)
    scene.finish(end)
    found = scene.report(sandbox, *options)["counters"].get("busy")
    return found and (found["min"], pytest.approx(found["avg"]), found["max"])


@pytest.mark.parametrize("samples, options, expected", [
    ([(0, 10), (10, 50), (40, None)], [], (10, 40, 50)),
    ([(0, 10), (10, None), (90, 30)], [], (10, 20, 30)),
    ([(0, 0), (75, 8)], [], (0, 2, 8)),
    ([(0, 999), (0, 10), (10, None)], [], (10, 10, 10)),
    ([(0, 10), (100, 70)], [], (10, 10, 70)),
    ([(100, 70)], [], (70, 70, 70)),
    ([(0, 1e308), (50, -1e308)], [], (-1e308, 0, 1e308)),
    ([(5, None)], [], None),
    ([(0, 10), (20, 50), (60, 90)], ["--from", "10ms", "--to", "50ms"], (10, 40, 50)),
    ([(0, 10), (20, None)], ["--from", "20ms"], None)])
def test_a_counter_is_weighted_by_time(sandbox, samples, options, expected):
    assert counters_of(sandbox, samples, *options) == expected


def test_a_counter_has_no_weight_during_suspend(sandbox):
    assert counters_of(sandbox, [(0, 10), (90, 30)], suspend=(5, 85)) == (10, 20, 30)


def test_a_level_does_not_hold_between_merged_snapshots(sandbox):
    for name, samples, end in [("a", [(0, 10), (9, 100)], 10), ("b", [(1000, 10)], 1010)]:
        scene = Scene(start=samples[0][0])
        counter = scene.counter("busy")
        for at, value in samples:
            scene.sample(counter, ns(at), value)
        scene.finish(end)
        scene.write(sandbox.directory / name)
    sandbox.judder("convert", "a", "b", "-o", "ab.pftrace")
    assert report_of(sandbox, "ab.pftrace")["counters"]["busy"]["avg"] == pytest.approx(14.5)


def test_counters_of_one_name_are_told_apart(sandbox):
    scene = Scene()
    one, other = scene.app(1, "map"), scene.app(2, "video")
    for value, app in enumerate([one, other, other]):
        scene.sample(scene.counter("busy", app.process), ns(0), value)
    scene.sample(scene.counter("memory", one.process, "bytes"), ns(0), 3 << 20)
    assert {name: c["max"] for name, c in scene.report(sandbox)["counters"].items()} == {
        "busy (map, pid 1)": 0, "busy (video, pid 2) #1": 1, "busy (video, pid 2) #2": 2,
        "memory": 3 << 20}
    assert "3.00  memory, in MiB (map)" in sandbox.judder("report", "scene.pftrace").stdout


@pytest.fixture
def stutter(sandbox):
    """map is late at 1030 ms and drops a frame after; video is smooth."""
    scene = Scene()
    surface, video = scene.app(100).surface("map"), scene.app(200).surface("video")
    surface.steady(10, 100)
    surface.frame(1000, 1025, 1030, cpu=24)
    surface.frame(1030, 1035, target=1040, dropped=1036)
    surface.steady(1040, 43)
    surface.app.span("layout", 1001, 1020)
    video.steady(40, 30, period=40, presented=False)
    video.app.span("decode", 50, 60)
    return scene.write(sandbox.directory / "stutter.pftrace")


def test_the_text_starts_with_the_verdict(sandbox, stutter):
    lines = sandbox.judder("report", stutter).stdout.splitlines()
    assert lines[:3] == [
        "map (pid 100): 2 of 145 frames missed: 1 late, by 2 refreshes; 1 dropped",
        "  98.6 fps, 1% low 33.3; frame time: median 10.0 ms, p99 10.0 ms, longest 30.0 ms",
        "  " + "▁" * 50 + "█" + "▁" * 21]
    assert lines[3] == "video (pid 200): 30 frames, none missed" and "estimates" in lines[6]
    at = lines.index("    1.000s  frame 101 of map missed 2 refreshes: app_cpu")
    assert lines[at + 1].strip() == 'CPU 24 ms, "layout" 19 ms (usually 0)'


def test_the_verdict_accounts_for_every_frame(sandbox):
    scene = Scene()
    surface = scene.app(100).surface("game")
    surface.steady(10, 10)
    surface.frame(101, 102, dropped=104)
    surface.frame(103, 104, dropped=106)
    surface.frame(105, 106, 110)
    surface.frame(110, 119)
    lines = sandbox.judder("report", scene.write(sandbox.directory / "t")).stdout.splitlines()
    assert lines[0] == "game (pid 100): 11 frames, none missed"
    assert lines[3:6] == ["  Not counted: 2 frames superseded by a newer one.",
                          "  Not counted: 1 frame with no word from the display.", ""]


@pytest.mark.parametrize("name", ["video", "200", "200:video"])
def test_one_surface(sandbox, stutter, name):
    report = report_of(sandbox, stutter, "--surface", name)
    assert [surface["name"] for surface in report["surfaces"]] == ["video"]
    assert (values(report, "fps"), report["missed"]) == ([25], [])
    assert [name for name in report["metrics"] if "span/" in name] == ["span/decode"]


def test_an_unknown_surface_gets_the_choices(sandbox, stutter):
    result = sandbox.judder("report", stutter, "--surface", "100:video", status=1)
    assert "it has '100:map', '200:video'" in result.stderr and result.stdout == ""


def test_a_stretch_of_time(sandbox, stutter):
    report = report_of(sandbox, stutter, "--from", "1030ms", "--to", "1.05", "--surface", "map")
    assert (totals(report), values(report, "frame_time")) == ((2, 1, 0, 1), [30, 10])
    assert values(report, "span/layout") is None
    report = report_of(sandbox, stutter, "--from", "1h")
    assert (report["metrics"], report["surfaces"]) == ({}, [])
    assert any("ends before --from" in note for note in report["notes"])


def random_scene(seed):
    pick = random.Random(seed)
    scene = Scene()
    scene.vsyncs(range(0, 9000, 10))
    for pid in (100, 100, 200):
        surface, at = scene.app(pid).surface(), 1
        for _ in range(pick.choice([40, 600])):
            at += pick.choice([1] * 6 + [10] * 6 + [40])
            fate = pick.choice(["shown"] * 5 + ["dropped", "latched"])
            surface.frame(at, at + 0.9, cpu=pick.random(), target=pick.choice([None, at + 9]),
                          gpu=[(pick.choice("ab"), at + i, at + 2 * i) for i in range(3)],
                          **{fate: at + pick.choice([8, 8, 8, 15])})
            surface.app.span(pick.choice("xy"), at + 0.1, at + 0.5, cpu=pick.choice([None, 0.2]))
        counter = scene.counter("busy", surface.app.process)
        for at in range(0, 1000, 70):
            scene.sample(counter, ns(at), pick.choice([None, pick.random()]))
    return scene


@pytest.mark.parametrize("seed", range(4))
def test_the_parts_of_a_trace_add_up_to_the_whole(sandbox, seed):
    scene, cut = random_scene(seed), f"{random.Random(seed).randrange(50, 200)}ms"
    whole, *parts = (scene.report(sandbox, "--surface", 200, *options)
                     for options in [[], ["--to", cut], ["--from", cut]])
    assert tuple(map(sum, zip(*map(totals, parts)))) == totals(whole)
    for name in ("frame_time", "idle_time", "span/x"):
        assert sum((values(part, name) or [] for part in parts), []) == values(whole, name)
    assert len(whole["missed"]) == sum(len(part["missed"]) for part in parts) > 0


@pytest.mark.parametrize("seed", range(4))
def test_frames_come_through_conversion_unchanged(sandbox, seed):
    report = random_scene(seed).report(sandbox)
    sandbox.judder("convert", "scene.pftrace", "-o", "a.json")
    sandbox.judder("convert", "a.json", "-o", "b.pftrace")
    assert len(report["surfaces"]) == 3
    assert report_of(sandbox, "a.json") == report == report_of(sandbox, "b.pftrace")


def test_own_frames_come_before_another_programs(sandbox):
    scene = Scene()
    scene.surface().steady(10, 3)
    compositor = scene.app(200)
    for at in (0, 20, 40):
        compositor.span("FramePresented", at, at + 1)
    report = scene.report(sandbox)
    assert (report["source"], values(report, "frame_time")) == ("judder", [10, 10])
    assert values(report, "scenic_total_frames_drawn") == [3]
    assert any("the first surface's, not Scenic's" in note for note in report["notes"])


def test_a_snapshot_that_is_cut_short_gives_what_it_holds(sandbox, stutter):
    stutter.write_bytes(stutter.read_bytes()[:-9000] + b"\x0a\x40")
    report = report_of(sandbox, stutter)
    assert 0 < totals(report)[0] < 144 and report["notes"]


def test_names_are_text_on_a_terminal(sandbox):
    scene, name = Scene(), "\x1b]0;x\x07\x9b2J\u202e\n" + "é" * 200
    surface = scene.app(name=name).surface(name)
    surface.frame(0, 10, 20, target=1, gpu=[(name, 1, 2)])
    surface.frame(20, None)
    surface.app.span(name, 1, 2)
    scene.sample(scene.counter(name, surface.app.process, name), ns(0), 1)
    scene.finish(5000)
    text = sandbox.judder("report", scene.write(sandbox.directory / "a.pftrace")).stdout
    assert text.count("]0;x") >= 8 and text.replace("\n", "").isprintable()
    assert "\né" not in text


def test_no_part_of_a_name_is_a_formula(sandbox):
    scene = Scene()
    scene.surface('x;=1+1; "@A1').frame(0, 1)
    text = sandbox.judder("report", scene.write(sandbox.directory / "a"), "--format", "csv").stdout
    assert '''"x;'=1+1;' ""@A1",''' in text


@pytest.mark.parametrize("name, start", [
    ("a.json", '{'), ("a.CSV", "surface,"), ("a.fuchsiaperf.json", "["), ("a", "map (pid")])
def test_the_output_s_name_picks_the_format(sandbox, stutter, name, start):
    result = sandbox.judder("report", stutter, "-o", name)
    assert result.stdout == "" and "will hold" not in result.stderr
    assert (sandbox.directory / name).read_text().startswith(start)


@pytest.mark.parametrize("command, name, options, start, warning", [
    ("report", "r.json.gz", [], "map (pid", "text: this command does not write gzip"),
    ("report", "r.pftrace", ["--json"], "{", "json: this command does not write pftrace"),
    ("compare", "c.csv", [], "", "text: this command does not write csv"),
    ("compare", "c.fuchsiaperf.json", [], "{", None),
    ("convert", "t.html", ["--format", "json"], "{", "json: this command does not write html")])
def test_a_name_that_promises_another_format_gets_a_warning(sandbox, stutter, command, name,
                                                            options, start, warning):
    words = [command, *[stutter] * (2 if command == "compare" else 1), *options]
    said = sandbox.judder(*words, "-o", name).stderr
    assert (f"{name} will hold {warning}\n" in said) if warning else ("will hold" not in said)
    written = (sandbox.directory / name).read_text()
    assert written.startswith(start)
    assert not warning or written == sandbox.judder(*words, "-o", "-").stdout


@pytest.mark.parametrize("args, message", [
    ([], "FILE is missing"), (["a", "b"], "unexpected argument 'b'"),
    (["a", "--format", "xml"], "give text, json, csv, html or fuchsiaperf"),
    (["a", "--continuous", "map"], "--continuous=LIST"),
    (["a", "--from", "soon"], "--from 'soon'"),
    (["a", "--to", "1s", "--from", "2s"], "--to must be later")])
def test_bad_usage(sandbox, args, message):
    assert message in sandbox.judder("report", *args, status=2).stderr


def test_a_failed_report_harms_no_file(sandbox, stutter):
    before = stutter.read_bytes()
    result = sandbox.judder("report", stutter, "-o", stutter.name, status=1)
    assert "both the input and the output" in result.stderr
    sandbox.judder("report", "absent", "-o", stutter, status=1)
    sandbox.judder("report", stutter, "--surface", "absent", "-o", "out.txt", status=1)
    assert stutter.read_bytes() == before and os.listdir(sandbox.directory) == [stutter.name]


@pytest.mark.parametrize("form", ["text", "json", "csv", "fuchsiaperf"])
def test_a_full_disk_is_one_error(sandbox, stutter, form):
    result = sandbox.judder("report", stutter, "--format", form, "-o", "/dev/full", status=1)
    assert result.stderr.count("No space left") == 1
