"""Conversions and operators on values (C99 6.3 and 6.5; OpenCL C 1.2, section 6.3)."""

import math
import operator
import struct

from .types import BOOL, FLOAT, INT, Scalar, Vector

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
SHIFTS = {"<<": operator.lshift, ">>": operator.rshift}


class UnsuitableError(Exception):
    """The kernel's numbers grew too large, or its run too long, which only running it shows."""


def quotient(left, right):
    """C rounds towards zero, Python downwards."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": quotient,
    "%": lambda left, right: left - quotient(left, right) * right,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


def convert(value, type_):
    if isinstance(type_, Vector):
        lanes = value if isinstance(value, tuple) else (value,) * type_.length
        return tuple(convert(lane, type_.element) for lane in lanes)
    if not isinstance(type_, Scalar):
        return value
    if type_ == BOOL:
        return int(value != 0)
    if type_ == FLOAT:
        if value and not 2.0**-60 < abs(value) < 2.0**60:
            raise UnsuitableError("a float is near the end of its range")
        return struct.unpack("f", struct.pack("f", value))[0]
    if isinstance(value, float):
        return exactly(math.trunc(value), type_)
    span = 1 << 8 * type_.size
    lowest = -span // 2 if type_.is_signed else 0
    return (value - lowest) % span + lowest


def exactly(value, type_):
    if convert(value, type_) != value:
        raise UnsuitableError(f"{value} is no {type_.name}")
    return convert(value, type_)


def promoted(type_):
    is_small = isinstance(type_, Scalar) and (type_.size < 4 or type_.enumerators)
    return INT if is_small else type_


def common_type(left, right):
    """The usual arithmetic conversions."""
    for type_ in (left, right):
        if not isinstance(type_, Scalar):
            return type_
    if FLOAT in (left, right):
        return FLOAT
    return max(promoted(left), promoted(right), key=lambda type_: (type_.size, not type_.is_signed))


def operand_type(symbol, left, right):
    return promoted(left) if symbol in SHIFTS else common_type(left, right)


def operate(symbol, type_, left, right):
    """`left symbol right`, computed in `type_`."""
    left, right = convert(left, type_), convert(right, type_)
    if isinstance(type_, Vector):
        lanes = (operate(symbol, type_.element, *pair) for pair in zip(left, right, strict=True))
        return tuple(-lane if symbol in COMPARISONS else lane for lane in lanes)
    if symbol in COMPARISONS:
        return int(COMPARISONS[symbol](left, right))
    if symbol in SHIFTS:
        return convert(SHIFTS[symbol](left, right % (8 * type_.size)), type_)
    result = OPERATORS[symbol](left, right)
    # An exact product gives the same sum whether or not the device fuses the two.
    if type_.is_signed or (type_ == FLOAT and symbol == "*"):
        return exactly(result, type_)
    return convert(result, type_)
