"""judder compare. tests/unit/test_change.c measures the error rates of its statistics."""

import json
import os
import random

import pytest

from harness.scene import Scene, report_of

P99 = "frame_time.p99>+10%"


def frame_times(seed, count=2000, scale=1, correlation=0.8):
    pick, state, times = random.Random(seed), 0, []
    for _ in range(count):
        state = correlation * state + (1 - correlation**2) ** 0.5 * pick.gauss(0, 0.04)
        times.append(round(10 * scale * (1 + state), 4))
    return times


def write(sandbox, name, text):
    path = sandbox.directory / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return name


def log(sandbox, name, times):
    return write(sandbox, name, "fps,frametime\n" + "".join(f"{1000 / t},{t}\n" for t in times))


def saved(sandbox, name, metrics):
    return write(sandbox, name, json.dumps({"metrics": {
        key: {"unit": "ms", "values": values} for key, values in metrics.items()}}))


def trace(sandbox, name, count, dropped=(), surface="map"):
    scene = Scene()
    frames = scene.surface(surface)
    for i in range(count):
        fate = {"dropped" if i in dropped else "shown": 10 * i + 10}
        frames.frame(10 * i, 10 * i + 5, target=10 * i + 10, **fate)
    return scene.write(sandbox.directory / name).name


def run(sandbox, old, new, *rules, options=(), status=0, **more):
    return sandbox.judder("compare", old, new, *(f"--fail-on={rule}" for rule in rules), *options,
                          status=status, **more)


def compare(sandbox, old, new, *rules, options=(), status=0):
    result = run(sandbox, old, new, *rules, options=["--json", *options], status=status)
    return json.loads(result.stdout)


def verdicts(result):
    return [rule["verdict"] for rule in result["rules"]]


def change(result, metric, statistic="avg"):
    return next(c for c in result["changes"]
                if (c["metric"], c["statistic"]) == (metric, statistic))


@pytest.fixture
def slower(sandbox):
    return (log(sandbox, "old.csv", frame_times(1)),
            log(sandbox, "new.csv", frame_times(2, scale=1.25)))


def test_runs_of_the_same_thing_pass(sandbox):
    n_covered = 0
    for seed in range(0, 80, 2):
        old, new = (log(sandbox, f"{i}.csv", frame_times(seed + i, 1000, 1, 0.9)) for i in (0, 1))
        result = compare(sandbox, old, new, P99, "fps<-5%", "fps_low_1<-5%", "frame_time.max>+5%")
        n_covered += change(result, "fps")["low"] <= 0 <= change(result, "fps")["high"]
    assert n_covered >= 35


def test_a_regression_fails(sandbox, slower):
    result = compare(sandbox, *slower, P99, "fps<-5%", "fps_low_1<-5%", "frame_time>+50%",
                     "frame_time<-1%", status=1)
    assert (result["verdict"], verdicts(result)) == ("fail", ["fail"] * 3 + ["pass"] * 2)
    mean, fps = change(result, "frame_time"), change(result, "fps")
    assert 23 < mean["low_percent"] < 25 < mean["high_percent"] < 27
    assert -22 < fps["low_percent"] < -20 < fps["high_percent"] < -18
    assert (mean["mark"], fps["mark"]) == ("worse", "worse")
    assert change(compare(sandbox, *reversed(slower), P99), "fps")["mark"] == "better"


def test_the_values_are_the_report_s(sandbox, slower):
    statistics = ["avg", "median", "p95", "p99", "min", "max", "stddev", "count"]
    result = compare(sandbox, *slower, *(f"frame_time.{name}>+900%" for name in statistics))
    for side, path in zip(["old", "new"], slower):
        metric = report_of(sandbox, path)["metrics"]["frame_time"]
        assert [rule[side] for rule in result["rules"]] == pytest.approx(
            [metric[name] for name in statistics], rel=1e-12)


def test_the_text(sandbox, slower):
    lines = run(sandbox, *slower, P99, status=1).stdout.splitlines()
    assert lines[0].startswith("FAIL: 1 of 1 rule failed. Worse in ")
    assert lines[1].startswith(f"  fail     {P99}: 10.9 -> 13.")
    table = lines[4:lines.index("", 4)]
    assert table[0].split()[-2:] == ["worse", "frame_time.avg"]
    assert len({line.rindex(" ") for line in table}) == 1
    same = run(sandbox, "old.csv", "old.csv")
    assert same.stdout.startswith("Nothing is clearly better or worse.\n") and same.stderr == ""


def test_stutter_throughout_fails_but_one_burst_is_unsure(sandbox):
    old = log(sandbox, "old.csv", frame_times(1))
    spread = [50 if i % 25 == 0 else t for i, t in enumerate(frame_times(2))]
    burst = [50 if 300 <= i < 380 else t for i, t in enumerate(frame_times(2))]
    result = compare(sandbox, old, log(sandbox, "new.csv", spread), P99, status=1)
    assert verdicts(result) == ["fail"]
    text = run(sandbox, old, log(sandbox, "new.csv", burst), P99).stdout
    assert text.startswith("UNSURE") and "give three or more runs a side" in text
    assert "more runs" in run(sandbox, old, "new.csv", P99, options=["--json"]).stderr


@pytest.mark.parametrize("shape", ["slow start", "scenes"])
def test_an_even_slowdown_fails_whatever_shape_the_runs_share(sandbox, shape):
    def times(seed, scale):
        plain = frame_times(seed, 300, scale)
        if shape == "scenes":
            return [t * (1 + i // 75) for i, t in enumerate(plain)]
        return [100, *plain[1:]]

    rule = {"slow start": P99, "scenes": "fps<-5%"}[shape]
    old, same = log(sandbox, "old", times(1, 1)), log(sandbox, "same", times(2, 1))
    assert "throughout" in run(sandbox, old, log(sandbox, "new", times(3, 1.6)), rule,
                               status=1).stdout
    assert compare(sandbox, old, same, rule)["verdict"] == "pass"


def test_an_app_that_nearly_hangs_fails(sandbox):
    old, new = log(sandbox, "old", frame_times(1)), log(sandbox, "new", frame_times(2, 7, 100))
    assert verdicts(compare(sandbox, old, new, P99, "fps<-5%", status=1)) == ["fail"] * 2


def test_one_slow_stretch_fails_if_three_runs_have_it(sandbox):
    for seed in range(3):
        log(sandbox, f"old/{seed}", frame_times(seed, 600))
        log(sandbox, f"new/{seed}", frame_times(seed + 3, 300) + frame_times(seed + 6, 300, 3))
    one, = compare(sandbox, "old/0", "new/0", "fps<-5%")["rules"]
    assert one["verdict"] == "unsure" and one["high_percent"] < 50
    assert verdicts(compare(sandbox, "old", "new", "fps<-5%", P99, status=1)) == ["fail"] * 2


def test_a_damaged_run_in_a_folder_is_an_error(sandbox):
    log(sandbox, "runs/1", [10] * 20)
    write(sandbox, "runs/2", 'fps,frametime\n40,25\n40,2"5\n40,25\n')
    result = run(sandbox, "runs/1", "runs", status=1)
    assert "runs/2, line 3" in result.stderr and result.stdout == ""


def test_constant_values_and_a_threshold_that_is_just_met(sandbox):
    old, new = (saved(sandbox, f"{x}.json", {"t": [x] * 50, "none": [x - 10] * 50})
                for x in (10, 11))
    result = compare(sandbox, old, new, "t>+10%", "t>+9.9%", "t.p99>+1ms", "t.P99 > +999 us",
                     "t>+0.001s", "t>+1", "none>+900%", status=1)
    assert verdicts(result) == ["pass", "fail", "pass", "fail", "pass", "pass", "fail"]
    assert result["rules"][-1]["change_percent"] is None


def test_a_few_values_give_no_interval(sandbox):
    old, new = (saved(sandbox, f"{x}.json", {"t": [x] * 3}) for x in (10, 20))
    rule, = compare(sandbox, old, new, "t>+10%")["rules"]
    assert [rule[key] for key in ["verdict", "change", "low", "high"]] == ["unsure", 10, None, None]


def test_the_variation_between_runs_counts(sandbox):
    for folder, scales in {"old": [0.8, 1, 1.2], "same": [0.95, 1.15, 1.35],
                           "steady": [0.99, 1, 1.01], "slow": [1.14, 1.15, 1.16]}.items():
        for seed, scale in enumerate(scales):
            log(sandbox, f"{folder}/{seed}.csv", frame_times(seed, 500, scale))
    assert compare(sandbox, "old", "same", "frame_time>+10%")["verdict"] == "unsure"
    assert compare(sandbox, "old", "same/2.csv", "frame_time>+10%")["verdict"] == "unsure"
    result = compare(sandbox, "steady", "slow/", "frame_time>+10%", status=1)
    assert [r["path"] for r in result["new"]["runs"]] == [f"slow/{i}.csv" for i in range(3)]


def test_counts_allow_for_bursts_and_for_length(sandbox):
    rule = "frames_dropped>+3"
    none = trace(sandbox, "none", 500)
    spread = trace(sandbox, "spread", 500, range(5, 500, 25))
    assert verdicts(compare(sandbox, none, spread, rule, status=1)) == ["fail"]
    burst = trace(sandbox, "burst", 500, range(100, 120))
    assert verdicts(compare(sandbox, none, burst, rule)) == ["unsure"]
    longer = trace(sandbox, "longer", 1500, range(5, 1500, 25))
    result, = compare(sandbox, spread, longer, rule)["rules"]
    assert (result["verdict"], result["old"], result["new"]) == ("pass", 20, 20)
    assert "scaled to as many frames as OLD" in run(sandbox, spread, longer).stdout


def test_a_saved_report_compares_as_its_trace_does(sandbox):
    old = trace(sandbox, "old", 300, range(100, 110))
    new = trace(sandbox, "new", 400, range(5, 400, 9))
    sandbox.judder("report", old, "-o", "old.json")
    assert compare(sandbox, "old.json", new)["changes"] == compare(sandbox, old, new)["changes"]


def test_the_options_narrow_both_sides(sandbox):
    old = log(sandbox, "old.csv", [20] * 50 + [10] * 200)
    new = log(sandbox, "new.csv", [50] * 20 + [10] * 200)
    result = change(compare(sandbox, old, new, options=["--from", "1.1s"]), "frame_time")
    assert (result["old"], result["new"]) == (10, 10)


@pytest.mark.parametrize("name", ["span/a.b", "span/x.max", "span/a::b<int> c", "span/a->b"])
def test_rules_take_any_name(sandbox, name):
    old, new = (saved(sandbox, f"{x}.json", {name: [x] * 20}) for x in (1, 2))
    result = compare(sandbox, old, new, f"{name}>+5%", f"{name}.p95>+5%", status=1)
    assert [(rule["metric"], rule["statistic"], rule["verdict"]) for rule in result["rules"]] == [
        (name, "avg", "fail"), (name, "p95", "fail")]


@pytest.mark.parametrize("rule, message", [
    ("", "has no > or <"), ("fps=5", "has no > or <"), (">+5%", "names no metric"),
    (".p99>+5%", "names no metric"), ("fps<5%", "< must be followed by -"),
    ("fps>-5%", "> must be followed by +"), ("fps>=+5", "without ="), ("fps<-", "a number"),
    ("fps<-nan", "a number"), ("fps<--5", "a number"), ("fps<-0x5", "a number"),
    ("fps<-1,5%", "is no unit"), ("fps<-5%%", "is no unit"), ("fps<-5ms", "fps is in fps"),
    ("frame_time.p98>+1%", "'p98' is no statistic"), ("frame_time.p99.9>+1%", "'p99.9' is no"),
    ("fps.min<-5%", "one value for a whole run"), ("frame_time.count<-5ms", "is a count"),
])
def test_bad_rules(sandbox, rule, message):
    path = log(sandbox, "log.csv", [10] * 3)
    result = run(sandbox, path, path, rule, status=2)
    assert f"--fail-on '{rule}'" in result.stderr and message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("args, message", [
    (["a"], "NEW is missing"), (["a", "b", "c"], "unexpected argument"),
    (["-", "-"], "only one of"), (["a", "b", "--format", "csv"], "give text, json or html")])
def test_bad_usage(sandbox, args, message):
    assert message in sandbox.judder("compare", *args, status=2).stderr


def test_a_missing_metric_fails(sandbox):
    old, new = (saved(sandbox, f"{name}.json", {name: [1], "both": [1]}) for name in "ab")
    text = run(sandbox, old, new, "a>+1", "b>+1", "c>+1", status=1).stdout
    assert text.startswith("FAIL: 3 of 3 rules could not be checked.")
    assert [line.split(";")[0].split()[-1] for line in text.splitlines()[1:4]] == [
        "NEW", "OLD", "both"]
    result = compare(sandbox, old, new, "a>+1", status=1)
    assert (result["verdict"], result["only_in_old"], result["only_in_new"]) == (
        "missing", ["a"], ["b"])


def test_a_metric_that_only_some_runs_have(sandbox):
    saved(sandbox, "runs/1", {"a": [1], "b": [1]})
    saved(sandbox, "runs/2", {"a": [1]})
    assert "only 1 of the 2 runs of NEW have b" in run(sandbox, "runs/1", "runs", "b>+1").stderr


def test_what_a_folder_holds_besides_runs(sandbox):
    log(sandbox, "runs/1.csv", [10] * 20)
    log(sandbox, "runs/.2.csv", [10] * 20)
    write(sandbox, "runs/README", "These are from Tuesday.\n")
    saved(sandbox, "runs/nothing.json", {})
    os.mkfifo(sandbox.directory / "runs/pipe")
    (sandbox.directory / "runs/empty").mkdir()
    result = run(sandbox, "runs", "runs/1.csv", options=["--json"])
    side = json.loads(result.stdout)["old"]
    assert len(side["runs"]) == 1 and sorted(side["skipped"]) == [
        "runs/.2.csv: it is hidden", "runs/README: it is no trace, log or saved report",
        "runs/empty: it is a folder", "runs/nothing.json: it has no metrics",
        "runs/pipe: it is not a regular file"]
    assert all(f"skipped {line}" in result.stderr for line in side["skipped"])
    assert "holds no runs" in run(sandbox, "runs/1.csv", "runs/empty", status=1).stderr
    assert "no metrics" in run(sandbox, "runs/1.csv", "runs/nothing.json", status=1).stderr
    os.symlink("gone", sandbox.directory / "runs/lost")
    assert "runs/lost: No such file" in run(sandbox, "runs", "runs", status=1).stderr


def test_sides_of_different_kinds_get_warnings(sandbox):
    old = trace(sandbox, "old", 20)
    scene = Scene()
    scene.surface("clock").steady(10, 20, presented=False)
    result = run(sandbox, old, scene.write(sandbox.directory / "new").name)
    assert "the main surface is 'map' in old but 'clock' in new" in result.stderr
    assert "the timing is 'presented' in old but 'submit' in new" in result.stderr
    assert "NEW: new, 1 run; estimates from submit times" in result.stdout
    warning, = compare(sandbox, old, log(sandbox, "log", [10] * 20))["warnings"]
    assert "the source is 'judder' in old but 'MangoHud' in log" in warning


def test_many_names_are_shown_safely_and_briefly(sandbox):
    names = [f"span/\x1b[{i}m" for i in range(100)]
    old, new = (saved(sandbox, f"\x1b{x}", {**{name: [x] * 10 for name in names}, f"\a{x}": [1]})
                for x in (1, 2))
    text = run(sandbox, old, new, f"{names[0]}>+1%", status=1).stdout
    assert text.replace("\n", "").isprintable()
    assert "Worse in 100 metrics" in text and "and 340 more, 340 of them clear changes" in text


def test_files_and_pipes(sandbox, slower):
    content = (sandbox.directory / "old.csv").read_text()
    result = run(sandbox, "-", "new.csv", P99, options=["-o", "out.json"], input=content, status=1)
    assert result.stdout == "" and f"rule '{P99}' failed" in result.stderr
    assert json.loads((sandbox.directory / "out.json").read_text())["verdict"] == "fail"
    assert "would replace" in run(sandbox, *slower, options=["-o", "old.csv"], status=1).stderr
    assert (sandbox.directory / "old.csv").read_text() == content
    assert "No space" in run(sandbox, *slower, options=["-o", "/dev/full"], status=1).stderr
