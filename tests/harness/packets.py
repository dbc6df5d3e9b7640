"""Perfetto packets as other writers make them. Fields are (number, value)."""

from harness.protobuf import message as m

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
CLEARED, NEEDS_STATE = (13, 1), (13, 2)


def packet(*fields, sequence=1):
    return m((1, m((10, sequence), *fields)))


def track(uuid, *fields, **options):
    return packet((60, m((1, uuid), *fields)), **options)


def event(ts, kind, *fields, also=(), **options):
    return packet((8, ts), (11, m((9, kind), *fields)), *also, **options)


def names(*texts, table=2):
    return 12, m(*((table, m((1, iid), (2, text))) for iid, text in enumerate(texts, 1)))


def snapshot(*clocks, primary=(), **options):
    return packet((6, m(*((1, m((1, clock), (2, ts), *more)) for clock, ts, *more in clocks),
                        *primary)), **options)


PROCESS = track(1, (3, m((1, 10), (6, "app"))))
THREAD = track(2, (5, 1), (4, m((1, 10), (2, 11), (5, "main"))))
ON_THREAD = 11, 2


def gpu_spec(counter, name, *fields):
    return 1, m((1, counter), (2, name), *fields)


def gpu_samples(ts, values, *fields, also=(), **options):
    samples = ((2, m((1, counter), (3 if isinstance(value, float) else 2, value)))
               for counter, value in values.items())
    return packet((8, ts), (52, m(*fields, *samples)), *also, **options)
