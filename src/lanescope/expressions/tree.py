"""The typed tree of an expression: plain data, in no language's terms.

Every conversion is a node of its own, and the operands of an operator already have one type. So
the host's evaluator and a back end that prints the tree for a device need no typing rules, and
cannot disagree about them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from lanescope.errors import ExpressionError
from lanescope.expressions.value import Value
from lanescope.symbols.types import Array, Pointer, Space, Type
from lanescope.symbols.variables import Variable

COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
MAX_REPEAT_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Expression:
    type: Type

    @property
    def children(self) -> list[Expression]:
        found: list[Expression] = []
        for attribute in vars(self).values():
            parts = attribute if isinstance(attribute, tuple) else (attribute,)
            found.extend(part for part in parts if isinstance(part, Expression))
        return found


@dataclass(frozen=True)
class Constant(Expression):
    """A number or a vector of numbers, as the device stores it."""

    raw: bytes


@dataclass(frozen=True)
class Remembered(Expression):
    """A value from the history that is no plain number: a pointer, an aggregate, an unknown."""

    value: Value


@dataclass(frozen=True)
class Reference(Expression):
    variable: Variable
    is_generic: bool = False
    """Whether its address is a generic one wherever it lives, as in CUDA."""


@dataclass(frozen=True)
class Dereference(Expression):
    pointer: Expression


@dataclass(frozen=True)
class AddressOf(Expression):
    operand: Expression


@dataclass(frozen=True)
class Member(Expression):
    base: Expression
    name: str
    offset: int


@dataclass(frozen=True)
class BitField(Expression):
    """`width` bits, from bit `low` (0 to 7) of the byte at `offset` in the base."""

    base: Expression
    offset: int
    low: int
    width: int

    @property
    def span(self) -> int:
        """How many bytes hold a part of it."""
        return (self.low + self.width + 7) // 8


@dataclass(frozen=True)
class Element(Expression):
    """An element of an array or a lane of a vector. The index is a long."""

    base: Expression
    index: Expression


@dataclass(frozen=True)
class Swizzle(Expression):
    """Lanes of a vector. The base is never a swizzle itself."""

    base: Expression
    lanes: tuple[int, ...]


@dataclass(frozen=True)
class Repeat(Expression):
    """gdb's `first@count`. Unless the count is a constant, the type's length is 0."""

    first: Expression
    count: Expression


@dataclass(frozen=True)
class Convert(Expression):
    """Between scalars, enumerations and pointers, or between vectors of equal length."""

    operand: Expression
    saturate: bool = False
    rounding: str | None = None
    """`rte`, `rtz`, `rtp` or `rtn`. By default integers are truncated and floats are nearest."""


@dataclass(frozen=True)
class Reinterpret(Expression):
    operand: Expression


@dataclass(frozen=True)
class Splat(Expression):
    """One scalar in every lane."""

    operand: Expression


@dataclass(frozen=True)
class Compose(Expression):
    """A vector from scalars and shorter vectors, or a record with no padding from its members."""

    parts: tuple[Expression, ...]


@dataclass(frozen=True)
class Unary(Expression):
    """`-`, `~`, or `+`, which only makes its operand a value that cannot be assigned."""

    operator: str
    operand: Expression


@dataclass(frozen=True)
class Binary(Expression):
    """Arithmetic, or a comparison of numbers. A true comparison is 1, and -1 in a vector."""

    operator: str
    left: Expression
    right: Expression
    clamps: bool = False
    """Whether a shift by the width or more shifts every bit out. Otherwise the count wraps."""


@dataclass(frozen=True)
class Logical(Expression):
    """`&&` or `||` of two bools, or of two vectors of 0 and -1."""

    operator: str
    left: Expression
    right: Expression


@dataclass(frozen=True)
class Conditional(Expression):
    condition: Expression
    if_true: Expression
    if_false: Expression


@dataclass(frozen=True)
class Advance(Expression):
    """A pointer moved by a number of elements, which is a long."""

    pointer: Expression
    count: Expression


@dataclass(frozen=True)
class PointerRelation(Expression):
    """A comparison of two pointers of one type, or with `-` their distance in elements."""

    operator: str
    left: Expression
    right: Expression


@dataclass(frozen=True)
class Call(Expression):
    """A pure built-in function of numbers."""

    function: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class WorkItem(Expression):
    function: str
    dimension: Expression | None


@dataclass(frozen=True)
class Load(Expression):
    """As many consecutive elements as the type has lanes. Halves are widened."""

    pointer: Expression


@dataclass(frozen=True)
class Assignment:
    target: Expression
    value: Expression


def walk(expression: Expression) -> Iterator[Expression]:
    pending = [expression]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(node.children)


def root_of(expression: Expression) -> Expression:
    """What an expression is a part of: `s` for `s.corners[2].xy`."""
    while isinstance(expression, Member | BitField | Element | Swizzle | Repeat):
        expression = expression.first if isinstance(expression, Repeat) else expression.base
    return expression


def pointer_type(expression: Expression) -> Pointer:
    assert isinstance(expression.type, Pointer)
    return expression.type


def space_of(expression: Expression) -> Space | None:
    """Where an lvalue lives; None for a value that is not in memory."""
    root = root_of(expression)
    if isinstance(root, Reference):
        return root.variable.space
    return pointer_type(root.pointer).space if isinstance(root, Dereference) else None


def space_of_address(expression: Expression) -> Space | None:
    """The address space of a pointer to an lvalue."""
    root = root_of(expression)
    is_generic = isinstance(root, Reference) and root.is_generic
    return Space.GENERIC if is_generic else space_of(root)


def repeated_type(element: Type, count: int) -> Array:
    """The type of `first@count`."""
    most = MAX_REPEAT_BYTES // max(element.size, 1)
    if not 1 <= count <= most:
        raise ExpressionError(f"`@` takes from 1 to {most:,} of {element.name}, not {count:,}")
    return Array(element, count)
