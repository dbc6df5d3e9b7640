"""Traces and logs whose reports were worked out apart from judder."""

import json
import os
import pathlib

import pytest

from harness.foreign import report
from harness.programs import SOURCE

EXAMPLES = pathlib.Path(__file__).parent / "metric_examples"
# Real recordings, too large for the repository or under other licences.
SHARED_DATA = pathlib.Path(os.environ.get("JUDDER_SHARED_DATA", SOURCE.parent / "shared/data"))
SUFFIX = ".expected.json"


def cases(folder):
    if folder != EXAMPLES and not folder.is_dir():
        reason = f"there is no {folder}; JUDDER_SHARED_DATA names the folder that holds it"
        return [pytest.param(None, id=folder.name, marks=pytest.mark.skip(reason=reason))]
    inputs = [path for path in sorted(folder.iterdir())
              if path.suffix in (".json", ".gz", ".csv") and not path.name.endswith(SUFFIX)]
    assert inputs, f"{folder} has no inputs"
    return [pytest.param(path, id=path.name) for path in inputs]


@pytest.mark.parametrize("path", [*cases(EXAMPLES), *cases(SHARED_DATA / "public-traces"),
                                  *cases(SHARED_DATA / "recorded-traces")])
def test_report_is_as_expected(sandbox, path):
    stem = path.with_name(path.name.removesuffix(".gz")).stem
    expected = json.loads(path.with_name(stem + SUFFIX).read_text())
    found = report(sandbox, path)

    assert sorted(found["metrics"]) == sorted(expected["metrics"])
    for name, metric in expected["metrics"].items():
        assert len(found["metrics"][name]["values"]) == metric["count"], name
        for key, value in metric.items():
            assert found["metrics"][name][key] == pytest.approx(value, abs=1e-5), (name, key)
    # Their wording is free.
    assert found["notes"] or not expected["notes"]
