"""The example records what its comments say."""

from harness.display import preload
from harness.programs import BUILD
from harness.traces import Trace


def test_tiles(sandbox):
    sandbox.judder("record", "-o", "tiles.pftrace", "--", BUILD / "producers/examples/tiles",
                   env=preload())
    trace = Trace(sandbox.directory / "tiles.pftrace")
    tiles = [1, 2, 3, 4, 5, 6]

    frames = trace.slices.where(category="frame", track="map")
    assert [frame.args["frame"] for frame in frames] == list(range(1, 61))
    draws = trace.slices.where(category="gfx", name="draw")
    assert [draw.args["zoom"] for draw in draws] == [1 + i / 60 for i in range(60)]
    assert trace.instants.where(category="judder.state").column("name") == ["zooming", "closing"]

    assert trace.counters.where(name="tiles loaded", gap=False).column("value") == tiles
    triangles = trace.counters.where(name="triangles", gap=False).column("value")
    assert len(triangles) == 60 and set(triangles) <= set(range(500, 4000, 500))

    arrows = [flow for flow in trace.flows if flow.source.name == "request"]
    assert sorted(flow.source.args["tile"] for flow in arrows) == tiles
    for flow in arrows:
        assert (flow.target.name, flow.target.args) == ("load", {"format": "png"})
        assert flow.target.tid != flow.source.tid
