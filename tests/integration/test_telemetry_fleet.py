"""What a real Prometheus makes of `judder telemetry`, the rules and the dashboard."""

import collections
import contextlib
import functools
import http.server
import json
import re
import threading
import types

import pytest

from harness.gpu_drivers import MODELS
from harness.gpu_tree import GpuTree, built_with
from harness.programs import SANITIZER_FLAGS, SOURCE, new_sandbox, wait_until
from harness.prometheus import prometheus, promtool
from harness.scene import report_of, values
from harness.telemetry import Totals, draw

pytestmark = pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="Prometheus judges the plain build")

RULES = SOURCE / "conf/prometheus/judder.rules.yml"
DASHBOARD = json.loads((SOURCE / "conf/grafana/judder.json").read_text())
CONFIG = f"""
[session default]
sources = {"sysfs" if built_with("WITH_SYSFS") else "none"}
[telemetry]
label = release=1.5
label = model=k"7\\
[trigger slow]
after = 0
"""
ODD_NAME = b'a"b\\n\n} 1 # {x="\xff\xc3"}\r\xe2\x82\xac'
needs_gpu = pytest.mark.skipif(not built_with("WITH_SYSFS"), reason="built without sysfs")


@contextlib.contextmanager
def serving(read, content_type):
    """Gives the address of a server that answers with read()."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = read()
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=functools.partial(server.serve_forever, 0.05)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def fleet():
    """One device, scraped as a text file and as OpenMetrics. Its apps live between two scrapes."""
    with contextlib.ExitStack() as stack:
        sandbox = stack.enter_context(new_sandbox())
        tree = GpuTree(sandbox.directory / "root")
        MODELS["amdgpu"].add_to(tree)
        sandbox.start_daemon(CONFIG, env={"JUDDER_GPU_ROOT": str(tree.root)})
        text, openmetrics = sandbox.directory / "judder.prom", sandbox.directory / "openmetrics"

        def write():
            sandbox.judder("telemetry", "--start-at-zero", "-o", text)
            sandbox.judder("telemetry", "--openmetrics", "-o", openmetrics)

        def publish():
            write()
            expected = re.search(r"\njudder_daemon_cpu_seconds_total\S* (\S+)", text.read_text())[1]
            wait_until(lambda: server.value(
                f"count(judder_daemon_cpu_seconds_total >= {expected})") == 2, "a scrape of both")

        write()
        targets = [stack.enter_context(serving(text.read_bytes, "text/plain; version=0.0.4")),
                   stack.enter_context(serving(openmetrics.read_bytes,
                                               "application/openmetrics-text; version=1.0.0"))]
        server = stack.enter_context(prometheus(targets, "500ms", rule_files=[RULES]))
        publish()
        draw(sandbox, states=["menu", "play"])
        draw(sandbox, "estimated", "panel", frames=5, timing="submit")
        draw(sandbox, 'q"\n', ODD_NAME, [ODD_NAME], frames=3)
        sandbox.judder("trigger", "slow")
        wait_until(lambda: Totals(sandbox).value("incidents_total", trigger="slow"), "a snapshot")
        publish()
        publish()
        yield types.SimpleNamespace(sandbox=sandbox, server=server, text=text,
                                    instances=dict(zip(["text", "openmetrics"], targets)),
                                    snapshot=next(sandbox.state.glob("snapshots/*.pftrace")))


@pytest.mark.parametrize("form", ["text", "openmetrics"])
@pytest.mark.parametrize("surface", ["map", "panel"])
def test_query_results_equal_the_report(fleet, form, surface):
    report = report_of(fleet.sandbox, fleet.snapshot, "--surface", surface)
    timing = report["surfaces"][0]["timing"]

    def by(label, name):
        return {labels.get(label): value for labels, value in fleet.server.query(
            f'sum by ({label}) (judder_{name}{{instance="{fleet.instances[form]}", '
            f'surface="{surface}", timing="{timing}"}})')}

    for name in ["frames_drawn", "frames_dropped", "frames_superseded", "missed_refreshes"]:
        assert by("", f"{name}_total") == {None: values(report, name)[0]}
    assert (+collections.Counter(by("cause", "frames_missed_total"))
            == collections.Counter(missed["cause"] for missed in report["missed"]))
    assert surface == "panel" or len(report["missed"]) == 8
    for metric, name in [("frame_time", "frame_time"), ("cpu_time", "frame_cpu_time"),
                         ("gpu_time", "frame_gpu_time"),
                         ("display_latency", "frame_display_latency")]:
        seconds = [max(ms, 0) / 1000 for ms in values(report, metric) or []]
        buckets = by("le", f"{name}_seconds_bucket")
        assert buckets == {le: sum(value <= float(le) for value in seconds) for le in buckets}
        assert buckets.get("+Inf", 0) == by("", f"{name}_seconds_count").get(None, 0) == len(
            seconds)
        assert by("", f"{name}_seconds_sum").get(None, 0) == pytest.approx(sum(seconds), abs=1e-4)


def test_increase_sees_the_misses_of_an_app_that_no_scrape_saw_running(fleet):
    selector = f'judder_frames_missed_total{{app="app", instance="{fleet.instances["text"]}"}}'
    assert {samples[0][1] for _, samples in fleet.server.samples(selector)} == {0}
    assert fleet.server.value(f"sum(increase({selector}[1h]))") >= 8


def test_odd_names_stay_label_text(fleet):
    expected = 'a"b\\n\n} 1 # {x="??"}\r€'
    rows = fleet.server.query('judder_frames_drawn_total{app="q\\"\\n"}')
    assert [(labels["surface"], labels["app_state"], labels["model"], value)
            for labels, value in rows] == 2 * [(expected, expected, 'k"7\\', 3)]


def test_promtool_accepts_the_metrics_and_the_rules(fleet):
    assert promtool("check", "metrics", text=fleet.text.read_bytes().decode()) == ""
    promtool("check", "rules", "--lint-fatal", RULES)
    promtool("test", "rules", SOURCE / "tests/integration/judder.rules.test.yml")


def test_the_rules_record_from_real_series(fleet):
    for name in re.findall(r"record: (\S+)", RULES.read_text()):
        wait_until(lambda: fleet.server.query(f'{name}{{release="1.5", app="app"}} > 0'), name)


def as_grafana_would(expression, window="1h"):
    expression = re.sub(r"\$(__rate_interval|__range)\b", window, expression)
    variables = {variable["name"]: variable for variable in DASHBOARD["templating"]["list"]}
    return re.sub(r"\$(\w+)", lambda match: variables[match[1]]["allValue"], expression)


@needs_gpu
def test_every_query_of_the_dashboard_gives_data(fleet):
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            expression = as_grafana_would(target["expr"])
            rows = fleet.server.query(f"({expression}) >= 0")
            assert rows, expression
            assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= set(rows[0][0])
            if target.get("exemplar"):
                assert {(series["instance"], labels["incident"]) for series, labels, _
                        in fleet.server.exemplars(expression)} == {
                    (fleet.instances["openmetrics"], fleet.snapshot.name)}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)",
                                           as_grafana_would(variable["query"])).groups()
            assert fleet.server.api(f"label/{label}/values", **{"match[]": selector})


def shortest_rate_interval(target):
    """Grafana takes the scrape interval from the query's own, not the panel's, or assumes 15 s."""
    seconds = 60 * int(target["interval"].removesuffix("m")) if "interval" in target else 15
    return f"{4 * seconds}s"


def test_the_dashboard_shows_a_regression_in_samples_a_minute_apart(tmp_path):
    devices = {"a": ("1.4", "k7", 36), "b": ("1.5", "k7", 108), "c": ("1.5", "k9", 36)}
    series = [{"series": f'judder_frames_{name}_total{{instance="{instance}", app="map", '
                         f'release="{release}", model="{model}"{cause}}}', "values": f"0+{step}x60"}
              for instance, (release, model, missed) in devices.items()
              for name, cause, step in [("drawn", "", 3590), ("dropped", "", 10),
                                        ("missed", ', cause="app_cpu"', 36),
                                        ("missed", ', cause="gpu"', missed - 36)]]
    by_model = {'release="1.4", model="k7"': 1, 'release="1.5", model="k7"': 3,
                'release="1.5", model="k9"': 1}
    percents = {
        "Missed frames by release": {'release="1.4"': 1, 'release="1.5"': 2},
        "Missed frames by model": by_model,
        "Which release, on which hardware": by_model,
        "Why": {'release="1.5", model="k7", cause="gpu"': 2,
                **{f'{labels}, cause="app_cpu"': 1 for labels in by_model}}}
    targets = {panel["title"]: panel["targets"][0] for panel in DASHBOARD["panels"]}
    queries = []
    for title, expected in percents.items():
        target = targets[title]
        window = "30m" if target.get("instant") else shortest_rate_interval(target)
        queries.append({"expr": f"round(100 * ({as_grafana_would(target['expr'], window)}), 0.25)",
                        "eval_time": "45m30s",
                        "exp_samples": [{"labels": f"{{{labels}}}", "value": value}
                                        for labels, value in expected.items()]})
    (tmp_path / "test.yml").write_text(json.dumps(
        {"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": queries}]}))
    promtool("test", "rules", tmp_path / "test.yml")


@pytest.mark.parametrize("panel", DASHBOARD["panels"], ids=lambda panel: panel["id"])
def test_a_panel_avoids_grafanas_traps(panel):
    config = panel["fieldConfig"]
    if panel["type"] == "table":
        assert "unit" not in config["defaults"], "release 1.5 would be shown as 150%"
        return
    assert not config["overrides"], "they do not reach exemplars, whose links are the data source's"
    assert {shortest_rate_interval(target) for target in panel["targets"]} == {"240s"}
    # A query holds a point for each step of each series, and Prometheus allows 50 million.
    devices, surfaces, buckets = 10_000, 4, 12
    assert devices * surfaces * buckets * panel["maxDataPoints"] < 50e6


@needs_gpu
def test_the_manual_lists_every_metric_and_label(fleet):
    manual = set(re.findall(r"`(\w+)`", (SOURCE / "docs/reference/telemetry.md").read_text()))
    totals = Totals(fleet.sandbox)
    assert {family["name"] for family in totals.families} <= manual
    assert {label for sample in totals.samples for label in sample["labels"]} <= manual
    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) <= manual
    assert set(re.findall(r"\bjudder_(?!uplink)\w+_total", RULES.read_text())) <= manual
