"""What the check probe finds, in no language's terms. `checks` puts it into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from lanescope.symbols.types import Space, Type
from lanescope.symbols.variables import Location
from lanescope.trace.geometry import Triple

Action = Literal["read", "write", "atomic"]


class FaultKind(StrEnum):
    OUT_OF_BOUNDS = "out-of-bounds"
    NULL_POINTER = "null-pointer"
    MISALIGNED = "misaligned"
    READ_ONLY_WRITE = "read-only-write"
    RACE = "race"
    BARRIER_DIVERGENCE = "barrier-divergence"
    UNINITIALIZED = "uninitialized"
    NAN = "nan"
    """An infinity too."""
    DIVISION_BY_ZERO = "division-by-zero"
    OVERFLOW = "overflow"
    """Of a signed integer."""
    WRAPPED_INDEX = "wrapped-index"
    HANG = "hang"


ALL_KINDS = frozenset(FaultKind)
BAD_POINTERS = frozenset(
    {
        FaultKind.OUT_OF_BOUNDS,
        FaultKind.NULL_POINTER,
        FaultKind.MISALIGNED,
        FaultKind.READ_ONLY_WRITE,
    }
)
OF_MEMORY = BAD_POINTERS | {FaultKind.RACE, FaultKind.UNINITIALIZED}


@dataclass(frozen=True)
class Gap:
    """Something that was not checked, so that faults of some kinds may have been missed."""

    text: str
    kinds: frozenset[FaultKind] = ALL_KINDS
    location: Location | None = None
    """The line that causes the gap, if one does."""


def divergence_gap(location: Location) -> Gap:
    return Gap(f"what a group does after its barrier divergence at {location}", location=location)


@dataclass(frozen=True)
class Target:
    """Where an access went, in the object that its pointer came from."""

    name: str
    """As the user knows it: a variable, or the kernel's parameter."""
    type: Type
    """Of the whole object. A buffer's is an array of its elements."""
    space: Space
    offset: int
    """In bytes. It may lie before the object, or after it."""
    size: int


@dataclass(frozen=True)
class Access:
    site: int
    work_item: Triple
    action: Action


@dataclass(frozen=True, kw_only=True)
class Fault:
    """One kind of fault at one site, with the facts of one work-item, the lowest if it can be."""

    kind: FaultKind
    site: int
    work_item: Triple
    count: int
    """How many work-items have it."""
    visit: int | None = None
    """Which of that work-item's visits to the site it was, from 0."""
    action: Action | None = None
    target: Target | None = None
    other: Access | None = None
    """The other side of a race, or a work-item that did come to a barrier."""
    variable: int | None = None
    """The variable whose declaration is to be named."""
    detail: str | None = None
    """What the fields cannot say, in the user's names: `0 / 0`, `k >= 0 is always true`."""
    same_value: bool = False
    """A race in which only equal values were written."""
    is_endless: bool = False
    """A hang whose loop is proved never to end."""


def repetition_in_words(names: Sequence[str]) -> str:
    """Word the proof of an endless loop, from the variables that decide its end."""
    if not names:
        return "whatever could end the loop stays the same or comes back, so it never ends"
    subject = f"only {', '.join(names)} can end the loop"
    return (
        f"{subject}, and the same value{'s come' if names[1:] else ' comes'} back, so it never ends"
    )
