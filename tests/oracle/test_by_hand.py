"""Odd corners of C that the generator does not write, with values worked out in the source.

Each file in by_hand/ is a kernel, run in two groups of four. `out` starts as zeros, `in[i]` is `i`,
and `alias` is `out` again. A line `//? EXPR => TEXT` becomes a statement, at which work-item 1 must
print that text. `A then B` is for two visits, `A or B` allows either, and `unknown` stands for a
value that is in part or whole not known.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from lanescope.capture import model
from lanescope.capture.writer import CaptureWriter
from lanescope.errors import ExpressionError

from .capturing import INTERPRETER
from .walking import open_debugger

CASES = sorted(Path(__file__).with_name("by_hand").glob("*.cl"))
MARK = "//? "
PRELUDE = "#define KERNEL kernel void odd(global int *out, global int *in, global int *alias)"


def write_case(text, folder):
    writer = CaptureWriter(folder)
    source = f"{PRELUDE}\n#line 1\n{text.replace(MARK, '(void)0; // ')}"
    blob = writer.add_blob(source.encode())
    options = "-w " + text.partition("// options: ")[2].partition("\n")[0]
    unit = model.Unit(name="case.cl", text=blob, options=options, directory=str(folder))
    writer.add_program(model.Program(index=0, units=[unit]))
    contents = [np.zeros(128, np.int32).tobytes(), np.arange(128, dtype=np.int32).tobytes()]
    launch = model.Launch(
        index=0,
        kernel="odd",
        program=0,
        device=INTERPRETER,
        global_size=(8,),
        local_size=(4,),
        global_offset=(0,),
        arguments=[model.BufferArgument(memory, 0, 512) for memory in (0, 1, 0)],
        memory=[model.Memory(size=512, before=writer.add_blob(data)) for data in contents],
    )
    writer.add_launch(launch)
    return folder


def claims(text):
    """By line: an expression, and what it should print at each visit."""
    found = {}
    for number, line in enumerate(text.splitlines(), start=1):
        if MARK in line:
            expression, visits = line.partition(MARK)[2].split(" => ")
            found[number] = expression, visits.split(" then ")
    return found


def printed(debugger, expression):
    try:
        value = debugger.evaluate(expression)
    except ExpressionError as error:
        return [f"error: {error}"]
    return [str(value)] if value.is_known else [str(value), "unknown"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_values_are_as_the_source_says(case, tmp_path):
    text = case.read_text()
    wanted, shown = claims(text), defaultdict(list)
    with open_debugger(write_case(text, tmp_path / "capture")) as debugger:
        debugger.start()
        stop = debugger.focus([1])
        while stop.reason != "end":
            if (line := stop.location.line) in wanted:
                shown[line].append(printed(debugger, wanted[line][0]))
            stop = debugger.step_statement()
    faults = [
        f"{case.name}:{line}: {expression} is {[each[0] for each in shown[line]]}, not {visits}"
        for line, (expression, visits) in wanted.items()
        if len(shown[line]) != len(visits)
        or any(set(a).isdisjoint(b.split(" or ")) for a, b in zip(shown[line], visits, strict=True))
    ]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    "statement",
    [
        "_Generic(0, int: x, default: y) = 5",
        "__builtin_choose_expr(0, x, y) += 4",
        "__builtin_add_overflow(x, 1, &y)",
        "struct S { int a; } s = {1}, t = {2}; { struct S { float b; }; s = t; }",
        "Count Count = 1, next = 2",
    ],
)
def test_what_cannot_be_followed_is_refused(statement, tmp_path):
    text = f"typedef int Count;\nKERNEL {{ int x = 1, y = 2; {statement}; }}\n"
    with open_debugger(write_case(text, tmp_path / "capture")) as debugger:
        with pytest.warns(match="cannot debug odd"):
            stop = debugger.start()
        assert stop.reason == "exit"


LAST_GROUP = """KERNEL {
    if (get_local_id(0) == 0) {
        int ticket = atomic_inc(out);
        if (ticket == get_num_groups(0) - 1)
            out[0] = 0;
    }
}
"""


def test_a_counter_that_groups_share_is_never_shown_stale(tmp_path):
    """The last group's writes explain the final value, but its atomic shows that another wrote."""
    with open_debugger(write_case(LAST_GROUP, tmp_path / "capture")) as debugger:
        for first_of_group in (0, 4):
            debugger.start()
            debugger.focus([first_of_group])
            debugger.step_statement()
            before = debugger.evaluate("out[0]")
            debugger.step_statement()
            assert not before.is_known or before.numpy() == debugger.evaluate("ticket").numpy()
