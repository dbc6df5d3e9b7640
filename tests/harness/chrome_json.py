"""Chrome JSON, read strictly and paired by the format's own rules."""

import collections
import decimal
import json
import types

from harness.traces import Rows


def _refuse(word):
    raise AssertionError(f"{word} is not JSON")


def _ns(microseconds):
    if microseconds is None:
        return None
    assert microseconds * 1000 % 1 == 0
    return int(microseconds * 1000)


class ChromeTrace:
    """`events` as they are in the file; `slices` (instants too) and `counters` in time order."""

    def __init__(self, text):
        self.events = json.loads(text, parse_float=decimal.Decimal,
                                 parse_constant=_refuse)["traceEvents"]
        self.names = {(e["name"], e["pid"], e["tid"]): e["args"]["name"]
                      for e in self.events if e["ph"] == "M"}
        self.slices, self.counters = Rows(), Rows()
        self._open = collections.defaultdict(list)
        for event in sorted(self.events, key=lambda event: event["ts"]):
            if event["ph"] in "BbiEeCX":
                self._add(event)

    def _add(self, event):
        phase, pid, tid = event["ph"], event["pid"], event["tid"]
        row = types.SimpleNamespace(
            ts=_ns(event["ts"]), dur=0 if phase == "i" else None, pid=pid, tid=tid,
            category=event.get("cat", ""), name=event.get("name"), thread_dur=None,
            track=self.names.get(("thread_name", pid, tid)), event=event,
            args={key: float(value) if isinstance(value, decimal.Decimal) else value
                  for key, value in event.get("args", {}).items()})
        if phase == "X":
            row.dur, row.thread_dur = _ns(event["dur"]), _ns(event.get("tdur"))
        if phase in "be":
            key = row.category, row.name, event["id2"].get("global") or (event["id2"]["local"], pid)
        else:
            key = pid, tid
        if phase in "Ee":
            span = self._open[key].pop()
            span.dur = row.ts - span.ts
            span.args.update(row.args)
            if "tts" in event and "tts" in span.event:
                span.thread_dur = _ns(event["tts"] - span.event["tts"])
            return
        if phase in "Bb":
            self._open[key].append(row)
        (self.counters if phase == "C" else self.slices).append(row)
