"""An expression as it was written, before its names mean anything."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from lanescope.symbols.types import Space

Form = Literal[
    "number",
    "character",
    "history",
    "name",
    "unary",
    "binary",
    "conditional",
    "member",
    "arrow",
    "subscript",
    "call",
    "cast",
    "vector",
    "sizeof",
]


@dataclass(frozen=True)
class Star:
    """A `*` in a type name, and the address space written after it."""

    space: Space | None


@dataclass(frozen=True)
class TypeName:
    base: str
    """`float4`, `unsigned long`, `struct Ray`."""
    space: Space | None
    layers: tuple[Star | int, ...]
    """Pointers and array lengths, from the base type outwards."""


@dataclass(frozen=True)
class Syntax:
    form: Form
    text: str
    """The literal, name, operator, member or function."""
    operands: tuple[Syntax, ...] = ()
    type_name: TypeName | None = None
    depth: int = 1
