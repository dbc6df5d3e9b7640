"""`judder telemetry` and the [telemetry] section. test_telemetry_fleet.py has Prometheus's view."""

import json
import os
import re
import stat

import pytest

from harness.gpu_drivers import HWMON, MODELS
from harness.gpu_tree import GpuTree, built_with
from harness.programs import JUDDERD, SOURCE, wait_until
from harness.scene import report_of
from harness.telemetry import NO_SOURCES, Totals, draw
from harness.tracer import Tracer, freeze, thaw


def diagnosis(sandbox):
    findings = json.loads(sandbox.judder("doctor", "--json", status=None).stdout)["findings"]
    return next(finding for finding in findings if finding["topic"] == "telemetry")


def test_totals_outlive_apps_and_keep_estimates_apart(sandbox):
    sandbox.start_daemon((SOURCE / "conf/judder.conf").read_text() + NO_SOURCES)
    draw(sandbox, states=["menu", "play"], frames=10)
    draw(sandbox, states=["play"], frames=10)
    draw(sandbox, states=["play"], frames=7, timing="submit")
    totals = Totals(sandbox)
    assert totals.by("app_state", "frames_drawn_total", timing="presented") == {
        "menu": 9, "play": 18}
    assert totals.by("app_state", "frames_drawn_total", timing="submit") == {"play": 7}
    assert totals.by("timing", "frame_display_latency_seconds_count") == {"presented": 27}
    causes = totals.by("cause", "frames_missed_total", app_state="menu")
    assert (len(causes), sum(causes.values()), causes["gpu_throttled"]) == (8, 2, 0)


def test_past_the_cap_frames_are_counted_together(sandbox):
    daemon = sandbox.start_daemon(NO_SOURCES + "[telemetry]\nmax_series = 500\n")
    draw(sandbox, "greedy", states=[f"level {i}" for i in range(30)], frames=2, timing="submit")
    draw(sandbox, "modest", frames=3, timing="submit")
    totals = Totals(sandbox)
    assert totals.by("app", "frames_drawn_total") == {"greedy": 8, "modest": 3, None: 52}
    assert totals.where("frames_drawn_total", app=None)[0]["labels"] == {
        "overflow": "true", "timing": "submit"}
    assert daemon.log().count("no room for surface 'map' of greedy") == 1
    state = sandbox.status()["telemetry"]
    assert (state["series"], state["max_series"], state["overflow_frames"]) == (5 * 56, 500, 52)
    assert "52 frames found no room" in sandbox.judder("status").stdout
    assert diagnosis(sandbox)["state"] == "fixable"
    assert daemon.reload(NO_SOURCES + "[telemetry]\nmax_series = 100\n") is None
    assert 0 < sum("app" in sample["labels"] for sample in Totals(sandbox).samples) <= 100


def test_a_release_inherits_neither_counts_nor_traces(sandbox):
    daemon = sandbox.start_daemon(
        NO_SOURCES + "[telemetry]\nlabel = release=1.4\nlabel = site = Oslo 2\n")
    draw(sandbox, frames=7)
    sandbox.judder("snapshot")
    assert daemon.reload(NO_SOURCES + "[telemetry]\nlabel = site=Oslo 2\nlabel = release=1.4\n"
                         "max_series = 999\n") is None
    totals = Totals(sandbox)
    assert totals.value("frames_drawn_total", release="1.4", site="Oslo 2") == 7
    assert sum("exemplar" in sample for sample in totals.samples) == 3
    assert "56 of 999 series; site=Oslo 2, release=1.4\n" in sandbox.judder("status").stdout

    (sandbox.directory / "judder.conf.d").mkdir()
    (sandbox.directory / "judder.conf.d/new.conf").write_text(
        "[telemetry]\nlabel = release=1.5\nlabel = site=\n")
    assert daemon.reload(daemon.config_path.read_text()) is None
    draw(sandbox, frames=5)
    totals = Totals(sandbox)
    assert totals.value("frames_drawn_total", site=None) == 5
    assert totals.value("incidents_total", kind="manual") == 0
    assert not any("exemplar" in sample for sample in totals.samples)
    assert {sample["labels"]["release"] for sample in totals.samples} == {"1.5"}
    assert sandbox.status()["telemetry"]["labels"] == {"release": "1.5"}


def test_a_reload_switches_it_off_and_on(sandbox):
    daemon = sandbox.start_daemon(NO_SOURCES + "categories = *,-frame\n")
    assert "no session records the category 'frame'" in sandbox.judder("status").stdout
    assert diagnosis(sandbox)["state"] == "absent"
    assert daemon.reload(NO_SOURCES) is None
    assert diagnosis(sandbox)["state"] == "ok"

    app = Tracer(sandbox)
    app.gpu_frames(3)
    wait_until(lambda: Totals(sandbox).value("frames_drawn_total", app="tracer"), "its frames")
    assert daemon.reload(NO_SOURCES + "[telemetry]\nenabled = No\n") is None
    assert "set 'enabled = yes' under [telemetry]" in sandbox.judder("telemetry", status=1).stderr
    assert "telemetry   off\n" in sandbox.judder("status").stdout
    assert daemon.reload(NO_SOURCES) is None
    app.gpu_frames(4)
    app.exit()
    wait_until(lambda: Totals(sandbox).by("app", "frames_drawn_total") == {"tracer": 4}, "only 4")


def test_bad_settings_name_their_rule(sandbox):
    rules = {"enabled = maybe": "yes or no", "max_series = 99": "from 100 to 50000",
             "max_series = 5k": "from 100 to 50000", "label = release": "NAME=VALUE",
             "label = __name__=x": "NAME=VALUE", "label = my-site=x": "NAME=VALUE",
             "label = cause=x": "choose another", "label = instance=x": "judder-uplink sets",
             'label = site="x"': "without quotes", f"label = site={'x' * 128}": "127 bytes",
             "label = site='x'": "without quotes", "label = a=1, b=2": "a line of its own",
             "label = a=1 b = 2": "a line of its own"}
    lines = ["[telemetry]", *rules, *(f"label = l{i}=x" for i in range(17))]
    (sandbox.directory / "bad.conf").write_text("\n".join(lines))
    errors = sandbox.run(JUDDERD, "--check-config", "--config", "bad.conf", status=1).stderr
    for error, rule in zip(errors.splitlines(), [*rules.values(), "at most 16"], strict=True):
        assert rule in error


def test_a_file_is_replaced_whole_and_readable_by_others(sandbox):
    daemon = sandbox.start_daemon(NO_SOURCES)
    path = sandbox.directory / "judder.prom"
    sandbox.judder("telemetry", "-o", path, umask=0o077)
    assert stat.S_IMODE(path.stat().st_mode) == 0o644
    with path.open() as reader:
        draw(sandbox, frames=5)
        sandbox.judder("telemetry", "-o", path)
        assert "judder_frames_drawn_total" not in reader.read()
    text = path.read_text()
    assert 'judder_frames_drawn_total{app="app",surface="map",timing="presented"} 5\n' in text
    assert "needs -o FILE" in sandbox.judder("telemetry", "--start-at-zero", status=2).stderr
    assert "only one of" in sandbox.judder("telemetry", "--json", "--openmetrics", status=2).stderr
    daemon.stop()
    sandbox.judder("telemetry", "-o", path, status=1)
    assert path.read_text() == text


def test_only_a_file_that_lacks_a_series_gets_it_as_zero(sandbox):
    def drawn():
        sandbox.judder("telemetry", "--start-at-zero", "-o", "judder.prom")
        return re.findall(r'^judder_frames_drawn_total{app="(\w+)".* (\d+)$',
                          (sandbox.directory / "judder.prom").read_text(), re.MULTILINE)

    sandbox.start_daemon(NO_SOURCES)
    draw(sandbox, "seen", frames=5)
    sandbox.judder("telemetry", "-o", "judder.prom")
    assert drawn() == [("seen", "5")]
    draw(sandbox, "new", frames=3)
    assert drawn() == [("seen", "5"), ("new", "0")]
    assert drawn() == [("seen", "5"), ("new", "3")]


def test_exemplars_name_a_snapshot_that_has_the_frame(sandbox):
    sandbox.start_daemon(NO_SOURCES + "[session other]\ncategories = -frame\nsources = none\n"
                         "[trigger slow]\nafter = 0\nwhen = frame_time > 30ms\napp = fires\n")
    draw(sandbox, "quiet", frames=7)
    sandbox.judder("snapshot", "other")
    sandbox.judder("snapshot", "--last", "1ns")
    assert not any("exemplar" in sample for sample in Totals(sandbox).samples
                   if "app" in sample["labels"])

    draw(sandbox, "fires", frames=7)
    wait_until(lambda: Totals(sandbox).value("incidents_total", trigger="slow"), "the incident")
    sandbox.judder("snapshot")
    incident, = [incident for incident in json.loads(
        sandbox.judder("incidents", "--json").stdout)["incidents"] if incident["trigger"]]
    missed, = report_of(sandbox, incident["path"], "--surface", str(incident["pid"]))["missed"]
    totals, name = Totals(sandbox), os.path.basename(incident["path"])
    bucket, cause = [sample for sample in totals.samples
                     if sample["labels"].get("app") == "fires" and "exemplar" in sample]
    assert (bucket["labels"]["le"], bucket["exemplar"]["incident"]) == ("0.036", name)
    assert bucket["exemplar"]["value"] == pytest.approx(1 / 30, abs=1e-5)
    assert (cause["labels"]["cause"], cause["exemplar"]["incident"]) == (missed["cause"], name)
    assert totals.by("kind", "incidents_total") == {
        "manual": 3, "triggered": 1, "periodic": 0, "recovered": 0}


def test_made_up_triggers_share_a_series(sandbox):
    sandbox.start_daemon(NO_SOURCES + "[trigger *]\nafter = 0\n[trigger known]\n")
    sandbox.judder("trigger", "made-up")
    wait_until(lambda: Totals(sandbox).by("trigger", "incidents_total", kind="triggered")
               == {"*": 1, "known": 0}, "the incident")


def test_losses_and_cost_are_those_of_the_status(sandbox):
    daemon = sandbox.start_daemon(NO_SOURCES)
    app = Tracer(sandbox)
    app.spans(1)
    wait_until(lambda: sandbox.session()["events"]["written"], "the first span")
    freeze(daemon.process)
    app.spans(1_000_000)
    thaw(daemon.process)
    before, totals, after = sandbox.status(), Totals(sandbox), sandbox.status()
    assert totals.value("events_dropped_total") == after["sessions"][0]["events"]["dropped"] > 0
    assert (before["daemon"]["cpu_seconds"] - 1e-3 <= totals.value("daemon_cpu_seconds_total")
            <= after["daemon"]["cpu_seconds"] + 1e-3)


@pytest.mark.skipif(not built_with("WITH_SYSFS"), reason="built without sysfs")
def test_a_sensor_that_fails_is_left_out_and_its_time_stays(sandbox):
    tree = GpuTree(sandbox.directory / "root")
    card = MODELS["amdgpu without gpu_metrics"].add_to(tree)
    config = "[session default]\nsources = sysfs\nsample_period = 20ms\n"
    daemon = sandbox.start_daemon(config, env={"JUDDER_GPU_ROOT": str(tree.root)})

    def value(name):
        return Totals(sandbox).value(name, gpu="amdgpu 0000:03:00.0")

    tree.write(f"{card}/{HWMON}/temp1_input", 95000)
    wait_until(lambda: value("gpu_temperature_celsius") == 95, "the temperature")
    busy = wait_until(lambda: value("gpu_busy_seconds_total"), "busy time")
    tree.write(f"{card}/{HWMON}/temp1_input", "broken")
    wait_until(lambda: value("gpu_temperature_celsius") is None, "the gauge to go")
    wait_until(lambda: value("gpu_clock_hertz"), "the clock")
    assert value("gpu_busy_seconds_total") >= busy

    assert daemon.reload(NO_SOURCES) is None
    assert value("gpu_clock_hertz") is None
    assert value("gpu_busy_seconds_total") >= busy
    assert daemon.reload(NO_SOURCES + "[telemetry]\nlabel = release=2\n") is None
    assert value("gpu_busy_seconds_total") == 0
