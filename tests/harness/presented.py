"""What a trace says became of an app's frames."""

import pytest

from harness.gpu_tree import built_with


def needs(*parts):
    missing = [part for part in parts if not built_with(f"WITH_{part.upper()}")]
    return pytest.mark.skipif(bool(missing), reason=f"configured without {', '.join(missing)}")


def fates(trace, name, **wanted):
    """The instants called `name`, such as "presented", by their frame's number."""
    instants = trace.instants.where(category="frame", name=name, **wanted)
    by_frame = {instant.args["frame"]: instant for instant in instants}
    assert len(by_frame) == len(instants), "a frame is reported twice"
    return by_frame


def submitted(trace, **wanted):
    """The frames, by their number."""
    frames = trace.slices.where(category="frame", dur=lambda dur: dur is not None, **wanted)
    return {frame.args["frame"]: frame for frame in frames if "cancelled" not in frame.args}


def monotonic(trace, ts):
    return ts - trace.clocks[0].boottime + trace.clocks[0].monotonic
