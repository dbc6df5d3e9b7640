"""spin checks every interleaving of buffer.pml, and that none of its orderings can be spared."""

import pathlib
import re
import shutil
import subprocess

import pytest

MODEL = pathlib.Path(__file__).with_name("buffer.pml")
# What goes wrong without each ordering: a part of the assertion that fails.
FAULTS = {
    "HEAD_STORE": "words[", "HEAD_LOAD": "words[",
    "TAIL_STORE": ".read<=", "TAIL_LOAD": ".read<=",
    "USED_STORE": "name.written", "USED_LOAD": "name.written",
    "SITE_STORE": "<=n_names", "SITE_LOAD": "<=n_names", "HEAD_BEFORE_USED": "<=n_names",
    "RETIRED_STORE": "n_taken==n_published", "RETIRED_LOAD": "n_taken==n_published",
    "RETIRED_BEFORE_HEAD": "n_taken==n_published",
    "RETIRED_BEFORE_DROPPED": "dropped_seen==n_dropped",
    "DROPPED_STORE": "n_before_drop", "DROPPED_LOAD": "n_before_drop",
    "DROPPED_BEFORE_HEAD": "n_before_drop",
}

pytestmark = pytest.mark.skipif(not shutil.which("spin"), reason="spin is not installed")


def verify(directory, *defines):
    subprocess.run(["spin", *defines, "-a", MODEL], cwd=directory, check=True)
    subprocess.run(["cc", "-w", "-DSAFETY", "-o", "pan", "pan.c"], cwd=directory, check=True)
    return subprocess.run(["./pan", "-w20"], cwd=directory, capture_output=True, text=True).stdout


def test_every_record_arrives_once_whole_and_named(tmp_path):
    result = verify(tmp_path)
    assert "errors: 0" in result
    assert "depth too small" not in result and "Search not completed" not in result


@pytest.mark.parametrize("ordering", FAULTS)
def test_the_model_fails_without_an_ordering(tmp_path, ordering):
    violated = re.search(r"assertion violated (.*)", verify(tmp_path, f"-DRELAXED={ordering}"))
    assert violated and FAULTS[ordering] in violated[1]
