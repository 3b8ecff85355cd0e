"""The corrected form of each faulty program replays under the trace probe."""

import json
from pathlib import Path

import pytest

from .support import assert_replays, record

FAULTS = Path(__file__).parents[1] / "cases" / "faults"
NAMES = [case["name"] for case in json.loads((FAULTS / "cases.json").read_text())]
# Its work-groups claim places in a queue with an atomic, in any order.
ORDERED_BY_ATOMICS = {"early_return_barrier"}


@pytest.mark.parametrize("name", NAMES)
def test_fixed_program(name, tmp_path):
    allowed = ["identical", "close"] + ["nondeterministic"] * (name in ORDERED_BY_ATOMICS)
    assert_replays(record(tmp_path, FAULTS / f"{name}.py", "--fixed"), allowed)
