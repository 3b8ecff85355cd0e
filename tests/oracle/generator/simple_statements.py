"""Declarations and expression statements. Each maker gives a list of statements."""

from functools import partial

from ..language import builtins
from ..language import expressions as ex
from ..language.statements import Declaration, Evaluate, Remark, Variable
from ..language.types import FLOAT, INT, INTEGERS, UINT, Array, Pointer, Record, Scalar, Vector
from .effects import EffectGenerator, matching, split_target
from .palette import describe
from .state import Effects, Role


class SimpleStatementGenerator(EffectGenerator):
    def simple_makers(self):
        return {
            self.declaration: 7,
            self.pointer_declaration: 2,
            self.assignment: 5,
            self.first_assignment: 2,
            self.swizzle_store: 1,
            self.guarded_effect: 1.2,
            self.redirection: 0.7,
            self.call_statement: 2,
            self.split_statement: 0.5,
            self.vload_statement: 0.4,
            self.vstore_statement: 0.6,
            self.observation: 2,
            self.nothing: 0.3,
        }

    def some_type(self):
        palette = self.palette
        kinds = [palette.scalars, palette.vectors, palette.records, palette.arrays]
        return self.rotate("type", self.random.choices(kinds, [5, 2, 2, 2])[0])

    def new_variable(self, type_, is_exposed=None, may_shadow=True):
        """A variable that is in scope, and not assigned."""
        outer = [
            variable.name
            for variable in self.nameable
            if variable not in self.scopes[-1] and not self.roles[variable].is_fixed
        ]
        # Variables are told apart by name and line, and all of a macro is on one line.
        shadows = may_shadow and outer and not self.context.macros and self.chance(0.3)
        stem = {Scalar: "n", Vector: "v", Record: "s", Array: "a", Pointer: "p"}[type(type_)]
        variable = Variable(self.random.choice(outer) if shadows else self.fresh(stem), type_)
        role = Role(is_exposed=self.chance(0.5) if is_exposed is None else is_exposed)
        return self.declare(variable, role, is_assigned=False)

    def define(self, variable, initializer):
        if initializer:
            self.assigned |= {variable}
        return Declaration({variable: initializer}).covering(*describe(variable.type))

    def declaration(self):
        first = self.some_type()
        base = first
        while isinstance(base, Array):
            base = base.element
        others = self.random.choices(
            [base, Array(base, 2)], [4, 1], k=self.random.choice([0, 0, 0, 1, 2])
        )
        initializers = {}
        for type_ in [first, *others]:
            variable = self.new_variable(type_)
            initializers[variable] = None
            if self.chance(0.8):
                initializers[variable] = self.full(self.initializer, type_, 2)
                self.assigned |= {variable}
        statement = Declaration(initializers, is_split=self.chance(0.3)).covering(*describe(first))
        return [statement.covering("several declarators") if others else statement]

    def pointer_declaration(self):
        pointers = [
            variable
            for variable in self.nameable
            if isinstance(variable.type, Pointer)
            and not isinstance(variable.type.element, Pointer)
            and variable in self.assigned
            and not self.roles[variable].is_fixed
        ]
        if pointers and self.chance(0.25):
            target = ex.address_of(ex.name(self.random.choice(pointers)), "private")
            variable = self.declare(Variable(self.fresh("pp"), target.type))
            return [self.define(variable, target)]
        space = self.rotate("space", ["private", "global", "local", "constant"])
        is_const = space == "constant" or space in self.context.frozen or self.chance(0.2)
        elements = [*self.palette.scalars, *self.palette.vectors, *self.palette.records]
        types = [Pointer(e, space, is_const, length) for e in elements for length in (1, 2)]
        if not (types := [type_ for type_ in types if self.pointer_roots(type_)]):
            return None
        type_ = self.random.choice(types)
        target = self.pointer(self.pick_root(self.pointer_roots(type_)), type_)
        return [self.define(self.new_variable(type_, may_shadow=False), target)]

    def redirection(self):
        """Point a pointer at something else that outlives it."""
        order = [variable for scope in self.scopes for variable in scope]
        choices = [
            (variable, root)
            for variable in self.nameable
            if isinstance(variable.type, Pointer) and not self.roles[variable].is_fixed
            for root in self.pointer_roots(variable.type)
            if order.index(root.variable) < order.index(variable)
        ]
        if not choices or self.context.frozen:
            return None
        variable, root = self.random.choice(choices)
        redirect = ex.assign(ex.name(variable), self.pointer(root, variable.type))
        return [Evaluate(redirect).covering("pointer reassigned")]

    def assignment(self):
        kind = self.random.choices([Scalar, Vector, Record], [6, 2, 1.5])[0]
        change = self.modification(lambda type_: isinstance(type_, kind), 2)
        return change and [Evaluate(change)]

    def first_assignment(self):
        waiting = [
            variable
            for variable in self.nameable
            if variable not in self.assigned
            and not self.roles[variable].is_fixed
            and not isinstance(variable.type, Array | Pointer)
        ]
        if not waiting:
            return None
        variable = self.random.choice(waiting)
        self.note(reads=[variable, "private"])
        statement = Evaluate(ex.assign(ex.name(variable), self.value(variable.type)))
        self.assigned |= {variable}
        return [statement.covering("assigned after its declaration")]

    def swizzle_store(self):
        def wanted(type_):
            return isinstance(type_, Vector)

        if not (roots := self.roots(wanted, "w")):
            return None
        vector = self.place(self.pick_root(roots), wanted)
        length = self.random.choice([1, max(vector.type.length // 2, 2)])
        element = vector.type.element
        target = self.swizzle(vector, Vector(element, length) if length > 1 else element)
        return [Evaluate(ex.assign(target, self.value(target.type))).covering("swizzle store")]

    def guarded_effect(self):
        """A statement whose effect happens or not, as a condition inside it decides."""
        if not self.roots(matching(INT), "rw"):
            return None
        symbol = self.rotate("guard", ["&&", "||", "?:"])
        effect = partial(self.modification, matching(INT), 1)
        if symbol == "?:":
            return [Evaluate(self.under(symbol, ex.conditional, self.condition, effect, effect))]
        return [Evaluate(self.under(symbol, partial(ex.binary, symbol), self.condition, effect))]

    def call_statement(self, helper=None):
        if not self.helpers or self.context.loops > 1:
            return None
        helper = helper or self.rotate("callee", self.helpers)
        missing = [p for p in helper.pointers if not self.pointer_roots(p.type)]
        if any(parameter.type.space != "private" for parameter in missing):
            return None
        statements, given = [], {}
        for parameter in helper.pointers:
            if parameter is helper.output or parameter in missing:
                element, length = parameter.type.element, parameter.type.length
                type_ = element if length == 1 else Array(element, length)
                variable = self.new_variable(type_, is_exposed=True, may_shadow=False)
                if parameter is helper.output:
                    output, value = variable, None
                    given[parameter] = ex.address_of(ex.name(variable), "private")
                else:
                    value = self.full(self.initializer, type_, 1)
                statements.append(self.define(variable, value))
        call = self.full(self.call, helper, 1, given)
        if helper.output:
            self.assigned |= {output}
        if not call.type or self.chance(0.15):
            return [*statements, Evaluate(call)]
        return [*statements, self.define(self.new_variable(call.type, may_shadow=False), call)]

    def split_statement(self):
        name = self.rotate("split", list(builtins.SPLITS))
        type_ = self.random.choice([FLOAT, FLOAT, self.palette.vectors[1]])
        other = self.new_variable(split_target(name, type_), is_exposed=True)
        result = self.new_variable(type_)
        self.note(reads=["private"])
        value = self.split(name, type_, ex.address_of(ex.name(other), "private"), 1)
        statements = [self.define(other, None), self.define(result, value)]
        self.assigned |= {other}
        return statements

    def _packed_array(self, access):
        """An array of numbers, a vector type that fits in it, and an index for vload or vstore."""

        def wanted(type_):
            is_array = isinstance(type_, Array) and type_.length > 1
            return is_array and type_.element in (*INTEGERS, FLOAT)

        if not (roots := self.roots(wanted, access, needs_address=True)):
            return None
        array = self.place(self.pick_root(roots), wanted, needs_address=True)
        length = self.random.choice([n for n in (2, 3, 4) if n <= array.type.length])
        return array, Vector(array.type.element, length), self.index(array.type.length // length, 0)

    def vload_statement(self):
        if not (found := self._packed_array("r")):
            return None
        array, type_, index = found
        value = builtins.vload(type_.length, index, array).covering("vload")
        return [self.define(self.new_variable(type_, may_shadow=False), value)]

    def vstore_statement(self):
        if not (found := self._packed_array("w")):
            return None
        array, type_, index = found
        return [Evaluate(builtins.vstore(self.value(type_), index, array)).covering("vstore")]

    def observation(self):
        """Fold some values into global memory, where the device's plain run shows them too."""
        self.effects = Effects()
        if not (roots := self.roots(lambda type_: type_ == UINT, "rw", spaces=["global"])):
            return None
        target = self.place(self.pick_root(roots), lambda type_: type_ == UINT)
        return [Evaluate(ex.assign(target, self.digest(), "+"))]

    def digest(self, count=4):
        """A number that depends on several of the latest variables."""

        def wanted(type_):
            return isinstance(type_, Scalar)

        digest = ex.literal(1, UINT)
        for root in self.roots(wanted, "r")[-count:]:
            part = self.place(root, wanted)
            if part.type == FLOAT:
                part = ex.cast(INT, ex.binary("*", part, ex.literal(8.0, FLOAT)))
            digest = ex.binary("+", ex.binary("*", digest, ex.literal(31)), ex.as_type(UINT, part))
        return digest

    def nothing(self):
        return [Remark(self.random.choice([";", "/* no code; { here */"]))]
