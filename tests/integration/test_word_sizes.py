"""
A 32-bit app with a 64-bit daemon, or the reverse: the library's tests, with the app exchanged.

JUDDER_OTHER_TRACER is the command that runs the other build's tracer. `./bootstrap mixed` sets it.
"""

import os
import pathlib
import shlex

import pytest

import test_library_events as events
import test_library_lifecycle as lifecycle
from harness import tracer
from harness.programs import JUDDERD

COMMAND = shlex.split(os.environ.get("JUDDER_OTHER_TRACER", ""))

pytestmark = pytest.mark.skipif(not COMMAND, reason="needs a second build: ./bootstrap mixed")


@pytest.fixture(autouse=True)
def other_tracer(monkeypatch):
    elf_classes = {pathlib.Path(program).read_bytes()[4] for program in [COMMAND[-1], JUDDERD]}
    assert elf_classes == {1, 2}, "one must be of 32 bits, and one of 64"
    monkeypatch.setattr(tracer, "TRACER_COMMAND", COMMAND)


app = events.app

test_spans = events.test_spans_nest_on_a_named_thread_of_a_named_process
test_args = events.test_args_keep_their_values_and_long_text_is_cut_between_characters
test_cpu_time = events.test_a_cpu_span_tells_running_from_sleeping
test_times = events.test_times_agree_with_the_kernels_clock
test_levels = events.test_a_level_holds_from_its_sample_and_not_a_number_is_a_gap
test_deltas = events.test_a_delta_lies_over_the_work_that_it_counted
test_async_spans_and_flows = events.test_async_spans_and_flows_cross_threads
test_frames = events.test_frames_and_what_became_of_them
test_triggers_and_states = events.test_triggers_and_states_reach_every_session
test_categories = events.test_categories_switch_while_the_app_runs
test_fork = lifecycle.test_a_forked_child_is_a_producer_of_its_own
test_sigkill = lifecycle.test_the_last_event_before_sigkill_is_kept
test_a_full_buffer = lifecycle.test_a_frame_whose_submit_was_dropped_does_not_look_like_a_hang
