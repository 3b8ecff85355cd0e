"""Calls inside `sizeof` and `typeof`. They never run, but must match the probed functions."""

from collections.abc import Collection

from lanescope.opencl.rewrite.declarators import TYPEOF
from lanescope.opencl.tokens import apply_edits, closer, tokens, words

_OPERATORS = (*TYPEOF, "sizeof", "vec_step", "__alignof", "__alignof__")
_NO_STATE = "(__private __ls_state *)0"


def pass_state_in_unevaluated_calls(text: str, functions: Collection[str]) -> str:
    """`functions` are the names of those that now take the probe's state first."""
    edits, end = [], 0
    for operator in words(text, _OPERATORS):
        if operator.start < end or next(tokens(text, operator.end)).text != "(":
            continue
        end = closer(text, operator.end).end
        inside = list(tokens(text, operator.end, end))
        for name, opener, first in zip(inside, inside[1:], inside[2:], strict=False):
            if name.text in functions and opener.text == "(":
                edits.append((opener.end, opener.end, _NO_STATE + ", " * (first.text != ")")))
    return apply_edits(text, edits, 0, len(text))
