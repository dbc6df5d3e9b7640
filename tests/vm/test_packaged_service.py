"""The Debian packages, under a real systemd and on a real system bus."""

import re

import pytest

from harness.traces import Trace
from harness.web_servers import TOKEN

pytestmark = pytest.mark.vm

NOBODY = 65534
CAP_DAC_OVERRIDE, CAP_SYS_PTRACE = 1 << 1, 1 << 19
APP = "weston-simple-egl"
CONFIG_LINE = "/etc/judder/judder.conf.d/test.conf:2"


def sessions(status):
    return {session["name"]: session for session in status["sessions"]}


def assert_serving(seen):
    for unit in seen.units.values():
        assert (unit["ActiveState"], unit["UnitFileState"]) == ("active", "enabled")
    assert not re.search("^judder: |warning|Could not", seen.dpkg, re.MULTILINE)


def assert_has_the_apps_frames(report):
    assert report["surfaces"][0]["name"] == APP
    assert report["metrics"]["frame_time"]["count"] > 0


def test_installing_starts_the_service_without_privileges(service_scenario):
    seen = service_scenario("install")
    assert_serving(seen)
    process = dict(re.findall(r"(\w+):\s+(\S+)", seen.process))
    assert int(process["Uid"]) == seen.uid != 0
    assert int(process["CapEff"], 16) == int(process["CapBnd"], 16) == 0
    assert seen.log
    complaints = [entry["MESSAGE"] for entry in seen.log if int(entry["PRIORITY"]) < 6]
    # Under emulation the helper can take longer to start than judderd waits.
    assert [text for text in complaints if "which does not answer" not in text] == []


def test_only_the_helper_has_capabilities_and_neither_has_a_network(service_scenario):
    seen = service_scenario("helper")
    for process, capabilities in [(seen.judderd, 0),
                                  (seen.judder_helper, CAP_DAC_OVERRIDE | CAP_SYS_PTRACE)]:
        status = process["status"]
        assert int(status["CapEff"], 16) == int(status["CapBnd"], 16) == capabilities
        assert status["Uid"] != "0" and (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
        assert process["network"] != seen.own_network and process["interfaces"] == ["lo"]
    assert seen.judderd["status"]["Uid"] != seen.judder_helper["status"]["Uid"]


def test_the_helper_gives_kernel_events_and_other_users_descriptors(service_scenario):
    seen = service_scenario("helper")
    assert Trace(seen.trace).instants.where(category="kernel.vblank")
    # vkms has no counters. This is said only if some descriptor was found, and the helper has none.
    detail = seen.sources["fdinfo"]["detail"]
    assert "its driver reports no usage" in detail and "left out" not in detail


def test_the_command_finds_the_other_parts(service_scenario):
    findings = service_scenario("install").doctor["findings"]
    assert [finding for finding in findings if finding["state"] == "broken"] == []
    assert {"judderd", "config", "gl", "vulkan"} <= {
        finding["topic"] for finding in findings if finding["state"] == "ok"}


def test_the_shipped_config_catches_an_unprivileged_apps_stutter(service_scenario):
    seen = service_scenario("stutter")
    assert seen.app["uid"] == NOBODY
    assert (seen.incident["trigger"], seen.incident["pid"]) == ("stutter", seen.app["pid"])
    assert seen.incident["path"] in seen.listing
    assert_has_the_apps_frames(seen.report)
    assert seen.report["surfaces"][0]["display_source"] == "wayland"
    assert {frame["pid"] for frame in seen.report["missed"]} == {seen.app["pid"]}
    assert Trace(seen.trace).instants.where(name="vsync")


def test_the_journal_has_the_incidents_fields(service_scenario):
    seen = service_scenario("stutter")
    [entry] = seen.entries
    assert entry["_SYSTEMD_UNIT"] == "judderd.service"
    assert entry["MESSAGE_ID"] == "56fb2071d1c3497eb8fa6cacde93a930"
    assert (entry["JUDDER_SESSION"], entry["JUDDER_TRIGGER"]) == ("default", "stutter")


def test_a_killed_daemons_history_is_recovered_and_the_app_rejoins(service_scenario):
    seen = service_scenario("kill")
    assert seen.unit["NRestarts"] == "1"
    assert seen.app_after["pid"] == seen.app_before["pid"]
    assert_has_the_apps_frames(seen.report)


def test_the_watchdog_restarts_only_a_frozen_daemon(service_scenario):
    seen = service_scenario("freeze")
    assert seen.fed[0] == seen.fed[1]
    assert seen.results.count("watchdog") == 1
    assert seen.answered_by == int(seen.unit["MainPID"])


def test_each_method_works_for_a_member_of_the_group(service_scenario):
    seen = service_scenario("bus")
    assert set(seen.methods) == {"ListSessions", "StartSession", "StopSession", "Snapshot",
                                 "SaveSnapshot", "Trigger"}
    sizes = {session["name"]["data"]: session["buffer_bytes"]["data"] for session in seen.listed}
    assert sizes == {"default": 8 << 20, "extra": 1 << 20}
    assert seen.sessions == 'as 1 "default"'
    assert [incident["path"] for incident in seen.noted] == [seen.saved["path"]["data"]]
    assert Trace(seen.trace).slices.where(category="frame", track=APP)
    assert seen.fired[0] == "started"
    assert len(seen.triggered) == 1


def test_only_the_group_hears_the_signal(service_scenario):
    seen = service_scenario("bus")
    assert seen.saved["path"]["data"] in seen.heard["member"]
    assert "SnapshotSaved" not in seen.heard["outsider"]


@pytest.mark.parametrize("way, message", [
    ("socket", "group"), ("method", "denied"), ("property", "denied"),
    ("files", "Permission denied"),
])
def test_a_user_outside_the_group_is_refused(service_scenario, way, message):
    seen = service_scenario("outsider")
    attempt = seen.attempts[way]
    assert attempt["status"] != 0 and attempt["stdout"] == ""
    assert message in attempt["stderr"]
    assert "default" in sessions(seen.status)


def test_a_bad_config_is_named_and_the_old_one_stays(service_scenario):
    seen = service_scenario("reload")
    assert seen.failed["status"] != 0 and seen.unit["ActiveState"] == "active"
    assert sessions(seen.after_bad).keys() == {"default"}
    assert CONFIG_LINE in seen.after_bad["reload"]["error"]
    assert CONFIG_LINE in seen.unit["StatusText"]
    assert any(CONFIG_LINE in entry.get("JUDDER_ERROR", "") for entry in seen.entries)


def test_a_reload_keeps_the_history(service_scenario):
    seen = service_scenario("reload")
    assert seen.applied["status"] == 0
    assert seen.after_good["daemon"]["pid"] == seen.before["daemon"]["pid"]
    before, after = sessions(seen.before), sessions(seen.after_good)
    assert after.keys() == {"default", "second"}
    assert after["default"]["events"]["kept"] >= before["default"]["events"]["kept"] > 0


def test_a_bad_config_at_a_start_keeps_the_service_down_until_it_is_mended(service_scenario):
    seen = service_scenario("bad_start")
    assert seen.restart["status"] != 0
    assert seen.unit["ActiveState"] == "failed"
    assert sessions(seen.mended).keys() == {"default"}


def test_an_upgrade_saves_the_history_and_restarts(service_scenario):
    seen = service_scenario("upgrade")
    assert_serving(seen)
    assert seen.after["daemon"]["pid"] != seen.before["daemon"]["pid"]
    assert seen.config.endswith("# mine\n")
    assert seen.reports.keys() == sessions(seen.before).keys()
    assert_has_the_apps_frames(seen.reports["default"])


def test_the_uplink_is_off_until_configured_and_serves_metrics_without_the_group(service_scenario):
    seen = service_scenario("uplink_metrics")
    assert (seen.unconfigured["ActiveState"], seen.unconfigured["UnitFileState"]) == (
        "inactive", "enabled")
    process = dict(re.findall(r"(\w+):\s+(.*)", seen.process))
    assert int(process["Uid"].split()[0]) == seen.uid != 0
    assert str(seen.group) not in process["Groups"].split()
    assert (int(process["CapBnd"], 16), process["NoNewPrivs"], process["Seccomp"]) == (0, "1", "2")
    assert re.search(r"^judder_incidents_total\b", seen.metrics, re.MULTILINE)
    assert "SupplementaryGroups=judder" in seen.uplink["upload"]["last_failure"]
    assert "libevent" in seen.daemon_needs and "curl" not in seen.daemon_needs


def test_the_uplink_sends_with_credentials_and_even_in_the_group_cannot_control(service_scenario):
    seen = service_scenario("uplink_sending")
    assert {seen.uplink[queue]["last_failure"] for queue in ("upload", "remote_write")} == {None}
    assert seen.stored["/write"] > 0
    assert seen.incidents
    for incident in seen.incidents:
        key = f"/{seen.uplink['instance']}/{incident['path'].rsplit('/', 1)[1]}"
        assert seen.stored[key] == incident["bytes"] and f"{key}.json" in seen.stored
    assert set(seen.tokens) == {f"Bearer {TOKEN}"}
    assert seen.log and TOKEN not in str(seen.log)
    for attempt in seen.attempts:
        assert attempt["status"] != 0 and re.search("may control|denied", attempt["stderr"])


def test_removing_keeps_the_state_and_purging_does_not(service_scenario):
    seen = service_scenario("remove_and_purge")
    assert not re.search(r"\bactive\b", seen.units)
    assert {"/etc/judder", "/var/lib/judder", "/var/lib/judder-uplink"} <= set(seen.removed)
    assert not [path for path in seen.removed if path.endswith(".sock")]
    assert seen.purged == []
