"""Expressions that change something: assignments, calls, atomics and builtins with a pointer."""

import operator
from dataclasses import dataclass
from functools import partial

from ..language import builtins
from ..language import expressions as ex
from ..language.arithmetic import promoted
from ..language.types import (
    BOOL,
    FLOAT,
    INT,
    INTEGERS,
    UINT,
    Pointer,
    Record,
    Vector,
    element_of,
)
from .values import ValueGenerator


@dataclass(frozen=True, eq=False)
class Helper:
    function: object
    output: object = None
    """A pointer parameter whose target the function assigns before it reads it."""

    @property
    def pointers(self):
        return [p for p in self.function.parameters if isinstance(p.type, Pointer)]


def matching(type_):
    """Which types of expression can stand where `type_` is wanted."""
    return (lambda other: other in INTEGERS) if type_ in INTEGERS else lambda other: other == type_


class EffectGenerator(ValueGenerator):
    def __init__(self, random):
        super().__init__(random)
        self.helpers = []

    def effect_makers(self):
        return {
            self.nested_modification: 1.5,
            self.nested_call: 1,
            self.after_comma: 0.3,
            self.split_float: 0.7,
            self.exclusive_atomic: 0.2,
        }

    def modification(self, wanted, depth, forms=("=", "=", "op=", "op=", "++")):
        form = self.random.choice(forms)
        if not (roots := self.roots(wanted, "w" if form == "=" else "rw")):
            return None
        root = self.pick_root(roots)
        target = self.place(root, wanted, depth)
        type_ = target.type
        if form == "=" or element_of(type_) not in (*INTEGERS, FLOAT):
            result = ex.assign(target, self.value(type_, depth))
            if isinstance(type_, Record):
                result = result.covering("struct assigned whole")
        elif form == "++" and type_ in INTEGERS:
            symbol, is_postfix = self.random.choice("+-"), self.chance(0.5)
            result = ex.increment(target, symbol, is_postfix).covering(symbol * 2)
        else:
            result = self._compound_assignment(target, depth).covering("compound assignment")
        self.note(writes=[root.alias])
        if isinstance(root.variable.type, Pointer):
            result = result.covering("write through a pointer")
        return result

    def _compound_assignment(self, target, depth):
        type_ = target.type
        if isinstance(type_, Vector):
            return ex.assign(target, self.value(type_, depth), self.vector_symbol(type_))
        if type_ == FLOAT:
            return ex.assign(target, self.value(FLOAT, depth), self.random.choice("+-"))
        symbols = ["+", "+", "-", "/", "%", "|", "^", "^", ">>"]
        if not promoted(type_).is_signed:
            symbols += ["*", "<<"]
        symbol = self.random.choice(symbols)
        return ex.assign(target, self.operand_for(symbol, type_, depth), symbol)

    def nested_modification(self, type_, depth):
        result = self.modification(matching(type_), depth, forms=("=", "op=", "++", "++"))
        return result and result.covering("side effect inside an expression")

    def after_comma(self, type_, depth):
        if not self.roots(matching(INT), "rw"):
            return None
        first = partial(self.modification, matching(INT), depth)
        both = ex.comma(*self.sequenced(first, partial(self.value, type_, depth)))
        return both.covering("side effect under a comma")

    def nested_call(self, type_, depth):
        wanted = matching(INT if type_ == BOOL else type_)
        helpers = [h for h in self.helpers if wanted(h.function.result) and self.can_call(h)]
        if not helpers:
            return None
        return self.call(self.rotate("callee", helpers), depth).covering("call in an expression")

    def can_call(self, helper):
        # The order of two calls, or of a call and a write, is the compiler's choice.
        if self.effects.has_call or self.effects.writes or self.context.loops > 1:
            return False
        return all(self.pointer_roots(parameter.type) for parameter in helper.pointers)

    def call(self, helper, depth, given=()):
        arguments = dict(given)
        pointers = [parameter for parameter in helper.pointers if parameter not in arguments]
        roots = [self.pick_root(self.pointer_roots(parameter.type)) for parameter in pointers]
        for parameter, root in zip(pointers, roots, strict=True):
            arguments[parameter] = self.pointer(root, parameter.type)
        for parameter in helper.function.parameters:
            if parameter not in arguments:
                arguments[parameter] = self.value(parameter.type, depth)
        written = [p.type.space for p in helper.pointers if not p.type.is_const]
        self.note(writes=written, has_call=True)
        return ex.call(helper.function, [arguments[p] for p in helper.function.parameters])

    def split_float(self, type_, depth):
        if element_of(type_) != FLOAT:
            return None
        name = self.random.choice(list(builtins.SPLITS))
        wanted = partial(operator.eq, split_target(name, type_))
        if not (roots := self.roots(wanted, "w", needs_address=True)):
            return None
        root = self.pick_root(roots)
        place = self.place(root, wanted, needs_address=True)
        result = self.split(name, type_, ex.address_of(place, root.space), depth)
        self.note(writes=[root.alias])
        return result

    def split(self, name, type_, pointer, depth):
        # The sum is never −0, on which devices disagree.
        operand = ex.binary("+", self.value(type_, depth), ex.literal(0.375, FLOAT))
        return builtins.split(name, operand, pointer).covering(name)

    def exclusive_atomic(self, type_, depth):
        def wanted(other):
            return other in (INT, UINT)

        roots = self.roots(wanted, "rw", needs_address=True, spaces=["global", "local"])
        if type_ not in INTEGERS or not roots:
            return None
        root = self.pick_root(roots)
        place = self.place(root, wanted, needs_address=True)
        name = self.rotate("atomic", list(builtins.ATOMICS))
        operands = self.atomic_operands(name, place.type, depth)
        self.note(writes=[root.alias])
        atomic = builtins.exclusive_atomic(name, ex.address_of(place, root.space), operands)
        return atomic.covering("result of an atomic")

    def atomic_operands(self, name, type_, depth):
        count = {"atomic_inc": 0, "atomic_dec": 0, "atomic_cmpxchg": 2}.get(name, 1)
        return [self.exact(type_, depth) for _ in range(count)]


def split_target(name, type_):
    """The type that `fract`, `modf` or `frexp` writes through its pointer."""
    if name != "frexp":
        return type_
    return Vector(INT, type_.length) if isinstance(type_, Vector) else INT
