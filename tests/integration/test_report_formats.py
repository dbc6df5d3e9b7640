"""A report as JSON, CSV and fuchsiaperf, and read back from JSON."""

import csv
import gzip
import io
import json
import random

import pytest

from harness.scene import Scene, ns, report_of, values

NAMES = ['=1+1', '+1', '-1', '@a', ' =a', '\t=a', '\r=a', 'a,"b";c', 'a\nb', 'größe',
         '\x1b[2J\x7f\x9b']


@pytest.fixture
def trace(sandbox):
    scene = Scene()
    app = scene.app()
    main = app.surface("map")
    main.frame(0, 4, 10, target=10, cpu=3, gpu=[("shadow", 5, 7)])
    main.frame(10, 14, 20, target=20)
    main.frame(20, 38, 50, target=30, cpu=17.5)
    main.frame(50, 54, dropped=56, target=60)
    main.frame(56, 64, 70, target=70, cpu=0)
    scene.app(200).surface("clock").steady(30, 3, presented=False)
    app.span("draw", 1, 3)
    app.span("upload", 1.5, 2)
    app.span("sleep", 5, 6)
    counter = scene.counter("busy", unit="%")
    scene.sample(counter, ns(0), 10.0)
    scene.sample(counter, ns(35), 1 / 3)
    return scene.write(sandbox.directory / "scene.pftrace")


def output(sandbox, path, form, *options):
    return sandbox.judder("report", path, "--format", form, *options).stdout


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def save(sandbox, content, name="saved.json"):
    path = sandbox.directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_the_keys_of_the_json(sandbox, trace):
    report = report_of(sandbox, trace)
    assert list(report) == ["metrics", "source", "start", "duration_ms", "surfaces", "missed",
                            "missed_by_cause", "counters", "span_tree", "notes"]
    assert (report["source"], report["start"], report["duration_ms"]) == ("judder", ns(0), 70)
    assert report["metrics"]["frame_time"] == {
        "unit": "ms", "values": [10, 30, 20], "count": 3, "min": 10, "max": 30, "avg": 20,
        "stddev": pytest.approx((200 / 3) ** 0.5), "median": 20, "p95": 30, "p99": 30}
    late, dropped = report["missed"]
    evidence = late.pop("evidence")
    assert late == {"surface": "map", "pid": 100, "frame": 3, "ts": ns(20), "refreshes": 2,
                    "dropped": False, "cause": "app_cpu",
                    "explanation": "CPU 18 ms (usually 3)"}
    assert (evidence["late_by_ms"], evidence["cpu_time_ms"]) == (20, 17.5)
    assert "gpu_time_ms" not in evidence
    assert (dropped["frame"], dropped["dropped"], dropped["refreshes"]) == (4, True, 0)


def test_numbers_are_the_shortest_that_read_back(sandbox):
    pick = random.Random(1)
    numbers = [0.1, -0.5, 1 / 3, 1e-6, 1e-7, 999999999.999999, 1e9, 1e22, 0.1 + 0.2, 0, -7]
    numbers += [pick.randrange(-10**digits, 10**digits) / 1e6 for digits in range(1, 18)] * 100
    numbers += [pick.random() * 10**pick.randrange(-9, 12) for _ in range(500)]
    path = save(sandbox, json.dumps({"metrics": {"x": {"unit": "ms", "values": numbers}}}))
    texts = values(json.loads(output(sandbox, path, "json"), parse_float=str, parse_int=str), "x")

    def digits(text):
        return text.split("e")[0].replace(".", "").strip("-0")

    assert [float(text) for text in texts] == numbers
    assert [len(digits(text)) for text in texts] == [len(digits(repr(x))) for x in numbers]


def test_csv_has_a_row_per_frame(sandbox, trace):
    table = rows(output(sandbox, trace, "csv"))
    columns = ["surface", "pid", "timing", "frame", "time_ms", "outcome", "cause", "refreshes"]
    assert list(table[0])[:8] == columns
    assert [",".join(row[name] for name in columns + ["frame_time", "cpu_time", "gpu/shadow"])
            for row in table] == [
        "map,100,presented,1,0,drawn,,,,3,2",
        "map,100,presented,2,10,drawn,,,10,,",
        "map,100,presented,3,20,delayed,app_cpu,2,30,17.5,",
        "map,100,presented,4,50,dropped,unknown,0,,,",
        "map,100,presented,5,56,drawn,,,20,0,",
        "clock,200,submit,1,20,drawn,,,,,",
        "clock,200,submit,2,30,drawn,,,10,,",
        "clock,200,submit,3,40,drawn,,,10,,"]


def test_csv_of_a_log(sandbox):
    log = save(sandbox, "fps,frametime\n100,10\n50,20\n", "log.csv")
    table = rows(output(sandbox, log, "csv"))
    assert [(row["surface"], row["timing"], row["frame_time"]) for row in table] == [
        ("", "", "10"), ("", "", "20")]


def test_names_stay_text(sandbox):
    scene = Scene()
    app = scene.app()
    for name in NAMES:
        app.surface(name).frame(0, 1, 10, gpu=[(name, 2, 3)])
    path = scene.write(sandbox.directory / "names.pftrace")
    texts = {form: output(sandbox, path, form) for form in ["json", "csv", "fuchsiaperf"]}
    for text in texts.values():
        assert text.replace("\n", "").isprintable()
    assert {surface["name"] for surface in json.loads(texts["json"])["surfaces"]} == set(NAMES)
    table = rows(texts["csv"])
    assert {row["surface"] for row in table} == {
        "'=1+1", "'+1", "'-1", "'@a", "' =a", "?=a", 'a,"b";c', "a?b", "größe", "?[2J???"}
    assert [row['gpu/a,"b";c'] for row in table if row["surface"] == 'a,"b";c'] == ["1"]


def test_csv_limits_its_columns_and_keeps_the_common_ones(sandbox):
    scene = Scene()
    app = scene.app()
    for number in range(300):
        app.surface(f"s{number:03}").frame(0, 1, 10, gpu=[(f"pass {number}", 2, 3)],
                                           cpu=1 if number == 299 else None)
    result = sandbox.judder("report", scene.write(sandbox.directory / "x"), "--format", "csv")
    table = rows(result.stdout)
    assert (len(table), len(table[0])) == (300, 208)
    assert [row["surface"] for row in table if row["cpu_time"]] == ["s299"]
    assert "only the first 200 metrics have a column" in result.stderr


def test_fuchsiaperf(sandbox, trace):
    units = {"ms": "milliseconds", "count": "count", "fps": "frames/second"}
    assert json.loads(output(sandbox, trace, "fuchsiaperf")) == [
        {"label": name, "test_suite": "judder", "unit": units[metric["unit"]],
         "values": metric["values"], "split_first": False}
        for name, metric in report_of(sandbox, trace)["metrics"].items()]
    estimates = json.loads(output(sandbox, trace, "fuchsiaperf", "--surface", "clock"))
    assert {result["test_suite"] for result in estimates} == {"judder.submit_estimates"}


@pytest.mark.parametrize("form", ["json", "text", "fuchsiaperf"])
def test_a_saved_report_gives_what_its_trace_does(sandbox, trace, form):
    saved = save(sandbox, gzip.compress(b"\xef\xbb\xbf" + output(sandbox, trace, "json").encode()))
    assert output(sandbox, saved, form) == output(sandbox, trace, form)


def test_a_saved_report_may_be_reordered_and_extended(sandbox, trace):
    report = report_of(sandbox, trace)
    extended = {**report, "later": [{"metrics": {"x": {"unit": "ms", "values": [1]}}}]}
    assert report_of(sandbox, save(sandbox, json.dumps(extended, sort_keys=True))) == report


def test_a_surface_of_a_saved_report(sandbox, trace):
    saved = save(sandbox, output(sandbox, trace, "json"))
    for name in ["clock", "100:map"]:
        chosen, direct = (report_of(sandbox, path, "--surface", name) for path in [saved, trace])
        assert (chosen["surfaces"], chosen["missed"]) == (direct["surfaces"], direct["missed"])
        assert values(chosen, "cpu_time") == values(direct, "cpu_time")
    errors = sandbox.judder("report", saved, "--surface", "none", status=1).stderr
    assert "it has '100:map', '200:clock'" in errors


@pytest.mark.parametrize("option", ["--from=1s", "--to=1ms", "--continuous", "--spans"])
def test_other_options_cannot_apply_to_a_saved_report(sandbox, trace, option):
    text = output(sandbox, trace, "json")
    result = sandbox.judder("report", save(sandbox, text), "--json", option)
    assert f"{option.split('=')[0]} cannot apply to" in result.stderr and result.stdout == text


def test_a_saved_report_that_is_cut_short_gives_whole_metrics(sandbox, trace):
    text = output(sandbox, trace, "json")
    whole, n_metrics = json.loads(text), 0
    ends = [*range(20, len(text) - 2, 499)]
    ends += [text.index(key) + 40 for key in ['"missed"', '"counters"', '"children"']]
    for end in sorted(ends):
        path = save(sandbox, text[:end])
        report = report_of(sandbox, path)
        assert "cut short" in report["notes"][-1] and output(sandbox, path, "text")
        assert all(metric == whole["metrics"][name] for name, metric in report["metrics"].items())
        assert all(miss in whole["missed"] for miss in report.get("missed", []))
        assert len(report["metrics"]) >= n_metrics
        n_metrics = len(report["metrics"])
    assert n_metrics == len(whole["metrics"])


def test_bad_saved_metrics_are_left_out(sandbox):
    bad = ['{"unit": "ms"}', '{"unit": "ms", "values": []}', '{"unit": "s", "values": [1]}',
           *('{"unit": "ms", "values": [1, %s]}' % x for x in ["null", '"2"', "1e999", "[2]"])]
    members = [f'"{number}": {text}' for number, text in enumerate(bad)]
    members += ['"good": {"values": [%d], "unit": "ms"}' % value for value in (1, 2)]
    report = report_of(sandbox, save(sandbox, '{"metrics": {%s}}' % ",".join(members)))
    assert (list(report["metrics"]), values(report, "good")) == (["good"], [1])
    assert report["notes"][0].endswith(f": {len(bad) + 1}")


@pytest.mark.parametrize("text, message", [
    ('{"metrics": 5}', "has no metrics"),
    ('{"metrics": {}, "x": ' + "[" * 10**5, "nested over 128 deep"),
    ('{"metrics": {}, "span_tree": [' + '{"children": [' * 33, "spans over 32 deep"),
], ids=["no metrics", "nesting", "spans"])
def test_what_is_no_saved_report_is_refused(sandbox, text, message):
    assert message in sandbox.judder("report", save(sandbox, text), status=1).stderr
