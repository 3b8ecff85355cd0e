"""Expressions. Each function here makes a node from its operands: its C text, and its meaning.

The text has no more parentheses than C needs, as in code that people write. Operands run from left
to right; the generator writes nothing whose result depends on that.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .arithmetic import COMPARISONS, common_type, convert, operand_type, operate, promoted
from .types import FLOAT, INT, LONG, UINT, ULONG, Address, Array, Pointer, Vector, encode, parts

COMMA, ASSIGNMENT, CONDITIONAL, UNARY, POSTFIX = 0, 1, 2, 13, 14
LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
PRECEDENCE = {symbol: 3 + rank for rank, level in enumerate(LEVELS) for symbol in level.split()}
SUFFIXES = {INT: "", UINT: "u", LONG: "L", ULONG: "UL", FLOAT: "f"}


@dataclass(frozen=True)
class Expression:
    type: object
    text: str
    precedence: int
    evaluate: Callable
    """Takes the work-item, and gives the value."""
    locate: Callable | None = None
    """For an lvalue: takes the work-item, and gives a storage and the positions of its bytes."""

    def within(self, precedence):
        return self.text if self.precedence >= precedence else f"({self.text})"

    def covering(self, *constructs):
        """The same expression, which reports these constructs when it really runs."""

        def reporting(function):
            def run(item):
                item.covered.update(constructs)
                return function(item)

            return function and run

        return replace(self, evaluate=reporting(self.evaluate), locate=reporting(self.locate))


def span(offset, type_):
    return range(offset, offset + type_.size)


def listed(expressions):
    return ", ".join(expression.within(ASSIGNMENT) for expression in expressions)


def lvalue(type_, text, precedence, locate):
    def evaluate(item):
        storage, positions = locate(item)
        if isinstance(type_, Array):
            return Address(storage, positions[0])
        return item.load(type_, storage, positions)

    return Expression(type_, text, precedence, evaluate, locate)


def literal(value, type_=INT, text=None):
    text = text or f"{value}{SUFFIXES[type_]}"
    return Expression(type_, text, UNARY if text[0] == "-" else POSTFIX, lambda item: value)


def name(variable):
    def locate(item):
        return item.storage_of(variable), span(0, variable.type)

    return lvalue(variable.type, variable.name, POSTFIX, locate)


def renamed(expression, text, precedence=POSTFIX):
    """The same meaning under another spelling, such as a macro's."""
    return replace(expression, text=text, precedence=precedence)


def dereference(pointer):
    def locate(item):
        storage, offset = pointer.evaluate(item)
        return storage, span(offset, pointer.type.element)

    return lvalue(pointer.type.element, f"*{pointer.within(UNARY)}", UNARY, locate)


def advance(pointer, count):
    def evaluate(item):
        storage, offset = pointer.evaluate(item)
        return Address(storage, offset + count.evaluate(item) * pointer.type.element.size)

    level = PRECEDENCE["+"]
    text = f"{pointer.within(level)} + {count.within(level + 1)}"
    return Expression(pointer.type, text, level, evaluate)


def subscript(array, index):
    return renamed(dereference(advance(array, index)), f"{array.within(POSTFIX)}[{index.text}]")


def address_of(place, space):
    def evaluate(item):
        storage, positions = place.locate(item)
        return Address(storage, positions[0])

    return Expression(Pointer(place.type, space), f"&{place.within(UNARY)}", UNARY, evaluate)


def _part(whole, type_, text, offsets):
    def locate(item):
        storage, positions = whole.locate(item)
        return storage, [positions[offset] for offset in offsets]

    return lvalue(type_, text, POSTFIX, locate)


def member(record, key):
    type_ = record.type.members[key]
    text = f"{record.within(POSTFIX)}.{key}"
    return _part(record, type_, text, span(record.type.offsets[key], type_))


def arrow(pointer, key):
    return renamed(member(dereference(pointer), key), f"{pointer.within(POSTFIX)}->{key}")


def swizzle(vector, selector, lanes):
    element = vector.type.element
    type_ = element if len(lanes) == 1 else Vector(element, len(lanes))
    offsets = [offset for lane in lanes for offset in span(lane * element.size, element)]
    return _part(vector, type_, f"{vector.within(POSTFIX)}.{selector}", offsets)


def cast(type_, operand):
    text = f"({type_.name}){operand.within(UNARY)}"
    return Expression(type_, text, UNARY, lambda item: convert(operand.evaluate(item), type_))


def as_type(type_, operand):
    return operand if operand.type == type_ else cast(type_, operand)


def unary(symbol, operand):
    type_ = INT if symbol == "!" else promoted(operand.type)

    def evaluate(item):
        value = operand.evaluate(item)
        if symbol == "!":
            return int(not value)
        return operate("^" if symbol == "~" else "*", type_, value, -1)

    return Expression(type_, symbol + operand.within(POSTFIX), UNARY, evaluate)


def binary(symbol, left, right):
    level = PRECEDENCE[symbol]
    # Clang 21 refuses a chained comparison, such as `a < b < c`.
    text = f"{left.within(level + (symbol in COMPARISONS))} {symbol} {right.within(level + 1)}"
    type_ = operand_type(symbol, left.type, right.type)

    def evaluate(item):
        if symbol == "&&":
            return int(bool(left.evaluate(item) and right.evaluate(item)))
        if symbol == "||":
            return int(bool(left.evaluate(item) or right.evaluate(item)))
        return operate(symbol, type_, left.evaluate(item), right.evaluate(item))

    is_truth = symbol in ("&&", "||", *COMPARISONS) and not isinstance(type_, Vector)
    return Expression(INT if is_truth else type_, text, level, evaluate)


def conditional(condition, yes, no):
    type_ = common_type(yes.type, no.type)

    def evaluate(item):
        return convert((yes if condition.evaluate(item) else no).evaluate(item), type_)

    arms = f"{yes.within(ASSIGNMENT)} : {no.within(CONDITIONAL)}"
    return Expression(type_, f"{condition.within(CONDITIONAL + 1)} ? {arms}", CONDITIONAL, evaluate)


def comma(first, second):
    def evaluate(item):
        first.evaluate(item)
        return second.evaluate(item)

    return Expression(second.type, listed([first, second]), COMMA, evaluate)


def _modify(target, symbol, operand, gives_old=False):
    def evaluate(item):
        place = target.locate(item)
        old, new = None, operand.evaluate(item)
        if symbol:
            old = item.load(target.type, *place)
            if isinstance(target.type, Pointer):
                new = Address(old.storage, old.offset + new * target.type.element.size)
            else:
                new = operate(symbol, operand_type(symbol, target.type, operand.type), old, new)
        new = convert(new, target.type)
        item.store(target.type, *place, new)
        return old if gives_old else new

    return evaluate


def assign(target, value, symbol=""):
    text = f"{target.within(UNARY)} {symbol}= {value.within(ASSIGNMENT)}"
    return Expression(target.type, text, ASSIGNMENT, _modify(target, symbol, value))


def increment(target, symbol="+", is_postfix=True):
    evaluate = _modify(target, symbol, literal(1), gives_old=is_postfix)
    if is_postfix:
        return Expression(target.type, target.within(POSTFIX) + symbol * 2, POSTFIX, evaluate)
    return Expression(target.type, symbol * 2 + target.within(UNARY), UNARY, evaluate)


def vector_literal(type_, pieces):
    def evaluate(item):
        values = [piece.evaluate(item) for piece in pieces]
        lanes = [lane for v in values for lane in (v if isinstance(v, tuple) else [v])]
        return convert(tuple(lanes) if len(lanes) > 1 else lanes[0], type_)

    return Expression(type_, f"({type_.name})({listed(pieces)})", UNARY, evaluate)


def initializer_list(type_, values, is_designated=False):
    """`values` holds an expression for some of the type's parts, by key. The rest are zero."""

    def evaluate(item):
        cells = [0] * type_.size
        for key, offset, part in parts(type_):
            if key in values:
                encoded = encode(part, convert(values[key].evaluate(item), part))
                cells[offset : offset + len(encoded)] = encoded
        return tuple(cells)

    designator = "[{}] = " if isinstance(type_, Array) else ".{} = "
    texts = [
        (designator.format(key) if is_designated else "") + value.within(ASSIGNMENT)
        for key, value in values.items()
    ]
    return Expression(type_, "{" + ", ".join(texts) + "}", POSTFIX, evaluate)


def invoke(type_, function_name, arguments, meaning):
    """A call whose `meaning` takes the work-item and the arguments' values."""

    def evaluate(item):
        return meaning(item, *[argument.evaluate(item) for argument in arguments])

    return Expression(type_, f"{function_name}({listed(arguments)})", POSTFIX, evaluate)


def call(function, arguments):
    return invoke(
        function.result, function.name, arguments, lambda item, *values: item.call(function, values)
    )
