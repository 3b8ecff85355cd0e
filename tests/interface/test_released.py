"""What has been released goes on working. Anything may be added; released.txt only grows."""

import inspect
import json
import os
import re
from pathlib import Path

import pytest

from tests.interface.listing import SIMULATION, lines

RELEASED = Path(__file__).with_name("released.txt").read_text().splitlines()


def entries(listing):
    """A set of words for each subject, and a signature for each callable."""
    found = {}
    for line in listing:
        if call := re.fullmatch(r"([^:(]+)\((.*)\)", line):
            found[f"{call[1]}()"] = inspect.signature(eval(f"lambda {call[2]}: None"))
        else:
            subject, _, words = line.partition(":")
            found[subject] = set(words.split())
    return found


def accepts(new, old):
    """Whether each call that `old` took means the same to `new`."""
    for position, was in enumerate(old.parameters.values()):
        now = new.parameters.get(was.name)
        if now is None or now.kind not in (was.kind, now.POSITIONAL_OR_KEYWORD):
            return False
        if was.kind != was.KEYWORD_ONLY and list(new.parameters).index(was.name) != position:
            return False
        if was.default is not was.empty and now.default != was.default:
            return False
    added = [each for name, each in new.parameters.items() if name not in old.parameters]
    return all(
        each.default is not each.empty or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        for each in added
    )


def breaks(released, present):
    now = entries(present)
    for subject, was in entries(released).items():
        if subject not in now:
            yield f"{subject} is gone"
        elif isinstance(was, set):
            yield from (f"{subject} has lost {word}" for word in sorted(was - now[subject]))
        elif not accepts(now[subject], was):
            yield f"{subject} took {was}, and takes {now[subject]}"


def test_all_that_was_released_is_still_there():
    assert list(breaks(RELEASED, lines())) == []


@pytest.mark.parametrize(
    ("released", "present", "is_kept"),
    [
        ("f(a, *, b=1)", "f(a=0, b=1, c=2, *, d=3)", True),
        ("f(a)", "g(a)", False),
        ("f(a)", "f(b)", False),
        ("f(a)", "f(a, b)", False),
        ("f(a)", "f(*, a)", False),
        ("f(a, b)", "f(b, a)", False),
        ("f(a=1)", "f(a)", False),
        ("f(a=1)", "f(a=2)", False),
        ("command c: -o=", "command c: -q -o=", True),
        ("command c: -o=", "command c: -o", False),
    ],
)
def test_a_break_is_told_from_an_addition(released, present, is_kept):
    assert is_kept == (not list(breaks([released], [present])))


@pytest.mark.parametrize(
    ("words", "rows", "fields", "totals"),
    [
        (["replay"], "launches", "index kernel status reason", ""),
        (["check"], "findings", "kind kernel launch file line work_item count message", ""),
        (
            ["log", "--at", 'shared_slot.cl:3 "%d", i'],
            "records",
            "launch file line work_item text",
            "overwritten torn",
        ),
        (
            ["resources"],
            "kernels",
            "name device registers spill_bytes private_bytes local_bytes origin",
            "",
        ),
    ],
    ids=["replay", "check", "log", "resources"],
)
def test_the_fields_of_the_json(run_lanescope, tmp_path, words, rows, fields, totals):
    path = tmp_path / "out.json"
    done = run_lanescope(*words, "--device", os.environ["PYOPENCL_CTX"], "--json", path, SIMULATION)
    assert path.exists(), done.stderr
    document = json.loads(path.read_text())
    assert all(isinstance(document[name], int) for name in totals.split())
    row = document[rows][0]
    assert set(fields.split()) <= set(row)
    if "work_item" in fields:
        assert row["work_item"] in ([0, 0, 0], [1, 0, 0])
