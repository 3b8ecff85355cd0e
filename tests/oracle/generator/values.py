"""Expressions of a wanted type, with side effects and calls wherever C defines their order."""

from functools import partial

from ..language import builtins
from ..language import expressions as ex
from ..language.arithmetic import COMPARISONS, common_type, promoted
from ..language.types import (
    BOOL,
    FLOAT,
    INT,
    INTEGERS,
    UCHAR,
    UINT,
    ULONG,
    Array,
    Record,
    Vector,
    is_integral,
    parts,
)
from .palette import Palette
from .places import PlaceGenerator
from .state import macro_spellings


class ValueGenerator(PlaceGenerator):
    def __init__(self, random):
        super().__init__(random)
        self.palette = Palette(random)

    def effect_makers(self):
        """The weighted makers of values that also change something."""
        raise NotImplementedError

    def value(self, type_, depth=2):
        """An expression that can be assigned to the type. For INT, that is any integer."""
        if isinstance(type_, Record):
            makers = {self.read: 5, self.compound_literal: 2}
        else:
            makers = {self.read: 5 if depth <= 0 else 2, self.constant: 1 if depth <= 0 else 0.3}
        if depth > 0:
            makers |= {self.choice: 0.6, self.expression_macro: 0.3, **self.effect_makers()}
            if type_ in (*INTEGERS, BOOL):
                makers |= {self.arithmetic: 5, self.truth: 1, self.logic: 1, self.integer_oddity: 1}
            elif type_ == FLOAT:
                makers |= {self.float_arithmetic: 6}
            elif isinstance(type_, Vector):
                makers |= {self.vector_arithmetic: 3, self.assembled_vector: 3, self.vload: 1}
        if isinstance(type_, Record):
            return self.attempt(makers, type_, depth - 1)
        return self.maybe_argument(partial(self.attempt, makers, type_, depth - 1))

    def exact(self, type_, depth):
        return ex.as_type(type_, self.value(type_, depth))

    def small(self, depth):
        """An integer that is too small to overflow a sum or a product."""
        value = self.value(INT, depth)
        if value.type.size == 1:
            return value
        if self.chance(0.3):
            return ex.cast(UCHAR, value)
        return ex.binary(self.random.choice("&%"), value, ex.literal(self.random.choice([15, 63])))

    def index(self, length, depth):
        if self.chance(0.5):
            return ex.literal(self.random.randrange(length))
        # An index holds places with indexes of their own, so they need an end.
        value = self.value(INT, depth) if depth > -2 else ex.literal(1)
        if length & (length - 1) == 0:
            return ex.binary("&", value, ex.literal(length - 1))
        return ex.binary("%", ex.as_type(UINT, value), ex.literal(length))

    def condition(self, depth=2):
        return self.attempt({self.truth: 3, self.logic: 1, self.odd_bit: 2}, INT, depth - 1)

    def read(self, type_, depth):
        wanted = is_integral if type_ in (*INTEGERS, BOOL) else lambda other: other == type_
        roots = self.roots(wanted, "r")
        return self.place(self.pick_root(roots), wanted, depth) if roots else None

    def constant(self, type_, depth=0):
        if isinstance(type_, Vector):
            lanes = [self.constant(type_.element) for _ in range(min(type_.length, 4))]
            return ex.vector_literal(type_, lanes if type_.length <= 4 else lanes[:1])
        if type_.enumerators:
            name, number = self.random.choice(type_.enumerators)
            return ex.literal(number, INT, name)
        if type_ == BOOL:
            return self.random.choice([ex.literal(1, INT, "true"), ex.literal(0, INT, "false")])
        constant = ex.literal(self.palette.number(type_), promoted(type_))
        if self.chance(0.9):
            return constant
        name = self.fresh("LIMIT")
        if self.rotate("constant", ["option", "macro"]) == "option":
            self.options.append(f"-D{self.random.choice(['', ' '])}{name}={constant.text}")
            return ex.renamed(constant, name, constant.precedence).covering("-D option")
        self.definitions.append(f"#define {name} ({constant.text})")
        return ex.renamed(constant, name).covering("object-like macro")

    def initializer(self, type_, depth):
        is_list = isinstance(type_, Array) or (isinstance(type_, Record) and self.chance(0.6))
        return self.initializer_list(type_, depth) if is_list else self.value(type_, depth)

    def initializer_list(self, type_, depth, make=None):
        chosen = parts(type_)
        is_designated = self.chance(0.2)
        if isinstance(type_, Record) and type_.is_union:
            chosen = [self.random.choice(chosen)] if is_designated else chosen[:1]
        elif is_designated:
            chosen = self.random.sample(chosen, 2)
        elif self.chance(0.3):
            chosen = chosen[:-1]
        values = {}
        for key, _, part in chosen:
            if isinstance(part, Array | Record):
                values[key] = self.initializer_list(part, depth - 1, make)
            else:
                values[key] = (make or self.value)(part, depth - 1)
            if isinstance(type_, Array) and isinstance(part, Vector) and part.length == 3:
                # NVIDIA's compiler lays out a constant list of these wrongly.
                unknown = builtins.work_item_function("get_global_id", 0)
                values[key] = ex.comma(unknown, values[key])
        return ex.initializer_list(type_, values, is_designated).covering("initialiser list")

    def compound_literal(self, type_, depth):
        values = self.initializer_list(type_, depth)
        # The parentheses keep the commas from splitting a macro's argument.
        return ex.renamed(values, f"(({type_.name}){values.text})")

    def choice(self, type_, depth):
        arm = partial(self.value, type_, depth)
        return self.under("?:", ex.conditional, partial(self.condition, depth), arm, arm)

    def logic(self, type_, depth):
        symbol = self.rotate("logic", ["&&", "||"])
        left, right = partial(self.condition, depth), partial(self.value, INT, depth + 1)
        if depth < 0:
            return None
        return self.under(symbol, partial(ex.binary, symbol), left, right)

    def under(self, symbol, combine, first, *others):
        """Join operands with an operator that has a sequence point after the first."""

        def watched(make):
            before = self.effects.writes
            operand = make()
            has_effect = self.effects.writes != before
            return operand.covering(f"side effect under {symbol}") if has_effect else operand

        return combine(*self.sequenced(first, *(partial(watched, make) for make in others)))

    def expression_macro(self, type_, depth):
        with self.macro_body() as arguments:
            body = self.value(type_, max(depth, 1))
        heading, use = macro_spellings(self.fresh("CALC"), arguments)
        self.definitions.append(f"#define {heading} ({body.text})")
        return ex.renamed(body, use).covering("function-like macro")

    def truth(self, type_, depth):
        compared = FLOAT if self.chance(0.15) else INT
        symbol = self.random.choice(list(COMPARISONS))
        return ex.binary(symbol, self.value(compared, depth), self.value(compared, depth - 1))

    def odd_bit(self, type_, depth):
        bit = ex.binary("&", self.value(INT, depth), ex.literal(self.random.choice([1, 2, 3])))
        return ex.unary("!", bit) if self.chance(0.3) else bit

    def operand_for(self, symbol, left_type, depth):
        """A right operand for an integer operator."""
        if symbol in ("/", "%"):
            return ex.binary(
                "+", ex.binary("&", self.value(INT, depth), ex.literal(7)), ex.literal(1)
            )
        if symbol in ("+", "-", "*") and promoted(left_type).is_signed:
            return self.small(depth)
        return self.value(INT, depth)

    def arithmetic(self, type_, depth):
        symbol = self.random.choice(["+", "+", "-", "*", "/", "%", "&", "|", "^", "^", "<<", ">>"])
        left = self.value(INT, depth)
        right = self.operand_for(symbol, left.type, depth)
        may_overflow = symbol == "*" and common_type(left.type, right.type).is_signed
        if symbol == "<<" or (may_overflow and left.type.size > 2):
            left = ex.as_type(ULONG if left.type.size == 8 else UINT, left)
        return ex.binary(symbol, left, right)

    def integer_oddity(self, type_, depth):
        match self.random.randrange(5):
            case 0:
                return ex.cast(self.random.choice(INTEGERS), self.value(INT, depth))
            case 1:
                return ex.unary(self.random.choice("~-"), self.small(depth))
            case 2:
                return ex.cast(INT, self.value(FLOAT, depth))
            case 3:
                name = self.random.choice(["get_global_id", "get_global_size"])
                return builtins.work_item_function(name, 0)
        common = self.random.choice(INTEGERS)
        operands = self.exact(common, depth), self.exact(common, depth)
        return builtins.pure(self.random.choice(["min", "max"]), *operands)

    def float_arithmetic(self, type_, depth):
        match self.random.randrange(5):
            case 0:
                return ex.cast(FLOAT, self.small(depth))
            case 1:
                return builtins.pure(
                    self.random.choice(["floor", "fabs"]), self.value(FLOAT, depth)
                )
            case 2:
                term = ex.binary("*", self.small(depth), self.constant(FLOAT))
            case 3:
                term = ex.binary("*", self.value(FLOAT, depth), ex.literal(0.5, FLOAT))
            case _:
                term = self.value(FLOAT, depth)
        return ex.binary(self.random.choice("+-"), term, self.value(FLOAT, depth))

    def vector_symbol(self, type_):
        """Lanes are not promoted, so signed ones would overflow in sums."""
        element = type_.element
        return self.random.choice(
            "+-" if element == FLOAT else "^&|" if element.is_signed else "+-*^"
        )

    def vector_arithmetic(self, type_, depth):
        symbol = "<" if type_.element.is_signed and self.chance(0.2) else self.vector_symbol(type_)
        left = self.value(type_, depth)
        return ex.binary(
            symbol, left, self.exact(self.random.choice([type_, type_.element]), depth)
        )

    def assembled_vector(self, type_, depth):
        if type_.length >= 4 and self.chance(0.6):
            half = Vector(type_.element, type_.length // 2)
            return ex.vector_literal(type_, [self.value(half, depth), self.value(half, depth)])
        if type_.length > 4 or self.chance(0.2):
            return builtins.conversion(type_, self.value(Vector(UCHAR, type_.length), depth))
        lanes = [self.exact(type_.element, depth) for _ in range(type_.length)]
        return ex.vector_literal(type_, lanes)

    def vload(self, type_, depth):
        def wanted(other):
            is_array = isinstance(other, Array) and other.element == type_.element
            return is_array and other.length >= type_.length

        if not (roots := self.roots(wanted, "r", needs_address=True)):
            return None
        array = self.place(self.pick_root(roots), wanted, needs_address=True)
        index = self.index(array.type.length // type_.length, depth)
        return builtins.vload(type_.length, index, array).covering("vload")
