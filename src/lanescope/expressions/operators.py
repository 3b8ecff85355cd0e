"""The typing rules of the operators that compute (OpenCL C 1.2, section 6.3)."""

from lanescope.errors import ExpressionError
from lanescope.expressions import tree
from lanescope.expressions.conversions import (
    as_index,
    common_type,
    convert,
    decayed,
    folded,
    integer_value,
    is_floating,
    is_integer,
    is_numeric,
    rank,
    spaces_overlap,
    truth,
)
from lanescope.expressions.lanes import element_of, integer_like, lane_count
from lanescope.expressions.literals import constant
from lanescope.expressions.tree import Expression
from lanescope.symbols.types import FLOAT, HALF, INT, LONG, VOID, Pointer, Space, Type, Vector

_INTEGER_OPERATORS = ("%", "&", "|", "^", "<<", ">>")
_ZERO = constant(0, INT)


def unary(symbol: str, operand: Expression) -> Expression:
    operand = decayed(operand)
    if symbol == "!" and isinstance(operand.type, Pointer):
        return binary("==", operand, _ZERO)
    type_ = common_type(f"`{symbol}`", operand)
    if symbol == "!":
        return binary("==", operand, _ZERO)
    if symbol == "~" and is_floating(type_):
        raise ExpressionError(f"`~` needs an integer, not {type_.name}")
    return folded(tree.Unary(type_, symbol, convert(operand, type_)))


def binary(symbol: str, left: Expression, right: Expression) -> Expression:
    left, right = decayed(left), decayed(right)
    if symbol in ("&&", "||"):
        return _logical(symbol, left, right)
    if isinstance(left.type, Pointer) or isinstance(right.type, Pointer):
        return _pointer_operator(symbol, left, right)
    if symbol in _INTEGER_OPERATORS and (is_floating(left.type) or is_floating(right.type)):
        hint = "; use fmod()" if symbol == "%" else ""
        raise ExpressionError(f"`{symbol}` needs integers, not {_names(left, right)}{hint}")

    if symbol in ("<<", ">>"):
        type_ = common_type(f"`{symbol}`", left)
        if not is_numeric(right.type) or lane_count(right.type) not in (1, lane_count(type_)):
            raise ExpressionError(f"cannot shift {left.type.name} by {right.type.name}")
    else:
        type_ = common_type(f"`{symbol}`", left, right)
    left, right = convert(left, type_), convert(right, type_)
    if symbol in tree.COMPARISONS:
        if type_ == HALF:  # The same answer, on devices that can only load halves too.
            left, right = convert(left, FLOAT), convert(right, FLOAT)
        return folded(tree.Binary(truth_type(type_), symbol, left, right))
    node = tree.Binary(type_, symbol, left, right)
    return node if is_floating(type_) else folded(node)


def truth_type(type_: Type) -> Type:
    """What comparing two values of a type gives."""
    return integer_like(type_, signed=True) if isinstance(type_, Vector) else INT


def conditional(condition: Expression, if_true: Expression, if_false: Expression) -> Expression:
    if_true, if_false = decayed(if_true), decayed(if_false)
    if isinstance(condition.type, Vector):
        return lanewise_choice("`?:`", condition, if_true, if_false)
    type_: Type
    if isinstance(if_true.type, Pointer) or isinstance(if_false.type, Pointer):
        type_ = _common_pointer("?:", if_true, if_false)
    elif if_true.type == if_false.type and not is_numeric(if_true.type):
        type_ = if_true.type
    else:
        type_ = common_type("`?:`", if_true, if_false)
    return tree.Conditional(
        type_, truth(condition), convert(if_true, type_), convert(if_false, type_)
    )


def lanewise_choice(
    what: str, mask: Expression, if_set: Expression, if_clear: Expression
) -> Expression:
    """Choose each lane by the top bit of the mask's."""
    type_ = common_type(what, if_set, if_clear)
    if not isinstance(type_, Vector):
        element = max(element_of(if_set.type), element_of(if_clear.type), key=rank)
        if element.size != element_of(mask.type).size:
            element = type_
        type_ = Vector(element, lane_count(mask.type))
    if is_floating(mask.type) or lane_count(mask.type) != type_.lanes:
        raise ExpressionError(
            f"{what} needs {type_.lanes} integer lanes to choose by, not {mask.type.name}"
        )
    # A signed conversion to the lanes' width keeps the top bit only if the mask is 0 or -1.
    if element_of(mask.type).size != type_.element.size:
        mask = binary("<", convert(mask, integer_like(mask.type, signed=True)), _ZERO)
        mask = convert(mask, integer_like(type_, signed=True))
    return tree.Call(type_, "select", (convert(if_clear, type_), convert(if_set, type_), mask))


def advance(pointer: Expression, count: Expression) -> Expression:
    _require_sized_target(pointer)
    return tree.Advance(pointer.type, pointer, as_index(count, "a pointer's offset"))


def _names(left: Expression, right: Expression) -> str:
    return f"{left.type.name} and {right.type.name}"


def _logical(symbol: str, left: Expression, right: Expression) -> Expression:
    if not (isinstance(left.type, Vector) or isinstance(right.type, Vector)):
        return tree.Logical(INT, symbol, truth(left), truth(right))
    type_ = common_type(f"`{symbol}`", left, right)
    left, right = (binary("!=", convert(operand, type_), _ZERO) for operand in (left, right))
    return tree.Logical(left.type, symbol, left, right)


def _require_sized_target(pointer: Expression) -> None:
    target = tree.pointer_type(pointer).target
    if not target.size:
        raise ExpressionError(f"{target.name} has no size; cast the pointer to another type first")


def _pointer_operator(symbol: str, left: Expression, right: Expression) -> Expression:
    if symbol in tree.COMPARISONS:
        type_ = _common_pointer(symbol, left, right)
        return tree.PointerRelation(INT, symbol, convert(left, type_), convert(right, type_))
    if symbol == "+" and is_integer(left.type):
        return advance(right, left)
    if symbol == "+" and is_integer(right.type):
        return advance(left, right)
    if symbol == "-" and is_integer(right.type):
        return advance(left, unary("-", convert(right, LONG)))
    both = isinstance(left.type, Pointer) and isinstance(right.type, Pointer)
    if symbol == "-" and both and tree.pointer_type(left).target == tree.pointer_type(right).target:
        _require_sized_target(left)
        type_ = _common_pointer(symbol, left, right)
        return tree.PointerRelation(LONG, symbol, convert(left, type_), convert(right, type_))
    raise ExpressionError(f"`{symbol}` does not apply to {_names(left, right)}")


def _common_pointer(symbol: str, left: Expression, right: Expression) -> Pointer:
    first, second = left.type, right.type
    if (
        isinstance(first, Pointer)
        and isinstance(second, Pointer)
        and spaces_overlap(first.space, second.space)
    ):
        space = first.space if first.space == second.space else Space.GENERIC
        return Pointer(first.target if first.target == second.target else VOID, space)
    for pointer, other in ((left, right), (right, left)):
        if isinstance(pointer.type, Pointer) and _is_address(other, symbol):
            return pointer.type
    raise ExpressionError(f"`{symbol}` does not apply to {_names(left, right)}")


def _is_address(expression: Expression, symbol: str) -> bool:
    """Null, however it is spelled; in a comparison also an address that `print` has shown."""
    if isinstance(expression, tree.Convert) and isinstance(expression.type, Pointer):
        return integer_value(expression.operand) == 0
    number = integer_value(expression)
    return number == 0 or (number is not None and symbol in tree.COMPARISONS)
