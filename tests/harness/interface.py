"""The names that users' programs can depend on, a line each, as this build has them."""

import contextlib
import http.client
import json
import re

from harness.gpu_tree import GpuTree, fdinfo
from harness.programs import BUILD, JUDDERD, SOURCE, TIMEOUT, wait_until
from harness.tracer import PROGRAMS
from harness.uplink import Uplink
from harness.web_servers import scripted_server

LIBRARY = BUILD / ".libs/libjudder.so"
HEADER = BUILD / "include/judder.h"
BENCH_HEADER = SOURCE / "producers/bench/judder_bench.h"
RELEASED_APP = PROGRAMS / "released_app"


def _functions(sandbox, header, linkage, *flags):
    declared = sandbox.run("gcc", "-fsyntax-only", "-aux-info", "/dev/stdout", *flags, "-xc",
                           header).stdout
    return {name: text
            for text, name in re.findall(linkage + r" (.*?(judder_\w+) \(.*?\));", declared)}


def _macros(sandbox, *flags):
    defined = sandbox.run("gcc", "-E", "-dM", *flags, "-xc", HEADER).stdout
    return re.findall(r"#define (JUDDER_\w+[A-Z](?:\(.*?\))?) ", defined)


def library(sandbox):
    """Each symbol with its version and its type, and each macro with its parameters."""
    prototypes = _functions(sandbox, HEADER, "extern")
    symbols = sandbox.run("readelf", "--wide", "--dyn-syms", LIBRARY).stdout
    soname = re.search(r"SONAME.*\[(.*)\]", sandbox.run("readelf", "-d", LIBRARY).stdout)[1]
    return {f"library soname {soname}",
            *(f"library symbol {version} {prototypes.get(name)}"
              for name, version in re.findall(r"(\w+)@@?(JUDDER_\d+)$", symbols, re.MULTILINE)),
            *(f"library macro {macro}" for macro in _macros(sandbox))}


def headers(sandbox):
    """What -DJUDDER_DISABLE leaves, and what a workload of `judder bench` is built against."""
    stubs = _functions(sandbox, HEADER, "static", "-DJUDDER_DISABLE")
    declared = sandbox.run("gcc", "-E", "-P", "-xc", BENCH_HEADER).stdout
    members = [f"{kind} {name}" for kind, names in re.findall(
        r"(\w[\w ]*?) (\w+(?:, \w+)*);", re.search(r"judder_bench_target {([^}]*)", declared)[1])
        for name in names.split(", ")]
    return {*(f"header JUDDER_DISABLE stub {name}" for name in stubs if not name.endswith("_")),
            *(f"header JUDDER_DISABLE macro {macro}"
              for macro in _macros(sandbox, "-DJUDDER_DISABLE") if macro != "JUDDER_DISABLE"),
            *(f"header judder_bench.h function {text}"
              for text in _functions(sandbox, BENCH_HEADER, "extern").values()),
            *(f"header judder_bench.h judder_bench_target member {place} {member}"
              for place, member in enumerate(members))}


def variables(sandbox):
    """Of the environment, and the journal's fields, by the file that has them as constants."""
    manifest = BUILD / "producers/vulkan/judder.json"
    names = {f"variable {manifest.name} {name}"
             for name in re.findall(r'"(JUDDER_\w+)"', manifest.read_text())}
    for path in [LIBRARY, BUILD / "judder", JUDDERD, BUILD / "judder-helper",
                 BUILD / "judder-uplink"]:
        constants = sandbox.run("readelf", "--string-dump=.rodata", path, errors="replace").stdout
        names |= {f"variable {path.name} {name}"
                  for name in re.findall(r"(?m)(JUDDER_[A-Z_]+)$", constants)}
    return names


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


def start_device(sandbox, release, **options):
    """judderd with the release's config, and with a throttled GPU and its client as files."""
    tree = GpuTree(sandbox.directory / "root")
    card = tree.add_gpu("i915")
    for name, value in {"gt/gt0/rc6_residency_ms": 1, "gt/gt0/rps_act_freq_mhz": 300,
                        "gt/gt0/throttle_reason_status": 1, "gt/gt0/throttle_reason_thermal": 1,
                        "device/hwmon/hwmon0/temp1_input": 71000}.items():
        tree.write(f"{card}/{name}", value)
    tree.put(4000001, 3, fdinfo(engine_render="1000 ns", resident_system0="2 MiB"), "miner")
    config = (release / "judder.conf").read_text().replace("sources = none",
                                                           "sources = sysfs, fdinfo")
    return sandbox.start_daemon(config, env={"JUDDER_GPU_ROOT": str(tree.root)}, **options)


def _metric_names(text, device_labels):
    return {*(f"metric {line}" for line in re.findall(r"# TYPE (.*)", text)),
            *(f"metric {name} label {label}"
              for name, labels in re.findall(r"^(\w+)\{(.*?)\} ", text, re.MULTILINE)
              for label in re.findall(r'(\w+)="[^"]*"', labels)
              if label not in device_labels and not name.endswith(("_sum", "_count")))}


@contextlib.contextmanager
def outputs(sandbox, release):
    """Gives a function that lists the JSON fields and metrics of a device at work, so far."""
    snapshot, = release.glob("state/snapshots/*.pftrace")
    commands = [["status", "--json"], ["incidents", "--json"], ["telemetry", "--json"],
                ["compare", snapshot, snapshot, "--json"]]

    def fields(commands):
        return {f"json {words[0]} {path}" for words in commands
                for path in json_paths(json.loads(sandbox.judder(*words).stdout))}

    def names():
        with contextlib.closing(http.client.HTTPConnection(address, timeout=TIMEOUT)) as scraper:
            scraper.request("GET", "/metrics")
            metrics = scraper.getresponse().read().decode()
        return _metric_names(metrics, sandbox.status()["telemetry"]["labels"]) | fields(
            [*commands, ["snapshot", "-o", "now.pftrace", "--json"]]) | fired

    start_device(sandbox, release)
    uplink = Uplink(sandbox)
    with scripted_server() as server:
        uplink.config_path.write_text(f"[metrics]\nlisten = 127.0.0.1:0\n[remote_write]\n"
                                      f"url = {server.url}\n[upload]\nurl = {server.url}\n")
        uplink.restart()
        address = uplink.await_report()["listen"]
        sandbox.run(RELEASED_APP, status=None)
        wait_until(lambda: sandbox.status()["storage"]["saved"], "the app's trigger")
        fired = fields([["trigger", "map-stall", "--json"]])
        yield names
        uplink.stop()
