"""Types, their layout, and how values lie in memory.

Memory is a list of cells, one for each byte: a number, None while the byte is uninitialised, or an
`Address` in each byte of a pointer. A scalar value is a Python number, a vector is a tuple of
them, and an array, struct or union is a tuple of cells.
"""

import struct
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple


class Address(NamedTuple):
    storage: object
    offset: int


@dataclass(frozen=True)
class Scalar:
    name: str
    code: str
    """Its letter in the `struct` module."""
    enumerators: tuple = ()

    @cached_property
    def size(self):
        return struct.calcsize("<" + self.code)

    @property
    def alignment(self):
        return self.size

    @property
    def is_signed(self):
        return self.code in "bhiq"


@dataclass(frozen=True)
class Vector:
    element: Scalar
    length: int

    @property
    def name(self):
        return f"{self.element.name}{self.length}"

    @property
    def size(self):
        return self.element.size * (4 if self.length == 3 else self.length)

    alignment = size


@dataclass(frozen=True)
class Array:
    element: object
    length: int

    @property
    def size(self):
        return self.element.size * self.length

    @property
    def alignment(self):
        return self.element.alignment


@dataclass(frozen=True, eq=False)
class Record:
    name: str
    members: dict
    is_union: bool = False

    @cached_property
    def offsets(self):
        offsets, end = {}, 0
        for name, member in self.members.items():
            offsets[name] = 0 if self.is_union else round_up(end, member.alignment)
            end = offsets[name] + member.size
        return offsets

    @cached_property
    def size(self):
        end = max(self.offsets[name] + member.size for name, member in self.members.items())
        return round_up(end, self.alignment)

    @cached_property
    def alignment(self):
        return max(member.alignment for member in self.members.values())


@dataclass(frozen=True)
class Pointer:
    element: object
    space: str
    is_const: bool = False
    length: int = field(default=1, compare=False)
    """How many elements the generator may reach through it."""
    size = alignment = 8


BOOL, FLOAT = Scalar("bool", "?"), Scalar("float", "f")
CHAR, UCHAR = Scalar("char", "b"), Scalar("uchar", "B")
SHORT, USHORT = Scalar("short", "h"), Scalar("ushort", "H")
INT, UINT = Scalar("int", "i"), Scalar("uint", "I")
LONG, ULONG = Scalar("long", "q"), Scalar("ulong", "Q")
INTEGERS = (CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG)


def round_up(number, multiple):
    return -(-number // multiple) * multiple


def is_integral(type_):
    return isinstance(type_, Scalar) and type_ != FLOAT


def element_of(type_):
    return type_.element if isinstance(type_, Vector) else type_


def parts(type_):
    """The key, offset and type of each direct part of a vector, array or record."""
    if isinstance(type_, Record):
        return [(name, type_.offsets[name], member) for name, member in type_.members.items()]
    return [(index, index * type_.element.size, type_.element) for index in range(type_.length)]


@cache
def leaves(type_):
    """The path, offset and type of each scalar and pointer. What they leave out is padding."""
    if isinstance(type_, Scalar | Pointer):
        return (((), 0, type_),)
    return tuple(
        ((key, *path), start + offset, leaf)
        for key, start, part in parts(type_)
        for path, offset, leaf in leaves(part)
    )


def is_padded(type_):
    return sum(leaf.size for _, _, leaf in leaves(type_)) < type_.size


def encode(type_, value):
    match type_:
        case Scalar():
            return tuple(struct.pack("<" + type_.code, value))
        case Vector():
            return tuple(struct.pack(f"<{type_.length}{type_.element.code}", *value))
        case Pointer():
            return (value,) * type_.size
    return value


def decode(type_, cells):
    for _, offset, leaf in leaves(type_):
        assert None not in cells[offset : offset + leaf.size], "read of uninitialised data"
    match type_:
        case Scalar():
            return struct.unpack("<" + type_.code, bytes(cells))[0]
        case Vector():
            used = cells[: type_.length * type_.element.size]
            return struct.unpack(f"<{type_.length}{type_.element.code}", bytes(used))
        case Pointer():
            return cells[0]
    return tuple(cells)


def spell(type_, declarator=""):
    """A declaration's two halves: `global int` and `*p`, or `int` and `grid[2][3]`."""
    if isinstance(type_, Array):
        return spell(type_.element, f"{declarator}[{type_.length}]")
    if isinstance(type_, Pointer):
        base, declarator = spell(type_.element, f"*{declarator}")
        space = "" if type_.space == "private" else f"{type_.space} "
        const = "const " if type_.is_const and type_.space != "constant" else ""
        return space + const + base, declarator
    return type_.name, declarator
