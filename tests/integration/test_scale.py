"""Sessions that share their encoding each keep their own account; many producers; memory."""

import pathlib
import re

import pytest

from harness.emulation import needs_own_memory
from harness.programs import SANITIZER_FLAGS, wait_until
from harness.tracer import Tracer, check_account, snapshot, wait_for_producers


def sessions(**categories):
    return "".join(f"[session {name}]\nsources = none\nbuffer = 1M\ncategories = {patterns}\n"
                   for name, patterns in categories.items())


def rows(trace):
    return ([(s.name, s.ts, s.dur, s.depth, s.args) for s in trace.slices.where(category="gfx")],
            [(i.name, i.ts, i.args) for i in trace.instants.where(category="input")])


def test_alike_sessions_hold_what_one_alone_does(sandbox):
    # It differs about a category that the app has, and uses only for "hidden".
    sandbox.start_daemon(sessions(alone="*,debug.gfx", first="*", second="*,-unused")
                         + "[session small]\nsources = none\nbuffer = 64K\n")
    app = Tracer(sandbox)
    app.begin("around all")
    # Each of these closes a chunk in one ring only.
    for name in ["second", "first", "small"]:
        app.mixed(500, "paced")
        sandbox.judder("snapshot", name)
    app.paced_spans(1000)
    app.end()
    traces = {name: snapshot(sandbox, name) for name in ["alone", "first", "second", "small"]}
    accounts = {name: check_account(trace, app.pid, 19_002 + 1500 * (name == "alone"))
                for name, trace in traces.items()}
    assert accounts["first"].kept == 19_002 and accounts["small"].overwritten > 0
    assert rows(traces["first"]) == rows(traces["second"]) == rows(traces["alone"])
    assert rows(traces["small"])[0][-2100:] == rows(traces["alone"])[0][-2100:]


@pytest.mark.parametrize("narrow", ["first", "second", "third"])
def test_they_part_at_the_first_category_that_they_differ_about(sandbox, narrow):
    categories = dict(first="*", second="*", third="*") | {narrow: "*,-input"}
    sandbox.start_daemon(sessions(**categories))
    app = Tracer(sandbox)
    app.begin("around all")
    app.paced_spans(10)
    app.flush()
    app.mixed(10, "paced")
    app.flush()
    app.mixed(10, "paced")
    app.end()
    traces = {name: snapshot(sandbox, name) for name in categories}
    for name, trace in traces.items():
        n_inputs = 0 if name == narrow else 40
        assert check_account(trace, app.pid, 202 + n_inputs).kept == 202 + n_inputs
        assert len(rows(trace)[1]) == n_inputs and rows(trace)[0] == rows(traces["first"])[0]


def test_a_ring_too_small_for_its_producers_costs_a_larger_one_no_history(sandbox):
    sandbox.start_daemon(sessions(large="*") + "[session small]\nsources = none\nbuffer = 64K\n")
    apps = [Tracer(sandbox) for _ in range(20)]
    for app in apps:
        app.begin("around all")
    # More drains than the large ring has pages.
    for app in apps * 20:
        app.instant("tap")
        app.flush()
    for app in apps:
        app.end()
    large, small = snapshot(sandbox, "large"), snapshot(sandbox, "small")
    for app in apps:
        assert check_account(large, app.pid, 22).kept == 22
        assert check_account(small, app.pid, 22).overwritten > 0


def test_a_session_that_starts_inside_a_span_does_not_get_it(sandbox):
    sandbox.start_daemon(sessions(early="*"))
    app = Tracer(sandbox)
    app.begin("before")
    sandbox.judder("start", "late", "--sources", "none")
    app.paced_spans(10)
    app.end()
    app.flush()
    app.begin("after")
    app.paced_spans(10)
    app.end()
    early, late = snapshot(sandbox, "early"), snapshot(sandbox, "late")
    assert check_account(early, app.pid, 84).kept == 84
    assert check_account(late, app.pid, 83).unmatched == 1
    assert not late.slices.where(name="before")
    assert rows(late)[0][-21:] == rows(early)[0][-21:]


@pytest.mark.parametrize("leaving", ["first", "second"])
@pytest.mark.parametrize("change", ["stops", "narrows"])
def test_the_others_go_on_with_their_open_spans(sandbox, leaving, change):
    categories = dict(first="*", second="*", third="*")
    daemon = sandbox.start_daemon(sessions(**categories))
    app = Tracer(sandbox)
    app.state("loading")
    app.begin("outer job")
    app.begin("inner job")
    app.paced_spans(10)
    del categories[leaving]
    narrow = {leaving: "input"} if change == "narrows" else {}
    assert daemon.reload(sessions(**categories, **narrow)) is None
    app.end()
    app.mixed(10, "paced")
    app.end()
    for name in categories:
        trace = snapshot(sandbox, name)
        assert check_account(trace, app.pid, 145).kept == 145
        outer, inner = trace.slices[:2]
        assert (outer.name, inner.name) == ("outer job", "inner job")
        assert inner.end < trace.slices[-1].ts < outer.end
    for name in narrow:
        trace = snapshot(sandbox, name)
        assert len(trace.instants.where(name="tap")) == 10
        assert not trace.slices.where(name="job 0")


@pytest.mark.parametrize("resized", ["first", "second"])
def test_one_of_them_is_resized_inside_a_span(sandbox, resized):
    config = sessions(first="*", second="*")
    daemon = sandbox.start_daemon(config)
    app = Tracer(sandbox)
    app.begin("around all")
    app.paced_spans(1000)
    head = f"[session {resized}]\nsources = none\nbuffer = "
    assert daemon.reload(config.replace(head + "1M", head + "128K")) is None
    app.paced_spans(2000)
    app.end()
    first, second = snapshot(sandbox, "first"), snapshot(sandbox, "second")
    assert check_account(first, app.pid, 12_002).kept == 12_002
    assert rows(first) == rows(second)
    assert sandbox.session(resized)["buffer_bytes"] == 128 << 10


def test_a_span_fires_the_trigger_of_each_alike_session_once(sandbox):
    sandbox.start_daemon(sessions(first="*", second="*") + "".join(
        f"[trigger {name}]\nsession = {name}\nwhen = span inner >= 1ns\nafter = 1m\n"
        for name in ["first", "second"]))
    Tracer(sandbox).paced_spans(50)
    fired = {trigger["name"]: trigger["fired"] for trigger in sandbox.status()["triggers"]}
    assert fired["first"] == fired["second"] == 50


def test_among_many_producers_each_is_drained_unasked(sandbox, daemon):
    """The ring's file is watched, since any command would empty every buffer."""
    apps = [Tracer(sandbox) for _ in range(70)]
    for app in apps:
        app.send("flush")
    for app in apps:
        app.answer()
        app.enabled()
    wait_for_producers(sandbox, len(apps))
    ring = sandbox.runtime / "rings/default.ring"
    # Until no message of theirs is recent, and with the polls kept quick.
    until_ns = apps[0].now() + 1.5e9
    wait_until(lambda: apps[0].instant("busy") or apps[0].now() > until_ns, "their turns to begin")
    for number, app in enumerate(apps):
        app.instant(f"unasked {number}")
    wait_until(lambda: apps[0].instant("busy")
               or len(set(re.findall(rb"unasked \d+\0", ring.read_bytes()))) == len(apps),
               "every app's event")


@pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="a sanitizer keeps what is freed")
def test_a_snapshots_memory_is_given_back(sandbox, daemon):
    needs_own_memory()

    def anonymous_kib():
        status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1])

    app = Tracer(sandbox)
    app.paced_spans(1)
    before = anonymous_kib()
    app.never_ended(20_000)
    sandbox.judder("snapshot")
    wait_until(lambda: anonymous_kib() < before + 512, "the memory")
