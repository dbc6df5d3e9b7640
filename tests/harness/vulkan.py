"""What the Vulkan layer's tests share."""

import collections
import json
import re
from subprocess import PIPE

import pytest

from harness import cli
from harness.display import preload
from harness.emulation import IS_ARMHF, TARGET_ROOT, skip_if_emulated
from harness.gl import snapshot
from harness.gpu_tree import built_with
from harness.programs import BUILD

APP = BUILD / "tests/vulkan_app"
FRAMES = 8  # rounds of a scenario, unless --frames says otherwise
LAYER = "VK_LAYER_JUDDER_frames"
STAND_IN = "VK_LAYER_JUDDER_stand_in"
VALIDATION = "VK_LAYER_KHRONOS_validation"
MS = 1_000_000

needs_layer = pytest.mark.skipif(not built_with("WITH_VULKAN"),
                                 reason="configured with --disable-vulkan")
needs_app = pytest.mark.skipif(
    not APP.exists(), reason="configured with --disable-vulkan, or without glslang-tools or xcb")


def lavapipe():
    """The other drivers would take time to load, and one of them might be chosen."""
    if IS_ARMHF:
        skip_if_emulated("armhf's lavapipe crashes, even without judder")
    manifests = (TARGET_ROOT / "usr/share/vulkan/icd.d").glob("lvp_icd*.json")
    return {"VK_ICD_FILENAMES": ":".join(map(str, manifests)), "NODEVICE_SELECT": "1", **preload()}


def environment(sandbox, display, stand_in=None, validate=False, layer=True):
    """`stand_in` has the words that vulkan_stand_in.c lists. It goes beneath the validation."""
    env = {**display, **lavapipe(), "XDG_DATA_DIRS": f"/usr/share:{BUILD}/share",
           "JUDDER_VULKAN": "1" if layer else "0"}
    layers = [VALIDATION] * validate + [STAND_IN] * (stand_in is not None)
    if layers:
        env["VK_INSTANCE_LAYERS"] = ":".join(layers)
    if validate:
        env["VK_LAYER_ENABLES"] = (
            "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:"
            "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT")
    if stand_in is not None:
        directory = sandbox.directory / "vulkan/explicit_layer.d"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "stand_in.json").write_text(json.dumps({
            "file_format_version": "1.1.2",
            "layer": {"name": STAND_IN, "type": "GLOBAL", "api_version": "1.3.0",
                      "implementation_version": "1", "description": "for tests",
                      "library_path": str(BUILD / "tests/.libs/vulkan_stand_in.so")}}))
        env["XDG_DATA_DIRS"] += f":{sandbox.directory}"
        env["STAND_IN"] = stand_in
    return env


def record(sandbox, display, *command, env=None, **options):
    """Gives the trace, with the command's `stdout` and `stderr`."""
    result = sandbox.run(*command, env={**environment(sandbox, display, **options), **(env or {})})
    trace = snapshot(sandbox)
    trace.stdout, trace.stderr = result.stdout, result.stderr
    return trace


def start_app(sandbox, display, *arguments, **options):
    """Returns once it has drawn its frames. draw_again() has it draw as many more."""
    app = sandbox.spawn(APP, "--again", *arguments, env=environment(sandbox, display, **options),
                        stdin=PIPE, stdout=PIPE, stderr=PIPE)
    assert cli.read_line(app.stdout) == "done"
    return app


def draw_again(app):
    print(file=app.stdin, flush=True)
    assert cli.read_line(app.stdout) == "done"


def gpu_work(trace, name="submit", **wanted):
    """The intervals of that name, in a list for each frame's number."""
    by_frame = collections.defaultdict(list)
    for interval in trace.slices.where(category="frame.gpu", name=name, **wanted):
        by_frame[interval.args["frame"]].append(interval)
    return dict(sorted(by_frame.items()))


def gpu_times(trace, name="submit", **wanted):
    return [sum(interval.dur for interval in intervals)
            for intervals in gpu_work(trace, name, **wanted).values()]


def printed(trace, what):
    """The app's figures of that kind, by frame."""
    return {int(frame): int(value)
            for frame, value in re.findall(rf"^frame (\d+) {what} (\d+)$", trace.stdout, re.M)}


def seen_by_stand_in(stdout):
    words = re.search(r"^stand-in (query_pools .*)", stdout, re.M)[1].split()
    return dict(zip(words[::2], map(int, words[1::2])))


def layer_chains(stderr):
    """From VK_LOADER_DEBUG=layer: the instance's and the device's layers, the app's end first."""
    stacks = re.findall(r"layer callstack setup to:(.*?)<D(?:rivers|evice)>", stderr, re.S)
    return [re.findall(r" (VK_LAYER_\w+)\n", stack) for stack in stacks]
