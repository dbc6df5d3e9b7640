"""Help, and command lines that are wrong."""

import re

import pytest

from harness import cli
from harness.programs import JUDDER, SOURCE


def commands(sandbox):
    names = re.findall(r"^  (\w+) ", sandbox.judder("--help").stdout, re.MULTILINE)
    assert {"record", "run", "start", "stop", "snapshot", "status"} <= set(names)
    return names


def test_every_command_has_help(sandbox):
    assert sandbox.judder("help").stdout == sandbox.judder("--help").stdout
    for name in commands(sandbox):
        text = sandbox.judder(name, "--help").stdout
        assert text.startswith(f"Usage: judder {name} ")
        assert sandbox.judder("help", name).stdout == text


def test_the_manual_has_every_command_and_option(sandbox):
    manual = (SOURCE / "docs/reference/judder.1.scd").read_text()
    for name in commands(sandbox):
        assert f"\n## {name}\n" in manual
        for option in re.findall(r"--[a-z-]+", sandbox.judder(name, "--help").stdout):
            assert f"*{option}*" in manual


def test_version(sandbox):
    version = re.search(r"AC_INIT\(\[judder\], \[(.*?)\]", (SOURCE / "configure.ac").read_text())
    assert sandbox.judder("--version").stdout == f"judder {version[1]}\n"


@pytest.mark.parametrize("args, message", [
    ([], "Usage: judder"),
    (["recrod"], "unknown command 'recrod'"),
    (["help", "recrod"], "unknown command 'recrod'"),
    (["status", "--jsno"], "unknown option '--jsno'"),
    (["status", "-x"], "unknown option '-x'"),
    (["status", "--json=1"], "--json takes no value"),
    (["status", "default"], "unexpected argument 'default'"),
    (["start"], "name is missing"),
    (["start", "a/b"], "letters, digits"),
    (["start", "a", "--buffer", "lots"], "such as 512K"),
    (["start", "a", "--buffer", "16"], "64K to 2G"),
    (["start", "a", "--categories", "x" * 2000], "--categories"),
    (["start", "a", "--sources", "radar"], "no source 'radar'"),
    (["trigger"], "name is missing"),
    (["trigger", ""], "1 to 255 bytes"),
    (["stop"], "name is missing"),
    (["stop", "a", "-o"], "-o needs a value"),
    (["snapshot", "a", "b"], "unexpected argument 'b'"),
    (["snapshot", "--last", "-1s"], "such as 250ms"),
    (["snapshot", "-o", ""], "name is empty"),
    (["snapshot", "-o", "-", "--json"], "both need standard output"),
    (["record", "--duration", "0"], "above zero"),
    (["record", "-o", "--", "true"], "-o needs a value"),
    (["record", "-o", "--duration", "1s"], "-o needs a value"),
    (["gpu", "--capture", "a", "--replay", "b"], "not both"),
    (["gpu", "--capture", ""], "name is empty"),
    (["gpu", "--replay", "--json"], "--replay needs a value"),
    (["top", "--interval", "10ms"], "100ms to 1h"),
    (["top", "--count", "0"], "above zero"),
    (["top", "-n", "-3"], "above zero"),
    (["top", "-n", "9" * 23], "above zero"),
    (["doctor", "gpu"], "unexpected argument 'gpu'"),
    (["run"], "command to run is missing"),
    (["run", "--"], "command to run is missing"),
])
def test_bad_usage(sandbox, args, message):
    result = sandbox.judder(*args, status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert list(sandbox.directory.iterdir()) == []


@pytest.mark.parametrize("args", [["--version"], ["status", "--help"]])
def test_a_result_that_cannot_be_printed_is_a_failure(sandbox, args):
    result = sandbox.run("sh", "-c", '"$@" >/dev/full', "sh", JUDDER, *args, status=1)
    assert "cannot write standard output: No space left" in result.stderr


@pytest.mark.parametrize("args", [["record"], ["snapshot"], ["stop", "default"]])
@pytest.mark.parametrize("output", ["-", "/dev/tty"])
def test_a_trace_is_refused_on_a_terminal(sandbox, args, output):
    terminal = cli.Terminal(sandbox, *args, "-o", output)
    terminal.expect("is a terminal")
    cli.finish(terminal.process, 1)
