"""What the GL shim's tests share."""

import collections

import pytest

from harness.display import preload
from harness.programs import BUILD
from harness.traces import Trace

SHIM = BUILD / ".libs/libjudder-gl.so"
GL_APP = BUILD / "tests/gl_app"
LAYER = BUILD / "tests/.libs/gl_layer.so"
SWAPS = 10  # in one run of frames of a test program

needs_shim = pytest.mark.skipif(not SHIM.exists(), reason="configured with --disable-gl")
each_api = pytest.mark.parametrize("api", ["glx", "egl"])


def snapshot(sandbox):
    sandbox.judder("snapshot", "-o", "out.pftrace")
    return Trace(sandbox.directory / "out.pftrace")


def record(sandbox, env, *command, libraries=(SHIM,)):
    """Gives the trace, with the command's `stdout` and `stderr`."""
    result = sandbox.run(*command, env={**env, **preload(*libraries)})
    trace = snapshot(sandbox)
    trace.stdout, trace.stderr = result.stdout, result.stderr
    return trace


def frames_of(trace):
    return trace.slices.where(category="frame")


def surfaces_of(trace):
    """
    Each surface's name, and a letter for each of its frames: s if submitted, c if cancelled, and o
    if open. There must be one swap span for each submitted frame.
    """
    frames, letters = collections.defaultdict(list), collections.defaultdict(str)
    for frame in frames_of(trace):
        key = frame.args["surface"], frame.args["surface_id"]
        frames[key].append(frame.args["frame"])
        letters[key] += "o" if frame.dur is None else "c" if frame.args.get("cancelled") else "s"
    assert all(numbers == list(range(1, len(numbers) + 1)) for numbers in frames.values())
    n_submitted = "".join(letters.values()).count("s")
    assert len(trace.slices.where(category="frame.swap")) == n_submitted
    return [(name, text) for (name, _), text in sorted(letters.items())]
