"""What judderd says about a config. The values that it reads are tested in test_config.c."""

import re

import pytest

from harness.programs import JUDDERD, SOURCE

UNATTENDED = """\
[daemon]
disk_budget = 200M

[session default]
snapshot_every = 1h

[trigger stutter]
session = default
when = frame_time > 50ms
before = 10s
after = 2s
cooldown = 5m
"""


def check(sandbox, config, status):
    data = config if isinstance(config, bytes) else config.encode()
    (sandbox.directory / "j.conf").write_bytes(data)
    return sandbox.run(JUDDERD, "--config", "j.conf", "--check-config", status=status)


def places(result, level):
    return re.findall(rf"{level}: (\S+:\d+): ", result.stderr)


def test_the_shipped_config_spells_out_the_defaults(sandbox):
    shipped = check(sandbox, (SOURCE / "conf/judder.conf").read_text(), 0)
    assert "default" in shipped.stdout
    bare = check(sandbox, "[trigger stutter]\nwhen = missed_frames >= 3 in 5s", 0)
    assert (shipped.stdout, shipped.stderr) == (bare.stdout, "")


def test_the_shipped_examples_load(sandbox):
    config = re.sub(r"(?m)^#(?=\S)", "", (SOURCE / "conf/judder.conf").read_text())
    assert check(sandbox, config, 0).stdout.count("[trigger ") == 5


def test_what_is_printed_is_the_same_config(sandbox):
    printed = check(sandbox, UNATTENDED + "app = a*, b\nsurface =;odd\nafter = 1.5us\n"
                    "[trigger SIGUSR1]\napp =#odd", 0).stdout
    assert {"disk_budget = 209715200", "snapshot_every = 1h", "when = frame_time > 50ms",
            "app = a*, b", "surface =;odd", "after = 1500ns", "cooldown = 5m", "cooldown = 0",
            } <= set(printed.splitlines())
    assert check(sandbox, printed, 0).stdout == printed


def test_triggers_and_budgets_load_without_a_word(sandbox):
    assert check(sandbox, UNATTENDED, 0).stderr == ""


def test_a_frame_trigger_on_a_session_without_frames_gets_a_warning(sandbox):
    result = check(sandbox, "[session a]\ncategories = -frame\n[trigger t]\nwhen = fps < 9", 0)
    assert places(result, "warning") == ["j.conf:3"]


@pytest.mark.parametrize("keys, advice", [
    ("when = producer_died\nsurface = map", "its surface has no effect"),
    ("when = throttled\napp = navigator", "remove its app")])
def test_a_filter_that_does_not_fit_the_condition_gets_a_warning(sandbox, keys, advice):
    result = check(sandbox, f"\n[trigger t]\n{keys}", 0)
    assert places(result, "warning") == ["j.conf:2"] and advice in result.stderr


def test_what_earlier_releases_took_still_loads(sandbox):
    result = check(sandbox, "[daemon]\ndisk_budget = 0\n[session a]\nsnapshot_every = 500ms\n"
                   "[session b]\nsnapshot_every = 400d\n[trigger t]\ncooldown = 1000d", 0)
    assert places(result, "warning") == ["j.conf:4", "j.conf:6", "j.conf:8"]
    assert {"disk_budget = 0", "snapshot_every = 1s", "snapshot_every = 8760h",
            "cooldown = 8760h"} <= set(result.stdout.splitlines())


BAD_CONFIGS = {
    "unknown section": ("[sesion a]\nbuffer = 1M", 1, "daemon, session, trigger"),
    "unknown key": ("[session a]\n\nbufer = 1M", 3, "takes buffer, categories"),
    "no section": ("# x\nbuffer = 1M", 2, "needs a section"),
    "no value": ("[session a]\nbuffer 1M", 2, "'key = value'"),
    "continued value": ("[session a]\ncategories = a,\n  b", 3, "'key = value'"),
    "open header": ("[session a", 1, "lacks its ']'"),
    "key after header": ("[session a] buffer = 1M", 1, "line of its own"),
    "no name": ("[session]", 1, "needs a name"),
    "path as name": ("[session ../a]", 1, "letters, digits"),
    "long name": (f"[session {'n' * 64}]", 1, "1 to 63"),
    "named daemon": ("[daemon a]", 1, "takes no name"),
    "33 sessions": ("".join(f"[session s{i}]\n" for i in range(33)), 33, "at most 32"),
    "empty size": ("[session a]\r\nbuffer =\r\n", 2, "such as 512K"),
    "decimal comma": ("[session a]\nbuffer = 1,5M", 2, "such as 512K"),
    "small buffer": ("[session a]\nbuffer = 8", 2, "64K to 2G"),
    "quoted list": ('[session a]\ncategories = "gfx"', 2, "quotes"),
    "long list": (f"[session a]\ncategories = {'c' * 1024}", 2, "at most 1023"),
    "unknown source": ("[session a]\nsources = vsink", 2, "none"),
    "long line": (f"[session a]\n#{'x' * 4096}buffer = 1M", 2, "longer than 4096"),
    "continuous as a switch": ("[daemon]\ncontinuous = yes", 2, "or * for all"),
    "quoted surface": ('[daemon]\ncontinuous = "map"', 2, "without quotes"),
    "budget": ("[daemon]\ndisk_budget = 5s", 2, "expected a size"),
    "period": ("[session a]\nsnapshot_every = daily", 2, "expected a duration"),
    "cooldown": ("[trigger t]\ncooldown = -1s", 2, "expected a duration"),
    "condition for all names": ("[trigger *]\nwhen = fps < 9", 2, "takes no condition"),
    "session for the signal": ("[trigger sigusr1]\nsession = a", 2, "saves every session"),
    "trigger without name": ("[trigger]", 1, "needs a name"),
    "trigger's session": ("[trigger t]\nsession = b\n[session a]", 2, "no session 'b'"),
    "UTF-16": ("[session a]\n".encode("utf-16"), 1, "save it as UTF-8"),
    "UTF-16BE": ("[session a]\n".encode("utf-16-be"), 1, "save it as UTF-8"),
}


@pytest.mark.parametrize("config, line, advice", BAD_CONFIGS.values(), ids=BAD_CONFIGS)
def test_an_error_names_its_line_and_the_fix(sandbox, config, line, advice):
    result = check(sandbox, config, 1)
    assert places(result, "error") == [f"j.conf:{line}"]
    assert advice in result.stderr
    assert result.stdout == ""


def test_every_error_of_every_file_is_reported(sandbox):
    (sandbox.directory / "j.conf.d").mkdir()
    (sandbox.directory / "j.conf.d/a.conf").write_text("buffer = 1M\n")
    result = check(sandbox, "[session a]\njunk\nbuffer = x\nmore junk\n", 1)
    assert places(result, "error") == ["j.conf:2", "j.conf:3", "j.conf:4", "j.conf.d/a.conf:1"]


@pytest.mark.parametrize("path, cause", [("absent.conf", "No such file"), (".", "Is a directory")])
def test_an_unreadable_file(sandbox, path, cause):
    result = sandbox.run(JUDDERD, "--config", path, "--check-config", status=1)
    assert f"cannot read {path}: {cause}" in result.stderr


def test_a_session_is_found_in_any_letter_case(sandbox):
    sandbox.start_daemon("[SESSION Map]\n")
    sandbox.judder("stop", "map")
    assert sandbox.status()["sessions"] == []
