"""The typing rules of the operators that reach into memory: `*`, `&`, `[]`, `.` and `@`."""

from lanescope.errors import ExpressionError, UnknownNameError
from lanescope.expressions import tree
from lanescope.expressions.conversions import (
    as_index,
    decayed,
    integer_value,
    is_integer,
    is_numeric,
)
from lanescope.expressions.lanes import element_of, shaped
from lanescope.expressions.layout import member_names
from lanescope.expressions.operators import advance
from lanescope.expressions.tree import Expression
from lanescope.expressions.value import Value
from lanescope.symbols.types import Array, Opaque, Pointer, Record, Vector, swizzle_lanes
from lanescope.text import suggestion


def remembered(value: Value) -> Expression:
    if is_numeric(value.type) and value.is_known:
        return tree.Constant(value.type, value.data.raw.tobytes())
    return tree.Remembered(value.type, value)


def dereference(pointer: Expression) -> Expression:
    pointer = decayed(pointer)
    if not isinstance(pointer.type, Pointer):
        raise ExpressionError(f"`*` and `->` need a pointer, not {pointer.type.name}")
    target = pointer.type.target
    if isinstance(target, Opaque) or not target.size:
        raise ExpressionError(f"{target.name} has no value; cast the pointer to another type first")
    return tree.Dereference(target, pointer)


def referent(expression: Expression) -> Expression:
    """What a reference refers to; anything else as it is."""
    type_ = expression.type
    if isinstance(type_, Pointer) and type_.is_reference and not isinstance(type_.target, Opaque):
        return tree.Dereference(type_.target, expression)
    return expression


def is_lane(expression: Expression) -> bool:
    return isinstance(expression, tree.Swizzle | tree.Element) and isinstance(
        expression.base.type, Vector
    )


def address_of(operand: Expression) -> Expression:
    space = tree.space_of_address(operand)
    if isinstance(operand, tree.BitField):
        raise ExpressionError("a bit-field has no address")
    if is_lane(operand):
        raise ExpressionError("a vector's lanes have no address")
    if space is None or isinstance(operand.type, Opaque):
        raise ExpressionError("`&` needs something that is in memory")
    return tree.AddressOf(Pointer(operand.type, space), operand)


def subscript(base: Expression, index: Expression) -> Expression:
    if is_integer(base.type) and isinstance(index.type, Pointer | Array):
        base, index = index, base
    if not isinstance(base.type, Pointer | Array | Vector):
        raise ExpressionError(f"`[]` needs an array, a pointer or a vector, not {base.type.name}")
    index = as_index(index, "a subscript")
    if isinstance(base.type, Pointer):
        return dereference(advance(base, index))
    number = integer_value(index)
    if number is not None and isinstance(base.type, Vector):
        if not 0 <= number < base.type.lanes:
            raise ExpressionError(f"{base.type.name} has no lane {number}")
        return _swizzle(base, (number,))
    if number is not None and isinstance(base, tree.Remembered):
        return remembered(base.value[number])
    return tree.Element(base.type.element, base, index)


def member(base: Expression, name: str) -> Expression:
    if isinstance(base.type, Pointer) and isinstance(base.type.target, Record | Vector):
        base = dereference(base)  # As in gdb, `.` also looks through a pointer.
    if isinstance(base.type, Vector):
        lanes = swizzle_lanes(name, base.type.lanes)
        if lanes is None:
            raise ExpressionError(f"{base.type.name} has no lanes .{name}")
        return _swizzle(base, lanes)
    if not isinstance(base.type, Record):
        raise ExpressionError(f"{base.type.name} has no members, so no .{name}")
    field = base.type.member(name)
    if field is None:
        hint = suggestion(name, member_names(base.type))
        raise UnknownNameError(f"{base.type.name} has no member {name}{hint}")
    if isinstance(base, tree.Remembered):
        return remembered(base.value[name])
    if isinstance(base, tree.Compose):
        return base.parts[base.type.fields.index(field)]
    if field.bits is not None:
        return tree.BitField(field.type, base, field.span.start, field.bits[0] % 8, field.bits[1])
    return referent(tree.Member(field.type, base, name, field.offset))


def _swizzle(base: Expression, lanes: tuple[int, ...]) -> Expression:
    # `.hi` of a three-lane swizzle picks a lane that the vector under it knows nothing of.
    if isinstance(base, tree.Swizzle):
        if max(lanes) < len(base.lanes):
            lanes = tuple(base.lanes[lane] for lane in lanes)
            base = base.base
        else:
            base = tree.Unary(base.type, "+", base)
    return tree.Swizzle(shaped(element_of(base.type), len(lanes)), base, lanes)


def repeat(first: Expression, count: Expression) -> Expression:
    scattered = isinstance(first, tree.BitField) or (
        isinstance(first, tree.Swizzle) and len(first.lanes) > 1
    )
    if tree.space_of(first) is None or scattered or isinstance(first.type, Opaque):
        raise ExpressionError("the left side of `@` must be in memory, as in p[0]@8")
    count = as_index(count, "the right side of `@`")
    length = integer_value(count)
    type_ = Array(first.type, 0) if length is None else tree.repeated_type(first.type, length)
    return tree.Repeat(type_, first, count)
