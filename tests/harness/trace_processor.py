"""Perfetto's trace processor, from $TRACE_PROCESSOR. A test that needs it skips without it."""

import collections
import json
import math
import os
import re
import subprocess
import types

# An unoptimised build takes long over a large trace.
TIMEOUT = 600

# Besides errors and losses, stats that are filed as information but mean that input was refused.
_STATS = """
    select 'stat', name, value from stats where value != 0 and (
        severity in ('error', 'data_loss') or name glob 'frame_timeline_*' or name glob 'flow_*'
        or name glob 'track_event_*' or name glob 'track_hierarchy_*' or name in (
            'interned_data_tokenizer_errors', 'packet_skipped_seq_needs_incremental_state_invalid',
            'invalid_clock_snapshots', 'tokenizer_skipped_packets', 'process_tracker_errors'))"""

_TABLES = [
    _STATS,
    "select 'process', upid, pid, name from process where pid != 0",
    "select 'thread', utid, upid, tid, name from thread",
    """select 'track', track.id, name, coalesce(p.upid, pc.upid), t.utid, unit,
            extract_arg(source_arg_set_id, 'builtin_counter_type')
        from track left join (select id, upid from process_track) p using (id)
        left join (select id, upid from process_counter_track) pc using (id)
        left join (select id, utid from thread_track) t using (id)
        left join (select id, unit from counter_track) using (id)""",
    """select 'slice', id, track_id, ts, dur, category, name, depth, thread_dur, arg_set_id
        from slice where id not in (select id from gpu_slice) and category is not 'judder.missed'
        and track_id not in (select id from track where type glob 'android_*_frame_timeline')""",
    """select 'stage', s.id, upid, t.name, ts, dur, s.name, arg_set_id
        from gpu_slice s join gpu_track t on t.id = track_id""",
    # Less those that Perfetto gives every render stage.
    """select 'extra', arg_set_id, key, string_value from args
        where arg_set_id in (select arg_set_id from gpu_slice) and value_type = 'string'
        and key not in ('description', 'render_target_name', 'render_pass_name',
                        'render_subpasses', 'command_buffer_name')""",
    """select 'arg', arg_set_id, key, value_type, int_value, string_value, quote(real_value)
        from args where key glob 'debug.*' or key glob 'args.*'""",
    "select 'counter', track_id, ts, quote(value), arg_set_id from counter",
    "select 'flow', slice_out, slice_in from flow",
    """select 'expected', pid, surface_frame_token, layer_name, ts, dur
        from expected_frame_timeline_slice join process using (upid)""",
    """select 'actual', pid, surface_frame_token, layer_name, ts, dur, present_type, jank_type,
            prediction_type, quote(extract_arg(f.arg_set_id, 'Present Delay (ms)'))
        from actual_frame_timeline_slice f join process using (upid)""",
    """select 'cause', pid, t.name, ts, dur, s.name, extract_arg(s.arg_set_id, 'debug.frame'),
            extract_arg(s.arg_set_id, 'debug.refreshes'),
            extract_arg(s.arg_set_id, 'debug.explanation')
        from slice s join process_track t on t.id = track_id join process using (upid)
        where category = 'judder.missed'""",
]


def query(path, sql):
    """
    The rows of a query, as tuples. The shell prints reals to six decimals and does not escape
    strings: use quote() and hex() where that matters.
    """
    program = os.environ.get("TRACE_PROCESSOR")
    if not program:
        # Not at the top: the VM reads traces too, and takes seconds to import it.
        import pytest
        pytest.skip("TRACE_PROCESSOR does not name Perfetto's trace_processor_shell")
    result = subprocess.run([program, "--query-string", sql, str(path)], capture_output=True,
                            text=True, errors="replace", timeout=TIMEOUT, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stderr
    return [tuple(_cell(cell) for cell in re.findall(r'".*?"(?=,|$)|[^,]+', line))
            for line in result.stdout.strip().split("\n")[1:]]


def _cell(text):
    if text.startswith('"'):
        return None if text == '"[NULL]"' else text[1:-1]
    return int(text) if text.lstrip("-").isdigit() else float(text)


def slice_summary(ts, dur, category, name, depth, thread_dur, args):
    """A slice, less the details that Perfetto does not keep."""
    args = {re.sub(r"[][.]", "_", key): None if value != value else value
            for key, value in args.items()}
    # It nests an instant in an earlier one of the same time, and has no thread time of 0.
    return (ts, dur, category or "", name or "", None if dur == 0 else depth, thread_dur or None,
            tuple(sorted(args.items())))


def _read_tables(path):
    # One query, since each loads the trace again; and in hex, which needs no escaping.
    sql = " union all ".join(re.sub(r"select (.*?)\s+from", r"select hex(json_array(\1)) as r from",
                                    table, count=1, flags=re.DOTALL) for table in _TABLES)
    tables = collections.defaultdict(list)
    for (row,) in query(path, sql):
        table, *cells = json.loads(bytes.fromhex(row))
        tables[table].append(cells)
    return tables


def _arg_sets(rows):
    sets = collections.defaultdict(dict)
    for arg_set, key, kind, integer, string, real in rows:
        if kind == "real":
            value = math.nan if real == "NULL" else float(real)
        elif kind == "string":
            value = string or ""
        else:
            value = integer % (1 << 64) if kind == "uint" else integer
        sets[arg_set][key.split(".", 1)[1]] = value
    return sets


def import_cleanly(path):
    """
    Requires that the import raises no stat, and returns what it made. A process is given as
    (pid, n) for the nth holder of that pid, or None.

        processes   (process, name)
        threads     (process, tid, name)
        slices      ((process, tid, lane's name), slice_summary())
        stages      (process, queue, ts, dur, name, sorted extra data)
        counters    (process, name, unit, ts, value, is a gap)
        flows       (ts and name of the source, ts and name of the target)
        expected_frames, actual_frames, causes: for harness.frame_timelines
    """
    tables = _read_tables(path)
    assert not tables["stat"], f"Perfetto raised {tables['stat']}"
    args = _arg_sets(tables["arg"])
    result = types.SimpleNamespace(processes=[], slices=[], stages=[], counters=[],
                                   expected_frames=tables["expected"],
                                   actual_frames=tables["actual"], causes=tables["cause"])

    holders, count = {}, collections.Counter()
    for upid, pid, name in sorted(tables["process"]):
        count[pid] += 1
        holders[upid] = pid, count[pid]
        result.processes.append((holders[upid], name or ""))
    threads = {utid: (holders.get(upid), tid, name or "")
               for utid, upid, tid, name in tables["thread"]}
    result.threads = [thread for thread in threads.values() if thread[0]]

    tracks = {row[0]: row[1:] for row in tables["track"]}
    labels = {}
    for slice_id, track, ts, dur, category, name, depth, thread_dur, arg_set in tables["slice"]:
        lane, upid, utid, _, _ = tracks[track]
        place = (holders.get(upid), None, lane or "") if utid is None else (*threads[utid][:2], "")
        result.slices.append((place, slice_summary(ts, None if dur == -1 else dur, category, name,
                                                   depth, thread_dur, args[arg_set])))
        labels[slice_id] = ts, name or ""
    extras = collections.defaultdict(list)
    for arg_set, key, value in tables["extra"]:
        extras[arg_set].append((key, value or ""))
    for slice_id, upid, queue, ts, dur, name, arg_set in tables["stage"]:
        result.stages.append((holders.get(upid), queue or "", ts, dur, name or "",
                              tuple(sorted(extras[arg_set]))))
        labels[slice_id] = ts, name or ""
    for track, ts, value, arg_set in tables["counter"]:
        name, upid, _, unit, builtin = tracks[track]
        if not builtin:
            result.counters.append((holders.get(upid), name or "", unit or "", ts, float(value),
                                    "gap" in args[arg_set]))
    result.flows = [(*labels[source], *labels[target]) for source, target in tables["flow"]]
    return result
