"""Numbers as one byte each: a shade on a scale, or a code for what has no place on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.errors import DebuggerError
from lanescope.expressions import Data, Value
from lanescope.expressions.layout import lane_name
from lanescope.symbols.types import Array, Opaque, Record, Type, Vector

_TOP_SHADE = 248
_MOST_PARTS = 64


class Code(IntEnum):
    """Where cells share a pixel, the highest of those after ABSENT wins. See palette.js."""

    ABSENT = 249
    UNKNOWN = 250
    UNINITIALIZED = 251
    UNDEFINED = 252
    INFINITE = 253
    NAN = 254


@dataclass(frozen=True)
class Picture:
    header: dict[str, object]
    data: bytes


@dataclass(frozen=True)
class Part:
    """A lane, member or element that is one number, in each cell."""

    name: str
    type: Type
    numbers: NDArray[Any]


def parts_of(type_: Type, values: NDArray[Any]) -> list[Part]:
    """The cells are the first axis of `values`."""
    parts = list(islice(_parts(type_, values, ""), _MOST_PARTS))
    if not parts:
        raise DebuggerError(f"a value of type {type_.name} holds no numbers to draw")
    return parts


def _parts(type_: Type, values: NDArray[Any], name: str) -> Iterator[Part]:
    match type_:
        case Vector():
            for lane in range(type_.lanes):
                yield Part(f"{name}.{lane_name(type_, lane)}", type_.element, values[:, lane])
        case Record():
            for member in filter(None, map(type_.member, values.dtype.names or ())):
                yield from _parts(member.type, values[member.name], f"{name}.{member.name}")
        case Array():
            for index in range(type_.length):
                yield from _parts(type_.element, values[:, index], f"{name}[{index}]")
        case Opaque():
            pass
        case _:
            yield Part(name, type_, values)


def chosen(parts: Sequence[Part], name: str | None) -> Part:
    """With no such name, the first that has a NaN, or else the first."""
    named = (part for part in parts if part.name == name)
    spoilt = (part for part in parts if np.isnan(part.numbers).any())
    return next(named, None) or next(spoilt, parts[0])


def text_of(type_: Type, numbers: Any) -> str:
    return Value(type_, Data.known(numbers.tobytes().ljust(type_.size, b"\0"))).format(limit=16)


def shades(part: Part, known: NDArray[np.bool_]) -> tuple[NDArray[np.uint8], list[str]]:
    """Each cell's code, and the two ends of the scale if any number is on it."""
    numbers = part.numbers
    codes = np.full(len(numbers), Code.ABSENT, np.uint8)
    codes[known & np.isinf(numbers)] = Code.INFINITE
    codes[known & np.isnan(numbers)] = Code.NAN
    is_finite = known & np.isfinite(numbers)
    finite = numbers[is_finite]
    if not len(finite):
        return codes, []
    low, high = finite.min(), finite.max()
    if finite.dtype.kind == "f":  # Halved, so that the difference cannot overflow.
        above = finite.astype(np.float64) / 2 - float(low) / 2
    else:  # Exact, so that neighbours among large integers stay apart.
        above = (finite.astype(np.uint64) - low.astype(np.uint64)).astype(np.float64)
    codes[is_finite] = np.rint(above / (above.max() or 1) * _TOP_SHADE)
    # A char's text is its number and then its letter.
    return codes, [text_of(part.type, end).partition(" '")[0] for end in (low, high)]


def census(codes: NDArray[np.uint8]) -> dict[int, int]:
    return {code.value: int(np.count_nonzero(codes == code.value)) for code in Code}
