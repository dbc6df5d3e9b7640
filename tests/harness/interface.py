"""The names that users' programs can depend on, a line each, as this build has them."""

import json
import re

from harness.programs import BUILD, JUDDERD, wait_until
from harness.tracer import PROGRAMS

LIBRARY = BUILD / ".libs/libjudder.so"
HEADER = BUILD / "include/judder.h"
RELEASED_APP = PROGRAMS / "released_app"


def library(sandbox):
    """Each symbol with its version and its type, and each macro with its parameters."""
    declared = sandbox.run("gcc", "-fsyntax-only", "-aux-info", "/dev/stdout", "-xc", HEADER).stdout
    prototypes = {name: text for text, name in re.findall(r"extern (.*?(\w+) \(.*);", declared)}
    symbols = sandbox.run("readelf", "--wide", "--dyn-syms", LIBRARY).stdout
    macros = sandbox.run("gcc", "-E", "-dM", "-xc", HEADER).stdout
    soname = re.search(r"SONAME.*\[(.*)\]", sandbox.run("readelf", "-d", LIBRARY).stdout)[1]
    return {f"library soname {soname}",
            *(f"library symbol {version} {prototypes.get(name)}"
              for name, version in re.findall(r"(\w+)@@?(JUDDER_\d+)$", symbols, re.MULTILINE)),
            *(f"library macro {macro}" for macro in
              re.findall(r"#define (JUDDER_\w+[A-Z](?:\(.*?\))?) ", macros))}


def options(sandbox):
    helps = {f"judder {name}": sandbox.judder(name, "--help").stdout
             for name in re.findall(r"^  (\w+) ", sandbox.judder("--help").stdout, re.MULTILINE)}
    for program in filter(lambda path: path.exists(), [JUDDERD, BUILD / "judder-uplink",
                                                       BUILD / "judder-helper"]):
        helps[program.name] = sandbox.run(program, "--help").stdout
    return {f"option {command} {option}" for command, text in helps.items()
            for option in options_in(text)}


def options_in(text):
    """Wherever the help names them, apart from what it quotes."""
    return {"--help", *re.findall(r"(?<![\w-])(--[a-z][a-z-]*|-[a-z]\b)",
                                  re.sub(r"'judder [^']*'", "", text))}


def json_paths(value, path=""):
    if isinstance(value, list):
        return {found for item in value for found in json_paths(item, f"{path}[]")}
    if isinstance(value, dict):
        return {found for key, item in value.items()
                for found in [f"{path}.{key}", *json_paths(item, f"{path}.{key}")]}
    return set()


def outputs(sandbox, snapshot):
    """JSON fields and metrics, from a daemon that has saved what the released app did."""
    sandbox.run(RELEASED_APP, status=None)
    wait_until(lambda: sandbox.status()["storage"]["saved"], "the app's trigger")
    commands = [["status", "--json"], ["incidents", "--json"],
                ["compare", snapshot, snapshot, "--json"]]
    fields = {f"json {words[0]} {path}" for words in commands
              for path in json_paths(json.loads(sandbox.judder(*words).stdout))}
    metrics = sandbox.judder("telemetry").stdout
    device_labels = sandbox.status()["telemetry"]["labels"]
    return {*fields, *(f"metric {line}" for line in re.findall(r"# TYPE (.*)", metrics)),
            *(f"metric {name} label {label}"
              for name, labels in re.findall(r"^(\w+)\{(.*?)\} ", metrics, re.MULTILINE)
              for label in re.findall(r'(\w+)="[^"]*"', labels)
              if label not in device_labels and not name.endswith(("_sum", "_count")))}
