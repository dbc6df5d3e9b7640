"""Bash completion, judged by the programs' own help and error messages."""

import os
import pathlib
import re

import pytest

from harness.interface import options_in
from harness.programs import BUILD, JUDDERD, SOURCE

LIBRARY = pathlib.Path("/usr/share/bash-completion/bash_completion")
# Does readline's part for each line, as if Tab were pressed at its end.
PRESS_TAB = r"""
source "$1"; source "$2"; shift 2
for COMP_LINE; do
    read -ra COMP_WORDS <<<"${COMP_LINE//=/ = }"
    [[ $COMP_LINE != *' ' ]] || COMP_WORDS+=('')
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_POINT=${#COMP_LINE} COMPREPLY=()
    read -r _ _ function _ < <(complete -p "${COMP_WORDS[0]}")
    compopt() { :; }
    "$function" "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
done
"""

pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason="bash-completion is not installed")


@pytest.fixture
def offers(sandbox):
    """Maps each of some lines to the set of words that are offered for it."""
    def press_tab(lines):
        result = sandbox.run("bash", "-c", PRESS_TAB, "bash", LIBRARY,
                             SOURCE / "packaging/bash/judder", *lines,
                             env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
        assert result.stderr == ""
        return {line: set(words.split())
                for line, words in zip(lines, result.stdout.splitlines(), strict=True)}
    return press_tab


def test_every_command_and_option(sandbox, offers):
    commands = set(re.findall(r"^  (\w+) ", sandbox.judder("--help").stdout, re.MULTILINE))
    assert {"record", "status"} <= commands
    expected = {
        "judder ": commands | {"help", "--help", "--version"},
        "judder help ": commands,
        "judderd -": options_in(sandbox.run(JUDDERD, "--help").stdout),
        **{f"judder {name} -": options_in(sandbox.judder(name, "--help").stdout)
           for name in commands},
    }
    assert offers(expected) == expected

    with_format = [line[:-1] for line, options in expected.items() if "--format" in options]
    formats = {}
    for line in with_format:
        said = sandbox.judder(line.split()[1], "--format", "?", status=2).stderr
        formats[f"{line}--format "] = set(re.split(", | or ", re.search("give (.*)", said)[1]))
    assert formats and offers(formats) == formats


def test_files_values_and_commands(sandbox, offers):
    (sandbox.directory / "trace.pftrace").touch()
    (sandbox.directory / "tree").mkdir()
    files = {"trace.pftrace", "tree"}
    expected = {
        "judder rec": {"record"},
        "judder report tr": files,
        "judder report --surface a tr": files,
        "judder report --continuous tr": files,
        "judder report a tr": set(),
        "judder report --surface tr": set(),
        "judder report --format=c": {"csv"},
        "judder compare a tr": files,
        "judder convert a b tr": files,
        "judder bench fill tr": files,
        "judder bench --platform g": {"gbm"},
        "judder record -o tr": files,
        "judder record --output=tr": files,
        "judder gpu --replay tr": {"tree"},
        "judder run basenam": {"basename"},
        "judder run -q -- basenam": {"basename"},
        "judder record --duration=1s -- basenam": {"basename"},
        "judder run -- judder sn": {"snapshot"},
        "judder run judder sn": {"snapshot"},
        "judder nonsense tr": set(),
        "judder stop ": set(),
        "judderd --config tr": files,
        "judderd --state-dir tr": {"tree"},
    }
    assert offers(expected) == expected


def test_the_running_daemons_names(sandbox, offers):
    sandbox.start_daemon("[session first]\n[session second]\n[trigger stall]\nsession = first\n")
    sources = {source["name"] for source in sandbox.status()["sources"]}
    expected = {
        "judder stop ": {"first", "second"},
        "judder snapshot --last 1s s": {"second"},
        "judder snapshot first ": set(),
        "judder start ": set(),
        "judder trigger ": {"stall", "SIGUSR1"},
        "judder start a --sources ": sources | {"all", "none"},
        **{f"judder start a --sources {name},": {f"{name},{other}" for other in sources - {name}}
           for name in sorted(sources)[:1]},
    }
    assert offers(expected) == expected
